"""What an actor does, whichever replay it feeds: self-play or rehearsal, and evaluation."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

import msgspec
import numpy as np

from ..inference import Engine
from ..inference.arena import play_episodes, play_match
from ..inference.devices import Device
from ..inference.model_directory import StoredModel
from ..inference.players import ModelPlayer, make_player
from .config import Config
from .pacing import job_moves, job_steps
from .rehearsal import Rehearsal
from .self_play import SelfPlay
from .trajectories import Trajectories


class Report(msgspec.Struct, kw_only=True):
    """What one job came to."""

    steps: int = 0  # Played. Some are still in unfinished pieces.
    returns: list[float] = []  # Of the games that ended, for the first player.
    records: list[str] = []  # Of the same games, if they are to be saved.
    evaluation: dict[str, float] = {}
    seconds: dict[str, float] = {}  # By activity.


class Actor:
    def __init__(self, config: Config, seed: np.random.SeedSequence, device: Device) -> None:
        self._config, self._device = config, device
        self._rng = np.random.default_rng(seed)
        self._source = (
            Rehearsal(config, self._rng)
            if config.data
            else SelfPlay(config.new_game, config, self._rng)
        )
        self._seconds: dict[str, float] = {}

    def load(self, read: Callable[[], StoredModel]) -> None:
        if isinstance(self._source, SelfPlay):  # A rehearsal needs no model.
            with self._timed("refresh"):
                self._engine = Engine(read(), device=self._device)

    def play(self, progress: float) -> tuple[Report, Trajectories]:
        with self._timed("self_play"):
            if isinstance(self._source, Rehearsal):
                played = self._source.read(job_steps(self._config))
            else:
                played = self._source.play(self._engine, job_moves(self._config), progress)
        report = Report(steps=played.steps, returns=played.returns, records=played.records)
        return self._with_times(report), played.trajectories

    def evaluate(self) -> Report:
        """Measures the current model against the fixed opponent, or by its return."""
        config, games = self._config, self._config.eval_games
        player = ModelPlayer(self._engine, config.eval_simulations)
        with self._timed("evaluation"):
            if self._engine.info.game.players == 1:
                returns = play_episodes(config.new_game, player, games, self._rng)
                figures = {"eval/mean_return": float(returns.mean())}
            else:
                opponent = make_player(config.eval_opponent)
                result = play_match(config.game, player, opponent, games, self._rng)
                figures = {"eval/score": result.score, "eval/lost": result.losses / result.games}
        return self._with_times(Report(evaluation=figures))

    def _with_times(self, report: Report) -> Report:
        report.seconds, self._seconds = self._seconds, {}
        return report

    @contextlib.contextmanager
    def _timed(self, activity: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._seconds[activity] = self._seconds.get(activity, 0) + time.monotonic() - started


def actor_command(module: str) -> list[str]:
    """Runs a module's `serve` in a fresh interpreter that can find the user's own game.

    A fork would inherit TensorFlow, and `multiprocessing` would import the user's script again.
    -P keeps the working directory's files from shadowing modules.
    """
    script = f"import sys; sys.path += {sys.path!r}; from {module} import serve; serve()"
    return [sys.executable, "-P", "-c", script]
