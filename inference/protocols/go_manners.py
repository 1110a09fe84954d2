"""When to pass and when to resign. A network's own judgement of both is often poor."""

import functools

import numpy as np

from ...envs.go_game import Go
from ...envs.go_playouts import sensible_cells
from ...envs.go_status import Status
from ..results import Line

HOPELESS_LEAD = 0.1  # Of the board, by which playouts must agree that the game is lost.


class Manners:
    """For one move. The playouts run only if a pass or a resignation is in question."""

    def __init__(self, game: Go, capture_dead: bool, playouts: int) -> None:
        self._game, self._capture_dead, self._playouts = game, capture_dead, playouts

    @functools.cached_property
    def _status(self) -> Status:
        return Status(self._game.position, self._playouts)

    @functools.cached_property
    def _open(self) -> set[int]:
        points = np.flatnonzero(self._status.open_points(self._capture_dead))
        return set(points.tolist()).intersection(self._game.legal_actions())

    def agrees_to_end(self) -> bool:
        """The opponent has passed, and nothing is left to play for."""
        return self._game.position.passes > 0 and not self._open

    def choose(self, lines: list[Line]) -> int:
        """The best action that fills no eye. It passes only if no point is open."""
        game = self._game
        sensible = np.append(sensible_cells(game.position.cells(), game.to_play, False), True)
        best = next(line.action for line in lines if sensible[line.action])
        if best != game.pass_action:
            return best
        return next((line.action for line in lines if line.action in self._open), best)

    def is_hopeless(self, value: float, win_percent: int) -> bool:
        game = self._game
        if 50 * (1 + value) >= win_percent or np.mean(game.position.cells() > 0) < 1 / 3:
            return False
        lead = (self._status.expected_lead() - game.komi) * (1 - 2 * game.to_play)
        return lead < -HOPELESS_LEAD * game.size**2
