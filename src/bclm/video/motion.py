"""Recursive Bayes for one object: the last frame's posterior, widened by motion, is this frame's prior.

A fit's error has a part that repeats in every frame, the shape prior's pull among it, and a part that is noise.
Only the noise averages away. So the evidence is the frame's own fit, which counts the shape prior once, and its
covariance is a share ρ of that fit's. The belief's variances are shares of the same covariance, which makes
each update a scalar one.

Rigid motion has a velocity; deformation is a random walk for each landmark. Heads and eyelids are still and then
sudden, so each widens by what the frame shows beyond noise, and that liveliness then fades.
"""

from typing import NamedTuple

import numpy as np

from bclm.core.compiled import compiled

_RIGID_NOISE = 0.3  # The noise of a whole shape's place, over one landmark's: they err together.
_UNSEEN = 4.0  # Compression carries noise over between frames, where a second difference does not see it.
_GATE = 2.5  # times the expected squared surprise, beyond which it is motion
_FADE = 0.06  # seconds
_CALM_ACCELERATION = 0.1  # the least widening of the velocity, in noise variances a second³
_CALM_DEFORMATION = 0.08  # the least widening of a landmark, in noise variances a second
_DRAG = 0.5  # seconds in which a velocity that is not seen again is forgotten
_LEAST_NOISE, _FIRST_NOISE, _MOST_NOISE = 1e-3, 0.02, 0.3
_NEIGHBOURS = 4
_NOISE, _FRAMES, _PLACE, _BOTH, _SPEED, _LIVELY = range(6)


class Smoothed(NamedTuple):
    """points (I, 2); as shares of the fit's covariance, the noise that is left in them (I,), and what it had."""

    points: np.ndarray
    left: np.ndarray
    noise: float

    @property
    def factors(self) -> np.ndarray:
        """What remains of each landmark's covariance. Only noise that was seen may be taken off it."""
        return 1 - (self.noise - self.left) / _UNSEEN


