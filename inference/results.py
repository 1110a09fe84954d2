"""What the search of one position found, in the game's own notation."""

from collections.abc import Callable
from dataclasses import dataclass

from ..envs import Game
from ..envs.game import Action
from .model import Plan
from .tree import Forest


@dataclass(frozen=True)
class Line:
    """One move at the root. Values are for the player to move there."""

    move: str
    action: Action  # The same move, as `Game.step` takes it.
    value: float
    visits: int
    prior: float  # The network's own probability for it.
    pv: list[str]  # The expected line, `move` first. Always legal, and never past the game's end.
    proven: bool  # `value` is exact, and `pv` runs to the end of the game. Rules planner only.


@dataclass(frozen=True)
class SearchResult:
    lines: list[Line]  # Best first.
    value: float  # Of the position, for the player to move.
    policy: dict[str, float]  # The search's probability for each move searched, highest first.
    simulations: int  # Of this search, not counting those of a reused tree.
    seconds: float

    @property
    def move(self) -> str:
        return self.lines[0].move

    @property
    def action(self) -> Action:
        return self.lines[0].action

    @property
    def pv(self) -> list[str]:
        return self.lines[0].pv


def read_result(
    forest: Forest,
    game: Game,
    actions: list[int],
    meaning: Callable[[int, int], Action],
    lines: int,
    simulations: int,
    seconds: float,
) -> SearchResult:
    """`actions` are those that the root was allowed. `meaning` gives the game's action for one
    of the tree's, at a place."""
    plan = Plan(*forest.summarise())
    shares = sorted(
        zip(plan.policy[0, actions].tolist(), actions, strict=True), key=lambda s: -s[0]
    )

    found = []
    for steps, visits, q, prior, plies in forest.lines(0, lines):
        path = [meaning(*step) for step in steps]
        pv = game.legal_line(path)
        found.append(Line(pv[0], path[0], q, visits, prior, pv, plies >= 0))
    policy = {game.move_name(meaning(0, action)): share for share, action in shares}
    return SearchResult(found, float(plan.value[0]), policy, simulations, seconds)
