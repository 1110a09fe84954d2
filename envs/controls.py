"""Actions that are arrays of numbers, as Gymnasium's Box and MultiDiscrete are."""

import functools
import math
from typing import Any

import msgspec
import numpy as np

# The policy of a continuous control is a histogram with this many bars. The outer two are centred
# on the bounds, so that the bounds themselves can be chosen.
CONTINUOUS_LEVELS = 9


class Controls(msgspec.Struct, frozen=True, dict=True):
    """The policy has a categorical over each control's levels. Its logits lie end to end."""

    shape: tuple[int, ...]  # Of an action.
    low: tuple[float, ...]  # For each control, in the environment's own units.
    high: tuple[float, ...]
    continuous: bool  # Otherwise a level is a whole number.

    def __post_init__(self) -> None:
        if not 0 < math.prod(self.shape) == len(self.low) == len(self.high):
            raise ValueError("there must be a low and a high for each control")
        if not all(-math.inf < a <= b < math.inf for a, b in zip(self.low, self.high, strict=True)):
            raise ValueError("each control needs finite bounds")

    @functools.cached_property
    def bounds(self) -> np.ndarray:
        """[2, controls]"""
        return np.array([self.low, self.high])

    @functools.cached_property
    def levels(self) -> np.ndarray:
        """int32 [controls]"""
        span = np.subtract(self.high, self.low)
        steps = (span > 0) * (CONTINUOUS_LEVELS - 1) if self.continuous else span
        return (steps + 1).astype(np.int32)

    @functools.cached_property
    def starts(self) -> np.ndarray:
        """[controls]: where each one's logits begin."""
        return np.cumsum(self.levels) - self.levels

    @functools.cached_property
    def _spacing(self) -> np.ndarray:
        return np.subtract(self.high, self.low) / np.maximum(1, self.levels - 1)

    def actions_at(self, points: np.ndarray) -> np.ndarray:
        """From [..., controls] in units of levels, to [..., *shape] in the environment's."""
        actions = self.bounds[0] + points * self._spacing
        dtype = np.float32 if self.continuous else np.int64
        return actions.astype(dtype).reshape((*points.shape[:-1], *self.shape))

    def random(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        """Uniform actions."""
        shares = rng.random((*shape, len(self.low)))
        points = shares * (self.levels - 1) if self.continuous else np.floor(shares * self.levels)
        return self.actions_at(points)

    def allows(self, action: Any) -> bool:
        numbers = np.ravel(action)
        if numbers.shape != (len(self.low),):
            return False
        low, high = self.bounds.astype(np.float32) if self.continuous else self.bounds
        within = (low <= numbers.astype(low.dtype)) & (numbers.astype(low.dtype) <= high)
        return bool(within.all() and (self.continuous or not (numbers % 1).any()))