class Motion:
    """Points are complex numbers here, so that a similarity is a shift and a product."""

    def __init__(self, points: np.ndarray, time: float) -> None:
        count, own = len(points), points @ (1, 1j)
        self.time = time
        self._shapes = np.array([own, own, own])  # the belief's mean, and the last two fits
        self._velocity = np.zeros(2, complex)  # shift; and turn with growth, at the shape's radius
        self._deformation = np.array([np.full(count, _FIRST_NOISE), np.zeros(count)])  # variance, liveliness
        self._state = np.array([_FIRST_NOISE, 0, _FIRST_NOISE * _RIGID_NOISE, 0, 10.0, 0])
        self._neighbours = np.abs(own[:, None] - own).argsort(axis=1)[:, : min(_NEIGHBOURS, 1 + count // 8)].copy()

    @property
    def points(self) -> np.ndarray:
        return self._shapes[0].view(np.float64).reshape(-1, 2)

    @property
    def velocity(self) -> np.ndarray:
        """Of the whole shape, in pixels a second."""
        return self._velocity[:1].view(np.float64)

    def expected(self, time: float) -> np.ndarray:
        return self.points + self.velocity * min(abs(time - self.time), _DRAG)

    def update(self, points: np.ndarray, covariances: np.ndarray, time: float) -> Smoothed:
        """Time may also run backwards, for a backward pass."""
        step, self.time = max(abs(time - self.time), 1e-4), time
        state = self._shapes, self._velocity, self._deformation, self._state, self._neighbours
        return Smoothed(*_update(points, covariances, step, *state))


@compiled
def _update(
    points: np.ndarray,
    covariances: np.ndarray,
    step: float,
    shapes: np.ndarray,
    velocity: np.ndarray,
    deformation: np.ndarray,
    state: np.ndarray,
    neighbours: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    seen = points[:, 0] + 1j * points[:, 1]
    variances = (covariances[:, 0, 0] + covariances[:, 1, 1]) / 2 + 1e-12
    typical = 1 / np.mean(1 / variances)
    weights = typical / variances / len(seen)
    arms = shapes[0] - np.sum(weights * shapes[0])
    arms /= np.sqrt(np.sum(weights * _squared(arms))) + 1e-12

    if state[_FRAMES] >= 1:  # Smooth motion has almost no second difference, and noise has six times its variance.
        jolts = _split(seen - 2 * shapes[1] + shapes[2], arms, weights)[2]
        measured = _UNSEEN * np.median(_squared(jolts) / variances) / (6 * 2 * np.log(2)) + 1e-9
        change = min(max(np.log(measured / state[_NOISE]), -1.0), 1.0) * max(1 / state[_FRAMES], 0.1)
        state[_NOISE] = min(max(state[_NOISE] * np.exp(change), _LEAST_NOISE), _MOST_NOISE)
    shapes[2], shapes[1], state[_FRAMES] = shapes[1], seen, state[_FRAMES] + 1

    expected = shapes[0] + step * (velocity[0] + velocity[1] * arms)
    shift, turn, rest = _split(seen - expected, arms, weights)
    gain, push = _rigid_gains((abs(shift) ** 2 + abs(turn) ** 2) / (4 * typical), step, state)
    velocity[0], velocity[1] = velocity[0] + push * shift, velocity[1] + push * turn
    gains = _deformation_gains(_squared(rest) / (2 * variances), step, state[_NOISE], deformation, neighbours)
    expected += gain * (shift + turn * arms)
    shapes[0] = expected + gains * (seen - expected)
    left = (1 - _RIGID_NOISE) * deformation[0] + state[_PLACE]
    return np.stack((shapes[0].real, shapes[0].imag), axis=1), left, state[_NOISE]


@compiled
def _rigid_gains(surprise: float, step: float, state: np.ndarray) -> tuple[float, float]:
    """The Kalman gains of place and velocity, whose variances all four rigid coordinates share."""
    noise = _RIGID_NOISE * state[_NOISE]
    place = state[_PLACE] + step * (2 * state[_BOTH] + step * state[_SPEED])
    lively = state[_LIVELY] * np.exp(-step / _FADE)
    lively += max(surprise - _GATE * (place + lively * step**3 / 3 + noise), 0.0) * 3 / step**3
    widening = lively + _CALM_ACCELERATION * noise
    place += widening * step**3 / 3
    both, speed = state[_BOTH] + step * state[_SPEED] + widening * step**2 / 2, state[_SPEED] + widening * step
    gain, push = place / (place + noise), both / (place + noise)
    state[_PLACE], state[_BOTH], state[_SPEED], state[_LIVELY] = gain * noise, push * noise, speed - push * both, lively
    return gain, push


@compiled
def _deformation_gains(
    surprises: np.ndarray, step: float, noise: float, deformation: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    gains, fade = np.empty(len(surprises)), np.exp(-step / _FADE)
    for i in range(len(surprises)):
        shared = 0.0  # Neighbours move together, so together they tell motion from noise better.
        for j in neighbours[i]:
            shared += surprises[j] / neighbours.shape[1]
        variance, lively = deformation[0, i], deformation[1, i] * fade
        lively += max(shared - _GATE * (variance + lively * step + noise), 0.0) / step
        variance += (lively + _CALM_DEFORMATION * noise) * step
        gains[i] = variance / (variance + noise)
        deformation[0, i], deformation[1, i] = gains[i] * noise, lively
    return gains


@compiled
def _split(moves: np.ndarray, arms: np.ndarray, weights: np.ndarray) -> tuple[complex, complex, np.ndarray]:
    """Moves as a shift, a turn with growth, and the rest."""
    shift, turn = np.sum(weights * moves), np.sum(weights * moves * np.conj(arms))
    return shift, turn, moves - shift - turn * arms


@compiled
def _squared(values: np.ndarray) -> np.ndarray:
    return values.real**2 + values.imag**2
