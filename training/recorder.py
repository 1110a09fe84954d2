"""Collects the moves of a batch of games into pieces with value targets."""

import numpy as np

from ..envs import Game
from ..envs.batch import GameBatch, Steps
from ..inference import Plan
from .config import Config
from .targets import value_targets
from .trajectories import Kind, Trajectories


class Recorder:
    def __init__(self, game: Game, config: Config) -> None:
        self._config = config
        # A piece waits until the last row of its overlap has all its `td_steps` rewards.
        self._full = config.piece_steps + config.unroll_steps + config.td_steps
        self._rows = Trajectories.zeros(game, config.games, self._full + 1)
        self._trace = np.zeros(self._rows.kind.shape, np.float32)
        self._length = np.zeros(config.games, np.int64)
        self._games = np.arange(config.games)
        self._finished = [Trajectories.zeros(game, 0)]
        self._finished_traces = [np.zeros(0, np.float32)]
        self._kept = [np.zeros(0, bool)]

    def record(
        self,
        observation: np.ndarray,
        plan: Plan,
        action: np.ndarray,
        off_policy: np.ndarray,
        steps: Steps,
    ) -> None:
        """One move in every game. Returns do not look past an `off_policy` one."""
        rows, at = self._rows, (self._games, self._length)
        rows.kind[at] = Kind.STEP
        rows.observation[at] = observation
        rows.action[at] = action
        rows.reward[at] = steps.reward
        rows.continuation[at] = steps.continuation * ~steps.terminated
        self._store_policy(at, plan.policy)
        rows.search_value[at] = plan.value
        self._trace[at] = self._config.td_lambda * ~off_policy
        self._length += 1
        ongoing = ~(steps.terminated | steps.truncated)
        if len(full := np.flatnonzero(ongoing & (self._length == self._full))):
            self._cut_pieces(full)

    def end_games(self, games: np.ndarray, last: GameBatch, plan: Plan | None) -> None:
        """Closes games at their last positions. Truncated ones come with a search from there."""
        rows, at = self._rows, (games, self._length[games])
        rows.kind[at] = Kind.TRUNCATED if plan else Kind.TERMINAL
        rows.observation[at] = last.observe()
        for index, game in zip(games, last.games, strict=True):
            if game.has_territory:  # Players alternate, and each row takes its mover's view.
                owners, parity = game.territory().ravel(), self._length[index] % 2
                rows.territory[index, parity::2] = owners
                rows.territory[index, 1 - parity :: 2] = -owners
        rows.action[at] = rows.reward[at] = rows.continuation[at] = 0
        rows.policy[at] = 0
        if plan:
            self._store_policy(at, plan.policy)
        rows.search_value[at] = plan.value if plan else 0
        self._length[games] += 1
        self._emit(games, self._full + 1)
        self._length[games] = rows.territory[games] = 0

    def collect(self) -> Trajectories:
        """The pieces completed since the last call."""
        rows, config = Trajectories.join(self._finished), self._config
        trace, kept = np.concatenate(self._finished_traces), np.concatenate(self._kept)
        del self._finished[1:], self._finished_traces[1:], self._kept[1:]
        rows.value[:] = value_targets(rows, trace, config.discount, config.td_steps)
        return rows.take(np.flatnonzero(kept))

    def _store_policy(self, at: tuple[np.ndarray, np.ndarray], policy: np.ndarray) -> None:
        slots = self._rows.policy.shape[-1]
        actions = np.argpartition(-policy, slots - 1, axis=1)[:, :slots]
        self._rows.policy[at] = np.take_along_axis(policy, actions, axis=1)
        self._rows.policy_action[at] = actions

    def _cut_pieces(self, games: np.ndarray) -> None:
        piece, full = self._config.piece_steps, self._full
        self._rows.kind[games, piece:] = Kind.OVERLAP
        self._emit(games, piece + self._config.unroll_steps)
        self._rows.kind[games] = Kind.STEP
        for column in (*self._rows, self._trace):
            column[games, : full - piece] = column[games, piece:full]
        self._length[games] -= piece

    def _emit(self, games: np.ndarray, keep: int) -> None:
        """Queues these games' rows. Those from `keep` on only serve the returns of the others."""
        which, time = np.nonzero(np.arange(self._full + 1) < self._length[games, None])
        at = (games[which], time)
        self._finished.append(Trajectories(*(column[at] for column in self._rows)))
        self._finished_traces.append(self._trace[at] * (time < self._length[at[0]] - 1))
        self._kept.append(time < keep)
