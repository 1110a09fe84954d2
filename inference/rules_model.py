"""AlphaZero's model: real moves, with h and f judging each position."""

import weakref
from collections.abc import Callable, Sequence

import numpy as np

from ..envs import Game
from .model import Root, Transition

Evaluate = Callable[[np.ndarray], Sequence[np.ndarray]]  # Observations to logits and values.


class RulesModel:
    """For games without chance. A game that its move cap ends counts as over."""

    codes = 0

    def __init__(self, evaluate: Evaluate, game: Game, discount: float) -> None:
        self._evaluate, self._discount, self._actions = evaluate, discount, game.spec.actions
        self.max_edges = min(self._actions, 600)  # No shogi position has more moves.
        self.win, self.node_bytes = game.spec.max_return, game.copy_bytes
        self.games: dict[int, Game] = {}  # By place. Stale ones go when their place is reused.
        self._transitions: dict[int, Transition] = {}

    def reserve(self, places: int, leaves: int = 0) -> None:
        """A game is stored when it is reached."""

    def root(self, *games: Game) -> Root:
        self.games.update(enumerate(games))
        logits, value = self._evaluate(np.array([game.observe() for game in games], np.float32))
        return Root(np.zeros((len(games), 1), np.float32), logits, value)

    def transition(self, rows: int) -> Transition:
        if rows not in self._transitions:
            model = weakref.proxy(self)  # A cycle would keep a discarded tree's games alive.
            self._transitions[rows] = Transition.allocate(
                np.zeros(rows, np.int32), 1, self._actions, lambda count: model._run(rows, count)
            )
        return self._transitions[rows]

    def _run(self, rows: int, count: int) -> None:
        step = self._transitions[rows]
        step.logits[:count], step.value[:count] = -np.inf, 0
        live = {}
        edges = zip(step.places[:count].tolist(), step.action.tolist(), strict=False)
        for row, ((parent, child), action) in enumerate(edges):
            game = self.games[child] = self.games[parent].copy()
            reward, continuation, _, _ = game.step(action)
            step.reward[row], step.discount[row] = reward, self._discount * continuation
            if game.is_over:
                continue
            if not game.spec.outcome_only or (winning := game.winning_action()) is None:
                live[row] = game
            else:  # No other move matters, and the network is not asked.
                step.logits[row, winning], step.value[row] = 0, self.win
        if live:
            observations = np.array([game.observe() for game in live.values()], np.float32)
            logits, step.value[list(live)] = self._evaluate(observations)
            for (row, game), all_logits in zip(live.items(), logits, strict=True):
                legal = np.fromiter(game.legal_actions(), np.intp)
                step.logits[row, legal] = all_logits[legal]
