"""What a stage asks of an expert set. Implement these two methods to add your own."""

from typing import Protocol

import numpy as np

from bclm.core.energies import Evidence


class Search(Protocol):
    """An expert set's view of one crop. `bclm.Responses` is one, for experts that give response maps."""

    def evidence(self, points: np.ndarray, window: int) -> Evidence:
        """Evidence about each landmark, within `window` pixels around the believed `points` (I, 2).

        It is asked once for each window of the stage, and each answer replaces the last.
        """
        ...


class ExpertSet(Protocol):
    def look(self, crop: np.ndarray, points: np.ndarray) -> Search:
        """Do the work that all windows share. `crop` is grey uint8, and `points` are where the fit starts.

        All positions are in the crop's pixels. Several threads may call this at once.
        """
        ...
