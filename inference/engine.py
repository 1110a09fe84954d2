"""The engine: a stored model and the search, behind two calls."""

import math
import os
import threading
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..envs import Game, MuZeroError, make_game
from .learned_model import LearnedModel
from .model_directory import ModelInfo, StoredModel, read_model
from .search import Exploration, Plan, RootPolicy, Search

MAX_LEAVES = 32  # Per network call, when one tree is searched.


@dataclass(frozen=True)
class SearchResult:
    move: str  # In the game's notation.
    action: int  # The same move, as an index.
    value: float  # For the player to move.
    pv: list[str]  # The expected line, `move` first. Always legal.
    policy: dict[str, float]  # The search's probability for each legal move, best first.
    simulations: int


class Engine:
    """Plays with a trained model. Calls from several threads take turns.

    >>> engine = Engine.load("runs/connect4")
    >>> game = engine.new_game()
    >>> game.play(engine.search(game, simulations=200).move)
    """

    def __init__(self, stored: StoredModel, threads: int = 1) -> None:
        self.info: ModelInfo = stored.info
        self.model = LearnedModel(stored, threads)
        self._search = Search()
        self._lock = threading.Lock()

    @classmethod
    def load(cls, model: str | os.PathLike[str], threads: int = 1) -> "Engine":
        """Opens a model directory, or a run directory's current model."""
        return cls(read_model(model), threads)

    def new_game(self, position: str | None = None) -> Game:
        game = make_game(self.info.game.name)
        if position is not None:
            game.set_position(position)
        return game

    def check_game(self, game: Game) -> None:
        if game.spec != self.info.game:
            raise MuZeroError(f"the model plays {self.info.game.name}, not this {game.spec.name}")

    def search(
        self,
        game: Game,
        simulations: int | None = None,
        seconds: float | None = None,
        *,
        root_policy: RootPolicy | None = None,
    ) -> SearchResult:
        """Finds a move, and leaves the game as it was. Stops at the first limit that it reaches.

        With neither limit the model's default applies. 0 simulations give the raw policy.
        """
        self.check_game(game)
        if game.is_over:
            raise MuZeroError("the game is over: there is no move to search for")
        deadline, defaults = math.inf, self.info.search
        if seconds is None:
            simulations = defaults.simulations if simulations is None else simulations
            root_policy = root_policy or defaults.root_policy
        elif not 0 <= seconds < math.inf:
            raise MuZeroError(f"seconds must be finite and not negative, not {seconds}")
        elif root_policy == "gumbel":
            raise MuZeroError("Gumbel search needs its budget in advance: give simulations only")
        else:
            deadline = time.monotonic() + seconds

        observations, legal_mask = self._checked(game.observe()[None], game.legal_mask()[None])
        with self._lock:
            plan = self._search.run(
                self.model,
                self.model.root(observations),
                legal_mask,
                simulations,
                root_policy=root_policy or "puct",
                max_leaves=MAX_LEAVES,
                deadline=deadline,
            )
            line = self._search.forest.principal_variation(0)
        policy = plan.policy[0].tolist()
        ranked = sorted(game.legal_actions(), key=lambda action: -policy[action])
        return SearchResult(
            move=game.move_name(line[0]),
            action=line[0],
            value=float(plan.value[0]),
            pv=game.legal_line(line),
            policy={game.move_name(action): policy[action] for action in ranked},
            simulations=int(plan.visits.sum()),
        )

    def plan(
        self,
        observations: ArrayLike,
        legal_mask: ArrayLike | None = None,
        simulations: int | None = None,
        *,
        root_policy: RootPolicy | None = None,
        considered: int = 16,
        exploration: Exploration | None = None,
    ) -> Plan:
        """Searches a batch of positions given as arrays, for a caller that has its own rules.

        `observations` is [rows, *observation_shape]; `legal_mask` is [rows, actions], true where
        legal, or `None` if everything is. Without `exploration` the result is deterministic.
        """
        observations, legal_mask = self._checked(observations, legal_mask)
        if considered < 1:
            raise MuZeroError(f"considered must be at least 1, not {considered}")
        defaults = self.info.search
        with self._lock:
            return self._search.run(
                self.model,
                self.model.root(observations),
                legal_mask,
                defaults.simulations if simulations is None else simulations,
                root_policy=root_policy or defaults.root_policy,
                considered=considered,
                exploration=exploration,
            )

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
