"""Landmarks, their uncertainty, and a correction by hand."""

import bclm

image = bclm.read_image(bclm.sample_photo())
fit = bclm.load().align(image)[0]
print(f"confidence {fit.confidence:.2f}; nose tip at {fit.points[30].round(1)}")
print(f"its 90% ellipse has semi-axes of {fit.ellipses(0.9).semi_axes[30].round(1)} px")

width = fit.distance(48, 54)
print(f"the mouth is {width.value:.1f} ± {width.standard_error:.1f} px wide")

pinned = fit.condition({8: fit.points[8] + (0, 6)})
print(f"moving the chin 6 px down takes its neighbour {pinned.points[7, 1] - fit.points[7, 1]:.1f} px along")
