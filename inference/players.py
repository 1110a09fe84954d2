"""Players: a model, plain UCT, random moves, or an outside engine."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ..envs import Game, GameBatch, MuZeroError
from ..envs.game import Action
from .clock import Clock
from .devices import Device
from .engine import Engine
from .search import Planner
from .uct import uct_action

DEFAULT_PLAYOUTS = 1000
BATCHED_SIMULATIONS = 1000  # With more, one tree fills a batch, and many would fill the memory.
_BASELINE = re.compile(r"random|uct(?::([1-9]\d{0,6}))?")
BASELINE_PATTERN = f"^({_BASELINE.pattern})$"


FORFEITS = ("resignation", "time", "illegal move", "crash")


class Forfeit(Exception):
    """The mover loses, for the reason given: one of `FORFEITS`."""


class Player(ABC):
    takes_many_games = True  # Otherwise it plays one at a time, on a clock.

    @abstractmethod
    def choose(
        self, games: Sequence[Game], rng: np.random.Generator, clocks: Sequence[Clock] = ()
    ) -> list[Action]:
        """An action for each game. With the two players' clocks, there is only one game."""

    def begin(self, game: Game, clock: Clock | None) -> None:
        """Called before games of this kind, off the clock."""
        return

    def close(self) -> None:
        return


class RandomPlayer(Player):
    def choose(
        self, games: Sequence[Game], rng: np.random.Generator, clocks: Sequence[Clock] = ()
    ) -> list[Action]:
        return [game.random_action(rng) for game in games]


@dataclass(frozen=True)
class UctPlayer(Player):
    playouts: int

    def choose(
        self, games: Sequence[Game], rng: np.random.Generator, clocks: Sequence[Clock] = ()
    ) -> list[Action]:
        return [uct_action(game, self.playouts, rng) for game in games]


@dataclass(frozen=True)
class ModelPlayer(Player):
    engine: Engine
    simulations: int | None = None  # None leaves it to the clock, or to the model's default.
    planner: Planner | None = None

    def begin(self, game: Game, clock: Clock | None) -> None:
        self.engine.search(game, 1, planner=self.planner)  # Checks the game, and warms up.

    def choose(
        self, games: Sequence[Game], rng: np.random.Generator, clocks: Sequence[Clock] = ()
    ) -> list[Action]:
        engine, planner = self.engine, self.planner or self.engine.info.search.planner
        simulations = (
            engine.info.search.simulations if self.simulations is None else self.simulations
        )
        if clocks or simulations > BATCHED_SIMULATIONS:
            seconds = clocks[games[0].to_play].budget(games[0].expected_moves()) if clocks else None
            return [
                engine.search(g, self.simulations, seconds, planner=planner).action for g in games
            ]
        if planner == "rules":
            return engine.plan_on_rules(games, simulations).action.tolist()
        batch = GameBatch([engine.adapt(game) for game in games])
        return engine.plan(batch.observe(), batch.legal_mask(), self.simulations).action.tolist()


def make_player(
    name: str,
    simulations: int | None = None,
    planner: Planner | None = None,
    options: Mapping[str, str] | None = None,
    device: Device = "auto",
    limits: str = "",
) -> Player:
    """From `random`, `uct[:PLAYOUTS]`, `MODEL[:SIMULATIONS][:PLANNER]`, or `uci|usi|gtp:COMMAND`.

    `simulations` and `planner` are for a model that names none; `options` and `limits` are for
    an outside engine.
    """
    kind, colon, command = name.partition(":")
    if colon and kind in ("uci", "usi", "gtp"):
        from .protocols.outside import outside_engine

        return outside_engine(kind, command, options or {}, limits)
    if name == "random":
        return RandomPlayer()
    if baseline := _BASELINE.fullmatch(name):
        return UctPlayer(int(baseline[1] or DEFAULT_PLAYOUTS))
    if kind == "uct":
        raise MuZeroError(f"bad player {name!r}: uct:N takes 1 to 9,999,999 playouts")
    model = re.fullmatch(r"(.*?)(?::([0-9]{1,10}))?(?::(learned|rules))?", name, re.DOTALL)
    assert model
    path, count, named_planner = model.groups()
    simulations = int(count) if count else simulations
    return ModelPlayer(
        Engine.load(path, device=device), simulations, cast(Planner, named_planner) or planner
    )
