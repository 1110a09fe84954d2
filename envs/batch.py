"""Many games stepped together, as arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .game import Game


class Steps(NamedTuple):
    """`Step` for each game of a batch."""

    reward: np.ndarray  # float32 [games]
    continuation: np.ndarray  # int8 [games]
    terminated: np.ndarray  # bool [games]
    truncated: np.ndarray  # bool [games]


class GameBatch:
    """Games of one kind. A finished game keeps its last position until the caller resets it."""

    def __init__(self, games: Sequence[Game]) -> None:
        self.games = games
        self.spec = games[0].spec

    def observe(self) -> np.ndarray:
        """[games, *observation_shape]"""
        return np.array([game.observe() for game in self.games], self.spec.observation_dtype)

    def legal_mask(self) -> np.ndarray:
        """bool [games, actions]"""
        return np.array([game.legal_mask() for game in self.games])

    def step(self, actions: np.ndarray) -> Steps:
        steps = [game.step(a) for game, a in zip(self.games, actions.tolist(), strict=True)]
        columns = zip(*steps, strict=True)
        return Steps(*map(np.array, columns, (np.float32, np.int8, bool, bool)))
