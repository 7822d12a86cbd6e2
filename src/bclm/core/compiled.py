"""The one way that hot loops are compiled: cached on disk, with the GIL released."""

import sys
from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def start_without_blas() -> None:
    """For our own processes only. numba would import SciPy's BLAS, a tenth of a short run, and no loop uses it."""
    if (name := "scipy.linalg.cython_blas") not in sys.modules:
        sys.modules[name] = None  # type: ignore[assignment]
        try:
            import numba.np.arraymath  # noqa: F401
        finally:
            del sys.modules[name]


def compiled(function: Function) -> Function:
    """Compile `function` on its first call. Indices are not checked, so callers check shapes."""
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function))
