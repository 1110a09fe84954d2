"""The engine: a stored model and the search, behind a few calls."""

import functools
import os
import threading
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..envs import Game, GameBatch, MuZeroError, make_game
from .background import BackgroundSearch, Limits, OnUpdate
from .devices import Device
from .model import Model, Plan, Root
from .model_directory import ModelInfo, StoredModel, read_model
from .networks import open_network
from .planners import Planners, Request, check_has_rules
from .results import SearchResult
from .rules_model import RulesModel
from .sampled_model import MAX_SAMPLES, SampledModel
from .search import (
    CONSIDERED,
    Exploration,
    Planner,
    RootPolicy,
    Search,
    check_choice,
    check_fits,
    checked_simulations,
)

HASH_MB = 256


class Engine:
    """Plays with a trained model. Calls from several threads take turns.

    >>> engine = Engine.load("runs/connect4")
    >>> game = engine.new_game()
    >>> game.play(engine.search(game, simulations=200).move)
    """

    def __init__(
        self, stored: StoredModel, threads: int = 1, hash_mb: int = HASH_MB, device: Device = "auto"
    ) -> None:
        if threads < 1 or hash_mb < 1:
            raise MuZeroError(
                f"threads and hash_mb must be at least 1, not {threads} and {hash_mb}"
            )
        self.info: ModelInfo = stored.info
        self.model, self.device = open_network(stored, threads, device)
        self._search = Search()
        self._planners = Planners(self.model, hash_mb << 20)
        self._lock = threading.Lock()

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str],
        threads: int = 1,
        hash_mb: int = HASH_MB,
        device: Device = "auto",
    ) -> "Engine":
        """Opens a model directory, or a run directory's current model.

        The network runs on `threads` threads. The search of one position stays within `hash_mb`.
        `device` is auto, cpu or cuda; the engine's `device` then says which of the two it took.
        """
        return cls(read_model(model), threads, hash_mb, device)

    def new_game(self, position: str | None = None) -> Game:
        game = make_game(self.info.game.name, self.info.game.history, self.info.game.atari)
        if position is not None:
            game.set_position(position)
        return game

    def adapt(self, game: Game) -> Game:
        """The game, or a copy of it with the history length that the model was trained on."""
        spec = self.info.game
        if game.spec.name == spec.name and game.spec.history != spec.history:
            game = game.with_history(spec.history)
        if game.spec != spec:
            raise MuZeroError(f"the model plays {spec.name}, not this {game.spec.name}")
        return game

    def search(
        self,
        game: Game,
        simulations: int | None = None,
        seconds: float | None = None,
        *,
        planner: Planner | None = None,
        root_policy: RootPolicy | None = None,
        moves: Iterable[str] | None = None,
        lines: int = 1,
    ) -> SearchResult:
        """Finds a move, and leaves the game as it was. Stops at the first limit that it reaches.

        With neither limit the model's default applies. 0 simulations give the raw policy.
        `moves` restricts the choice, and `lines` is how many of the best to report.
        """
        if seconds is None:
            simulations = self.info.search.simulations if simulations is None else simulations
            root_policy = root_policy or self.info.search.root_policy
        elif root_policy == "gumbel":
            raise MuZeroError("Gumbel search needs its budget in advance: give simulations only")
        limits = Limits(simulations, seconds)
        request = self._request(game, planner, root_policy or "puct", moves, lines)
        return self._run(request, limits, None)

    def start(
        self,
        game: Game,
        simulations: int | None = None,
        seconds: float | None = None,
        *,
        planner: Planner | None = None,
        moves: Iterable[str] | None = None,
        lines: int = 1,
        on_update: OnUpdate | None = None,
        update_seconds: float = 0.1,
    ) -> BackgroundSearch:
        """Searches a copy of the game on another thread. With neither limit, until it is stopped.

        `on_update` is called on that thread with each interim result.
        """
        limits = Limits(simulations, seconds)
        request = self._request(game.copy(), planner, "puct", moves, lines, update_seconds)
        return BackgroundSearch(functools.partial(self._run, request, limits), limits, on_update)

    def _request(
        self,
        game: Game,
        planner: Planner | None,
        root_policy: RootPolicy,
        moves: Iterable[str] | None,
        lines: int,
        update_seconds: float = 0,
    ) -> Request:
        game, planner = self.adapt(game), planner or self.info.search.planner
        check_choice("planner", planner, Planner)
        check_choice("root policy", root_policy, RootPolicy)
        if game.is_over:
            raise MuZeroError("the game is over: there is no move to search for")
        if game.spec.controls and moves is not None:
            raise MuZeroError(f"{game.spec.name}'s actions are sampled: moves cannot name them")
        actions = game.legal_actions() if moves is None else sorted({*map(game.parse_move, moves)})
        if not actions or lines < 1:
            raise MuZeroError("a search needs at least one move and one line")
        if planner == "rules":
            check_has_rules(game)
            game = game.copy()  # The tree keeps it.
        else:
            self._check_has_dynamics()
        return Request(game, list(actions), planner, root_policy, lines, update_seconds)

    def _run(self, request: Request, limits: Limits, on_update: OnUpdate | None) -> SearchResult:
        with self._lock:
            return self._planners.search(request, limits, on_update)

    def plan(
        self,
        observations: ArrayLike,
        legal_mask: ArrayLike | None = None,
        simulations: int | None = None,
        *,
        root_policy: RootPolicy | None = None,
        considered: int = CONSIDERED,
        exploration: Exploration | None = None,
        samples: int | None = None,
    ) -> Plan:
        """Searches a batch of positions given as arrays, for a caller that has its own rules.

        `observations` is [rows, *observation_shape]; `legal_mask` is [rows, actions], true where
        legal, or `None` if everything is. Without `exploration` the result is deterministic.
        `samples` is how many actions are drawn at each node, or 0 to search all of them.
        """
        observations, legal_mask = self._checked(observations, legal_mask)
        self._check_has_dynamics()
        simulations, sampled = self._budget(simulations), self._sampled(samples)
        model: Model = sampled or self.model
        options = simulations, root_policy, considered, exploration
        if sampled:
            check_fits(len(observations), simulations, sampled.node_bytes)
        with self._lock:
            model.reserve(len(observations) * (simulations + 1))
            root = self.model.root(observations)
            if not sampled:
                return self._plan(model, root, legal_mask, *options)
            rng = exploration.rng if exploration else None
            root, drawn = sampled.sample_root(root, legal_mask, rng)
            return sampled.by_level(self._plan(model, root, drawn, *options))

    def plan_on_rules(
        self,
        games: Sequence[Game],
        simulations: int | None = None,
        *,
        root_policy: RootPolicy | None = None,
        considered: int = CONSIDERED,
        exploration: Exploration | None = None,
    ) -> Plan:
        """As `plan`, but for games, whose own rules give the moves in the trees."""
        if not (games and all(len(game.legal_actions()) for game in games)):
            raise MuZeroError("a search needs at least one game, and none of them over")
        batch = GameBatch([self.adapt(game) for game in games])
        check_has_rules(games[0])
        rules = RulesModel(self.model.evaluate, games[0], self.info.discount)
        options = self._budget(simulations), root_policy, considered, exploration
        with self._lock:
            return self._plan(rules, rules.root(*batch.games), batch.legal_mask(), *options)

    def _plan(
        self,
        model: Model,
        root: Root,
        legal_mask: np.ndarray,
        simulations: int,
        root_policy: RootPolicy | None,
        considered: int,
        exploration: Exploration | None,
    ) -> Plan:
        if considered < 1:
            raise MuZeroError(f"considered must be at least 1, not {considered}")
        return self._search.run(
            model,
            root,
            legal_mask,
            simulations,
            root_policy=root_policy or self.info.search.root_policy,
            considered=considered,
            exploration=exploration,
        )

    def _budget(self, simulations: int | None) -> int:
        default = self.info.search.simulations
        return checked_simulations(default if simulations is None else simulations)

    def _sampled(self, samples: int | None) -> SampledModel | None:
        spec = self.info.game
        samples = self.info.search.samples if samples is None else samples
        least, most = int(bool(spec.controls)), 0 if self.info.chance_codes else MAX_SAMPLES
        if samples not in range(least, most + 1):
            raise MuZeroError(f"this model takes {least} to {most} samples, not {samples!r}")
        return SampledModel(self.model, spec.controls, spec.actions, samples) if samples else None

    def value(self, observations: ArrayLike) -> np.ndarray:
        """float32 [rows]: the network's own value of each position, with no search."""
        with self._lock:
            return self.model.evaluate(self._checked(observations, None)[0])[1]

    def _check_has_dynamics(self) -> None:
        if not self.info.has_dynamics:
            raise MuZeroError("this model was trained with no unroll: it needs the rules planner")

    def _checked(
        self, observations: ArrayLike, legal_mask: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray]:
        spec = self.info.game
        try:
            batch = np.ascontiguousarray(observations, np.float32)
        except (TypeError, ValueError) as error:
            raise MuZeroError(f"observations are not an array of numbers: {error}") from error
        if batch.shape[1:] != spec.observation_shape or not len(batch):
            expected = ", ".join(map(str, ("rows", *spec.observation_shape)))
            raise MuZeroError(f"observations have shape {batch.shape}; expected ({expected})")
        if not np.isfinite(batch).all():
            raise MuZeroError("an observation holds NaN or infinity")
        shape = (len(batch), spec.actions)
        mask = (
            np.ones(shape, bool) if legal_mask is None else np.ascontiguousarray(legal_mask, bool)
        )
        if mask.shape != shape:
            raise MuZeroError(f"legal_mask has shape {mask.shape}; expected {shape}")
        if not mask.any(axis=1).all():
            raise MuZeroError(f"row {mask.any(axis=1).argmin()} of legal_mask allows no action")
        return batch, mask
