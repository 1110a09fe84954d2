"""Experience that already exists, as pieces: the games of a data set, or a run's saved replay."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from ..envs import Game, MuZeroError
from ..envs.data_set import INFO_FILE, DataSet, Record
from ..envs.records import recordable
from .checkpoint import read_checkpoint
from .config import Config
from .run_directory import RunDirectory
from .targets import value_targets
from .trajectories import Kind, Trajectories


class Recordings(ABC):
    """Numbered pieces. Each ends in a row past which nothing is taught."""

    keys: np.ndarray  # A scrambled number for each. The lowest are held out.

    @abstractmethod
    def piece(self, number: int) -> Trajectories: ...

    def divide(self, held_out: float) -> tuple[np.ndarray, np.ndarray]:
        """The numbers to learn from and those held out. Copies of a game stay together."""
        held = self.keys <= np.quantile(self.keys, held_out, method="lower")
        held &= bool(held_out) and not held.all()
        return np.flatnonzero(~held), np.flatnonzero(held)


def recorded_game(data: str) -> dict[str, object]:
    """The settings that a data set or a saved replay dictates."""
    path = Path(data).expanduser()
    if (path / INFO_FILE).exists():
        return {"game": DataSet(path).info.game}
    run = RunDirectory(path)
    if not run.run_file.exists():
        advice = "; `muzero import` makes one from records" if path.exists() else ""
        raise MuZeroError(f"no data set or training run at {path}{advice}")
    config = run.config()
    names = ["game", "history", "discount", "clip_rewards", *config.atari.__struct_fields__]
    return {name: getattr(config, name) for name in names}


def open_recordings(game: Game, config: Config) -> Recordings:
    path = Path(config.data).expanduser()
    if (path / INFO_FILE).exists():
        return RecordedGames(DataSet(path), game, config)
    return SavedReplay(RunDirectory(path), game)


class RecordedGames(Recordings):
    """The policy target is the move played, unless it is marked as a mistake. The value target
    follows the evaluations, as self-play's follows the search, and then the result."""

    def __init__(self, data: DataSet, game: Game, config: Config) -> None:
        self._data, self._game, self._config = data, recordable(game).copy(), config
        self.keys = data.keys

    def piece(self, number: int) -> Trajectories:
        record, game = self._data[number], self._game
        actions = record.action_list()
        rows = Trajectories.zeros(game, len(actions) + 1)
        rows.action[:-1], rows.continuation[:-1] = actions, game.spec.usual_continuation
        rows.policy_action[:] = rows.action[:, None]
        rows.policy[:-1, 0] = 1
        rows.policy[record.mistakes] = 0

        game.start_from(record.start)
        sign = (-1) ** (game.to_play + np.arange(rows.rows))  # From the first player's view.
        for row, action in enumerate(actions):
            game.play_on()
            rows.observation[row] = game.observe()
            if self._config.reanalyze:  # Which searches only the moves that are stored.
                others = [other for other in game.legal_actions() if other != action]
                spare = rows.policy_action[row, 1:]
                spare[: len(others)] = others[: len(spare)]
            game.step(action)
        rows.observation[-1] = game.observe()
        if record.territory:
            rows.territory[:] = np.outer(sign, np.frombuffer(record.territory, np.int8))
        self._set_values(rows, record, sign)
        return rows

    def _set_values(self, rows: Trajectories, record: Record, sign: np.ndarray) -> None:
        config, ending, result = self._config, self._game.ending, record.result
        evaluation = np.full(rows.rows, np.nan)
        if config.evaluations:
            evaluation[1:] = record.values(self._game) * sign[1:]
        evaluated = ~np.isnan(evaluation)
        rows.search_value[:] = np.nan_to_num(evaluation)
        trace = np.full(rows.rows, config.td_lambda)
        trace[record.mistakes] = 0
        rows.trace[:-1] = np.where(evaluated, trace, 1)[:-1]

        if ending and result in (None, ending.result):
            rows.kind[-1], rows.search_value[-1], rows.continuation[-2] = Kind.TERMINAL, 0, 0
            rows.reward[-2], result = ending.result * sign[-2], ending.result
        else:
            rows.kind[-1] = Kind.SETTLED
            if result is not None and not evaluated[-1]:
                rows.search_value[-1] = result * sign[-1]
        # With no result, values are known only as far as the last evaluation.
        known = rows.rows if result is not None else np.flatnonzero([True, *evaluated])[-1]
        rows.trace[known - 1] = 0
        rows.value[:] = value_targets(rows, config.discount, rows.rows)
        rows.value[known:] = np.nan
        np.copyto(rows.search_value, rows.value, where=~evaluated)


class SavedReplay(Recordings):
    """Keeps the targets that its searches gave. A piece that was cut from a longer episode ends as
    if truncated, so that any `unroll_steps` can be used."""

    def __init__(self, run: RunDirectory, game: Game) -> None:
        with read_checkpoint(run.saved_replay()) as sections:
            stored = sections["replay"]
            self._rows = Trajectories(*(stored[name] for name in Trajectories._fields))
            oldest = int(stored["added"]) % max(1, self._rows.rows)
        self._order = np.roll(np.arange(self._rows.rows), -oldest)
        is_step = self._rows.kind[self._order] == Kind.STEP
        lead = game.frame_stack.lead if game.frame_stack else 0
        starts = np.flatnonzero(is_step & ~np.append(False, is_step[:-1])) - lead
        self._bounds = np.append(starts[starts >= 0], self._rows.rows)
        if len(self._bounds) < 2:
            raise MuZeroError(f"the replay of {run.path} is empty")
        self.keys = np.random.default_rng(0).permutation(len(self._bounds) - 1)

    def piece(self, number: int) -> Trajectories:
        rows = self._rows.take(self._order[self._bounds[number] : self._bounds[number + 1]])
        if rows.kind[-1] < Kind.TERMINAL:
            rows.kind[-1], rows.trace[-1] = Kind.TRUNCATED, 0
        rows.played_at[:] = 0
        return rows
