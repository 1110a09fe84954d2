"""2048."""

import secrets
from typing import Self

import numpy as np

from .errors import IllegalMoveError, MuZeroError
from .game import Continuation, Game, GameSpec, Step, Symmetry, square_symmetries
from .tile_board import PLANES, TileBoard

MOVES = ("up", "right", "down", "left")
_EXPONENTS = {"0": 0, **{str(2**power): power for power in range(1, 18)}}


class Tiles(Game):
    """A move's reward is the sum of the tiles that it makes. Then a 2 appears on a free cell, or
    one time in ten a 4."""

    spec = GameSpec("2048", 1, len(MOVES), (4, 4, PLANES), "uint8")
    chance_outcomes = 32

    def __init__(self) -> None:
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._board = TileBoard(secrets.randbits(64) if seed is None else seed % 2**64)

    def observe(self) -> np.ndarray:
        return self._board.observe()

    def legal_actions(self) -> list[int]:
        return self._board.legal_actions()

    def legal_mask(self) -> np.ndarray:
        return self._board.legal_mask()

    def step(self, action: int) -> Step:
        if (score := self._board.play(action)) < 0:
            raise IllegalMoveError(f"illegal action {action} in 2048")
        return Step(float(score), Continuation.SAME_PLAYER, self._board.is_over())

    @property
    def is_over(self) -> bool:
        return self._board.is_over()

    def move_name(self, action: int) -> str:
        return MOVES[action]

    def set_position(self, position: str) -> None:
        """Takes the 16 tiles by rows, with 0 for none."""
        if not (tiles := position.split()):
            return
        if len(tiles) != 16 or not set(tiles) <= set(_EXPONENTS):
            raise MuZeroError(f"bad position {position!r}: expected 16 tiles, with 0 for none")
        self._board = TileBoard(secrets.randbits(64), bytes(map(_EXPONENTS.__getitem__, tiles)))

    def copy(self) -> Self:
        """With luck of its own."""
        other = object.__new__(type(self))
        other._board = TileBoard(secrets.randbits(64), self._board.exponents())
        return other

    def symmetries(self) -> list[Symmetry]:
        """The square's, in their order: turns to the left, then those of the mirror image."""
        moves = [(side * np.arange(4) - turns) % 4 for side in (1, -1) for turns in range(4)][1:]
        views = square_symmetries(self.spec)
        return [view._replace(actions=turned) for view, turned in zip(views, moves, strict=True)]

    def __str__(self) -> str:
        tiles = [f"{2**power if power else '.':>6}" for power in self._board.exponents()]
        return "\n".join("".join(tiles[row : row + 4]) for row in range(0, 16, 4))
