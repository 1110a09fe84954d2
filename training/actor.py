"""The actor process: does the jobs that the trainer sends, with the run's current model."""

import os
import pickle
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..envs import MuZeroError
from ..inference import Engine
from ..inference.arena import play_episodes, play_match
from ..inference.model_directory import find_model
from ..inference.players import ModelPlayer, make_player
from .config import Config
from .self_play import Experience, SelfPlay


class Play(NamedTuple):
    moves: int
    progress: float


class Evaluate(NamedTuple):
    """Measures the current model against the fixed opponent, or by its return."""


class Report(NamedTuple):
    result: Experience | dict[str, float]  # For `Play` and for `Evaluate`.
    seconds: float  # On the job itself.
    refresh_seconds: float  # On loading a new model first.


class Actor:
    def __init__(self, config: Config, run: Path, seed: np.random.SeedSequence) -> None:
        self._config, self._run = config, run
        self._rng = np.random.default_rng(seed)
        self._self_play = SelfPlay(config.new_game, config, self._rng)
        self._loaded: Path | None = None

    def do(self, job: Play | Evaluate) -> Report:
        started = time.monotonic()
        refresh_seconds = 0.0
        if (current := find_model(self._run)) != self._loaded:
            self._engine, self._loaded = Engine.load(self._run), current
            refresh_seconds = time.monotonic() - started
        result = self._self_play.play(self._engine, *job) if isinstance(job, Play) else self._test()
        return Report(result, time.monotonic() - started - refresh_seconds, refresh_seconds)

    def _test(self) -> dict[str, float]:
        config = self._config
        player = ModelPlayer(self._engine, config.eval_simulations)
        if self._engine.info.game.players == 1:
            returns = play_episodes(config.game, player, config.eval_games, self._rng)
            return {"eval/mean_return": float(returns.mean())}
        opponent = make_player(config.eval_opponent)
        result = play_match(config.game, player, opponent, config.eval_games, self._rng)
        return {"eval/score": result.score, "eval/lost": result.losses / result.games}


def serve() -> None:
    """Answers pickled jobs from the parent's pipe until it closes or the parent dies."""
    jobs, reports = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # An environment that prints must not garble the reports.
    try:
        try:
            actor = Actor(*pickle.load(jobs))
            while True:
                pickle.dump(actor.do(pickle.load(jobs)), reports)
                reports.flush()
        except MuZeroError as error:
            pickle.dump(error, reports)
            reports.flush()
    except (EOFError, BrokenPipeError):
        os._exit(0)  # A normal exit would try to flush the broken pipe again.
