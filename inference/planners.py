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
from .sampled_model import SampledModel
from .search import MAX_SIMULATIONS, Planner, RootPolicy
from .single_tree import MAX_LEAVES, SingleTree

SLICE_SECONDS = 0.005  # How long a search goes without looking at its limits.
REUSE_DEPTH = 2  # A move and its reply.


class Request(NamedTuple):
    game: Game  # The search's own copy.
    actions: list[int]  # That the root may take.
    planner: Planner
    root_policy: RootPolicy
    lines: int
    update_seconds: float


class Planners:
    """Holds one tree, for whichever planner searched last."""

    def __init__(self, network: Network, memory_bytes: int) -> None:
        self._network, self._memory_bytes = network, memory_bytes
        self._tree: SingleTree | None = None
        self._last: Request | None = None  # Unless that search failed.

    def search(self, request: Request, limits: Limits, on_update: OnUpdate | None) -> SearchResult:
        started = monotonic()
        tree, actions = self._prepare(request, limits.simulations)
        meaning = tree.model.action if isinstance(tree.model, SampledModel) else lambda _, a: a
        before, update_due = tree.simulations, started + request.update_seconds

        def result() -> SearchResult:
            spent = tree.simulations - before, monotonic() - started
            return read_result(tree.forest, request.game, actions, meaning, request.lines, *spent)

        while not (limits.stopped or tree.is_proven):
            now, goal = monotonic(), min(before + limits.simulations, MAX_SIMULATIONS)
            if tree.simulations >= goal or now >= limits.deadline:
                break
            if on_update and now >= update_due:
                on_update(result())
                update_due = monotonic() + request.update_seconds
            watched = on_update or limits.deadline < math.inf
            tree.grow(goal, min(limits.deadline, now + SLICE_SECONDS) if watched else math.inf)
        self._last = request
        return result()

    def _prepare(self, request: Request, simulations: int) -> tuple[SingleTree, list[int]]:
        """The tree, and its root's actions."""
        game, last, self._last = request.game, self._last, None
        if not (self._tree and last and last.planner == request.planner):
            self._tree = last = None  # Its memory goes before the next is taken.
            self._tree = self._new_tree(request)

        tree, model = self._tree, self._tree.model
        if not isinstance(model, RulesModel):
            root = self._network.root(game.observe()[None].astype(np.float32))
        elif simulations and (win := _winning_action(request)) is not None:
            root = model.root(game)
            root.logits[0, win] = root.logits[0, request.actions].max() + 1  # So it is tried first.
        elif last and simulations and _reuse(tree, model, request, last):
            return tree, request.actions
        else:
            root = model.root(game)
        mask = np.zeros((1, game.spec.actions), bool)
        mask[0, request.actions] = True
        if isinstance(model, SampledModel):
            root, mask = model.sample_root(root, mask)
        tree.plant(root, mask, request.root_policy, simulations)
        return tree, np.flatnonzero(mask).tolist()

    def _new_tree(self, request: Request) -> SingleTree:
        network, spec = self._network, request.game.spec
        if request.planner == "rules":
            network.reserve(1, MAX_LEAVES)
            rules = RulesModel(network.evaluate, request.game, network.info.discount)
            return SingleTree(rules, spec.actions, 1, self._memory_bytes)
        if samples := network.info.search.samples:
            sampled = SampledModel(network, spec.controls, spec.actions, samples)
            tree = SingleTree(sampled, sampled.samples, network.state_size, self._memory_bytes)
        else:
            tree = SingleTree(network, spec.actions, network.state_size, self._memory_bytes)
        tree.model.reserve(tree.forest.capacity, MAX_LEAVES)
        return tree


def check_has_rules(game: Game) -> None:
    if game.spec.players != 2:  # A copy of a simulator would also tell the search its dice.
        raise MuZeroError(f"the rules planner is for two-player games, not {game.spec.name}")
    if game.chance_outcomes:
        raise MuZeroError(f"the rules planner is for games without chance, not {game.spec.name}")


def _winning_action(request: Request) -> int | None:
    """One that wins at once. Where every move looks won, the search might never try it."""
    game = request.game
    return game.first_to_win(request.actions) if game.spec.outcome_only else None


def _reuse(tree: SingleTree, model: RulesModel, request: Request, last: Request) -> bool:
    """Moves the root down to the requested position, if the tree has it with the same moves."""
    if request.root_policy == "gumbel" or request.root_policy != last.root_policy:
        return False
    identity = request.game.identity()
    for node, place in tree.forest.near_root(0, REUSE_DEPTH):
        game = model.games[place]
        if game.identity() == identity:
            if request.actions != (list(game.legal_actions()) if node else last.actions):
                return False
            tree.forest.keep(0, node)
            return True
    return False
