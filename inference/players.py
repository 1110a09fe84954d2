"""Players: a model, plain UCT, or random moves. Each moves in many games at once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..envs import Game, GameBatch, MuZeroError
from .engine import Engine
from .search import RootPolicy
from .uct import uct_action

DEFAULT_PLAYOUTS = 1000
_BASELINE = re.compile(r"random|uct(?::([1-9]\d{0,6}))?")
BASELINE_PATTERN = f"^({_BASELINE.pattern})$"


class Player(Protocol):
    def choose(self, games: Sequence[Game], rng: np.random.Generator) -> list[int]:
        """An action for each game."""


class RandomPlayer:
    def choose(self, games: Sequence[Game], rng: np.random.Generator) -> list[int]:
        return [game.random_action(rng) for game in games]


@dataclass(frozen=True)
class UctPlayer:
    playouts: int

    def choose(self, games: Sequence[Game], rng: np.random.Generator) -> list[int]:
        return [uct_action(game, self.playouts, rng) for game in games]


@dataclass(frozen=True)
class ModelPlayer:
    engine: Engine
    simulations: int | None = None  # None takes the model's default, for both.
    root_policy: RootPolicy | None = None

    def choose(self, games: Sequence[Game], rng: np.random.Generator) -> list[int]:
        self.engine.check_game(games[0])
        batch = GameBatch(games)
        plan = self.engine.plan(
            batch.observe(), batch.legal_mask(), self.simulations, root_policy=self.root_policy
        )
        return plan.action.tolist()


def make_player(name: str, simulations: int | None = None) -> Player:
    """From `random`, `uct`, `uct:PLAYOUTS`, `MODEL` or `MODEL:SIMULATIONS`."""
    if name == "random":
        return RandomPlayer()
    if baseline := _BASELINE.fullmatch(name):
        return UctPlayer(int(baseline[1] or DEFAULT_PLAYOUTS))
    if name.startswith("uct:"):
        raise MuZeroError(f"bad player {name!r}: uct:N takes 1 to 9,999,999 playouts")
    if budgeted := re.fullmatch(r"(.+):(\d+)", name):
        name, simulations = budgeted[1], int(budgeted[2])
    return ModelPlayer(Engine.load(name), simulations)
