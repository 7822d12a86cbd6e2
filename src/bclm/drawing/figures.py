"""What the matplotlib figures share."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from bclm.core.ellipses import Ellipses
from bclm.core.frames import Region

FITTED, LABELLED, ACCENT = "#3cff78", "#ff5a3c", "#35c8ff"


def render(figure: Figure) -> np.ndarray:
    """The figure as an RGB array, with no window and no global state."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def show(axes: Axes, image: np.ndarray, title: str, around: np.ndarray | None = None) -> None:
    """Show an image in its own coordinates: all of it, or the part around some points."""
    left, top, right, bottom = 0, 0, image.shape[1], image.shape[0]
    if around is not None:
        region = Region.around(around)
        reach = 0.7 * region.size
        left, right = int(np.clip(region.x - reach, 0, right - 1)), int(np.clip(region.x + reach, 1, right))
        top, bottom = int(np.clip(region.y - reach, 0, bottom - 1)), int(np.clip(region.y + reach, 1, bottom))
    extent = (left - 0.5, right - 0.5, bottom - 0.5, top - 0.5)
    axes.imshow(image[top:bottom, left:right], cmap="gray", vmin=0, vmax=255, extent=extent)
    axes.set(xlim=extent[:2], ylim=extent[2:], xticks=[], yticks=[])
    axes.set_title(title, fontsize=9, parse_math=False)


def add_points(axes: Axes, points: np.ndarray, colour: str) -> None:
    axes.scatter(points[:, 0], points[:, 1], s=4, color=colour)


def add_ellipses(axes: Axes, ellipses: Ellipses, colour: str, width: float = 0.7) -> None:
    for centre, (long, short), angle in zip(*ellipses, strict=True):
        shape = Ellipse(centre, 2 * long, 2 * short, angle=np.degrees(angle), fill=False, color=colour, lw=width)
        axes.add_artist(shape)
