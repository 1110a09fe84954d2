"""The two ways to search one position: on the learned model, and on the real rules."""

import math
from time import monotonic
from typing import NamedTuple

import numpy as np

from ..envs import Game, MuZeroError
from .background import Limits, OnUpdate
from .networks import Network
from .results import SearchResult, read_result
from .rules_model import RulesModel
from .search import MAX_SIMULATIONS, Planner
from .single_tree import MAX_LEAVES, SingleTree

SLICE_SECONDS = 0.005  # How long a search goes without looking at its limits.
REUSE_DEPTH = 2  # A move and its reply.


class Request(NamedTuple):
    game: Game  # The search's own copy.
    actions: list[int]  # That the root may take.
    planner: Planner
    gumbel: bool
    lines: int
    update_seconds: float


class Planners:
    """Holds one tree, for whichever planner searched last."""

    def __init__(self, network: Network, memory_bytes: int) -> None:
        self._network, self._memory_bytes = network, memory_bytes
        self._tree: SingleTree | None = None
        self._reusable: list[int] = []  # The root's actions, if the tree can be searched on.

    def search(self, request: Request, limits: Limits, on_update: OnUpdate | None) -> SearchResult:
        started = monotonic()
        tree = self._prepare(request, limits.simulations)
        before, update_due = tree.simulations, started + request.update_seconds

        def result() -> SearchResult:
            done, seconds = tree.simulations - before, monotonic() - started
            return read_result(
                tree.forest, request.game, request.actions, request.lines, done, seconds
            )

        while not (limits.stopped or tree.is_proven):
            now, goal = monotonic(), min(before + limits.simulations, MAX_SIMULATIONS)
            if tree.simulations >= goal or now >= limits.deadline:
                break
            if on_update and now >= update_due:
                on_update(result())
                update_due = monotonic() + request.update_seconds
            watched = on_update or limits.deadline < math.inf
            tree.grow(goal, min(limits.deadline, now + SLICE_SECONDS) if watched else math.inf)
        self._reusable = [] if request.gumbel else request.actions
        return result()

    def _prepare(self, request: Request, simulations: int) -> SingleTree:
        game, network = request.game, self._network
        reusable, self._reusable = self._reusable, []
        if not self._tree or isinstance(self._tree.model, RulesModel) != (
            request.planner == "rules"
        ):
            self._tree, reusable = None, []
            if request.planner == "rules":
                rules = RulesModel(network.evaluate, game, network.info.discount)
                self._tree = SingleTree(rules, game.spec.actions, 1, self._memory_bytes)
                network.reserve(1, MAX_LEAVES)
            else:
                self._tree = SingleTree(
                    network, game.spec.actions, network.state_size, self._memory_bytes
                )
                network.reserve(self._tree.forest.capacity, MAX_LEAVES)

        tree, model = self._tree, self._tree.model
        if not isinstance(model, RulesModel):
            root = network.root(game.observe()[None].astype(np.float32))
        elif simulations and (win := _winning_action(request)) is not None:
            root = model.root(game)
            root.logits[0, win] = root.logits[0, request.actions].max() + 1  # So it is tried first.
        elif (
            reusable
            and simulations
            and not request.gumbel
            and _reuse(tree, model, request, reusable)
        ):
            return tree
        else:
            root = model.root(game)
        mask = np.zeros(game.spec.actions, bool)
        mask[request.actions] = True
        tree.plant(root, mask, simulations if request.gumbel else None)
        return tree


def check_has_rules(game: Game) -> None:
    if game.spec.players != 2:  # A copy of a simulator would also tell the search its dice.
        raise MuZeroError(f"the rules planner is for two-player games, not {game.spec.name}")
    if game.has_chance:
        raise MuZeroError(f"the rules planner is for games without chance, not {game.spec.name}")


def _winning_action(request: Request) -> int | None:
    """One that wins at once. Where every move looks won, the search might never try it."""
    game = request.game
    return game.first_to_win(request.actions) if game.spec.outcome_only else None


def _reuse(tree: SingleTree, model: RulesModel, request: Request, root_actions: list[int]) -> bool:
    """Moves the root down to the requested position, if the tree has it with the same moves."""
    identity = request.game.identity()
    for node, place in tree.forest.near_root(0, REUSE_DEPTH):
        game = model.games[place]
        if game.identity() == identity:
            if request.actions != (list(game.legal_actions()) if node else root_actions):
                return False
            tree.forest.keep(0, node)
            return True
    return False
