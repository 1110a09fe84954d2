"""Tic-tac-toe and Connect Four."""

from typing import Self

import numpy as np

from .errors import IllegalMoveError
from .game import (
    ActionPlanes,
    Continuation,
    Game,
    GameSpec,
    Step,
    Symmetry,
    mirror_symmetry,
    square_symmetries,
)
from .line_board import LineBoard

_ONGOING = Step(0.0, Continuation.OPPONENT)
_DRAWN = Step(0.0, Continuation.OPPONENT, terminated=True)
_WON = Step(1.0, Continuation.OPPONENT, terminated=True)


class LineGame(Game):
    """Two players place stones; the first to make a line wins. Moves are "1", "2", ..."""

    line: int
    gravity: bool

    def __init__(self) -> None:
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        rows, columns, _ = self.spec.observation_shape
        self._board = LineBoard(rows, columns, self.line, self.gravity)

    def observe(self) -> np.ndarray:
        return self._board.observe()

    def legal_actions(self) -> list[int]:
        return self._board.legal_actions()

    def legal_mask(self) -> np.ndarray:
        return self._board.legal_mask()

    def step(self, action: int) -> Step:
        board = self._board
        if not board.play(action):
            raise IllegalMoveError(f"illegal action {action} in {self.spec.name}")
        return _WON if board.won else _DRAWN if board.is_over() else _ONGOING

    @property
    def is_over(self) -> bool:
        return self._board.is_over()

    @property
    def to_play(self) -> int:
        return self._board.stones % 2

    def move_name(self, action: int) -> str:
        return str(action + 1)

    def set_position(self, position: str) -> None:
        """Takes the moves from the start, with or without spaces: "4453"."""
        super().set_position(" ".join(position))

    def copy(self) -> Self:
        other = object.__new__(type(self))
        other._board = self._board.copy()
        return other

    def winning_action(self) -> int | None:
        return self._board.winning_action()

    def play_out(self, rng: np.random.Generator) -> float:
        return self._board.play_out(int(rng.random() * 2**53))

    def symmetries(self) -> list[Symmetry]:
        if not self.gravity:
            return square_symmetries(self.spec)
        return [mirror_symmetry(self.spec, np.arange(self.spec.actions)[::-1])]

    def action_planes(self) -> ActionPlanes:
        """One plane, marking the column or the cell."""
        actions, columns = self.spec.actions, self.spec.observation_shape[1]
        patterns = np.eye(actions, dtype=np.float32).reshape(actions, -1, columns)
        return ActionPlanes(patterns, np.arange(actions, dtype=np.int32)[:, None])

    def __str__(self) -> str:
        marks = np.array(list("XO." if self.to_play == 0 else "OX."))[self.observe().argmax(-1)]
        names = np.array([self.move_name(action) for action in range(self.spec.actions)])
        if self.gravity:
            grid = np.vstack([marks, names])
        else:
            grid = np.where(marks == ".", names.reshape(marks.shape), marks)
        return "\n".join(" ".join(row) for row in grid)


class TicTacToe(LineGame):
    spec = GameSpec("tictactoe", 2, 9, (3, 3, 3), "uint8", outcome_only=True)
    line = 3
    gravity = False


class ConnectFour(LineGame):
    spec = GameSpec("connect4", 2, 7, (6, 7, 3), "uint8", outcome_only=True)
    line = 4
    gravity = True
