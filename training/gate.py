"""AlphaGo Zero's gate: a new network acts only once it has beaten the one that does."""

import time
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from threading import Event
from typing import NamedTuple

import numpy as np

from ..envs import Game
from ..envs.game import Action
from ..inference import Engine
from ..inference.arena import play_match
from ..inference.clock import Clock
from ..inference.model_directory import StoredModel
from ..inference.players import ModelPlayer, Player
from .config import Config

OPENING_MOVES = 4  # The players are deterministic, so the openings must differ.


class Verdict(NamedTuple):
    score: float  # The challenger's.
    champion: StoredModel | None  # The challenger, if it has passed.


class Gate:
    """Plays one match at a time, beside the learner."""

    def __init__(self, config: Config, champion: StoredModel) -> None:
        self._config, self._champion = config, champion
        self._thread, self._abandoned = ThreadPoolExecutor(1), Event()
        self._match: Future[Verdict] | None = None
        self.seconds = 0.0  # That the last match took.

    @property
    def is_busy(self) -> bool:
        return self._match is not None

    def challenge(self, model: StoredModel) -> None:
        """Abandons any match whose verdict has not been taken."""
        self._abandoned.set()
        self._abandoned = Event()
        self._match = self._thread.submit(self._play, model, self._abandoned)

    def verdict(self) -> Verdict | None:
        """Once, when a match is over."""
        if not (self._match and self._match.done()):
            return None
        verdict, self._match = self._match.result(), None
        self._champion = verdict.champion or self._champion
        return verdict

    def close(self) -> None:
        self._abandoned.set()
        self._thread.shutdown()

    def _play(self, model: StoredModel, abandoned: Event) -> Verdict:
        config, started = self._config, time.monotonic()
        new, old = (_Contestant(config, stored, abandoned) for stored in (model, self._champion))
        rng = np.random.default_rng([config.seed, model.info.provenance["updates"]])
        score = play_match(config.game, new, old, config.gate_games, rng, OPENING_MOVES).score
        self.seconds = time.monotonic() - started
        return Verdict(score, model if score >= config.gate_score else None)


class _Contestant(Player):
    def __init__(self, config: Config, model: StoredModel, abandoned: Event) -> None:
        engine = Engine(model, device=config.device)
        self._player = ModelPlayer(engine, config.eval_simulations, config.planner)
        self._abandoned = abandoned

    def choose(
        self, games: Sequence[Game], rng: np.random.Generator, clocks: Sequence[Clock] = ()
    ) -> list[Action]:
        if self._abandoned.is_set():
            raise CancelledError
        return self._player.choose(games, rng)
