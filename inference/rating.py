"""A match's score as an Elo difference, with its uncertainty."""

import math
from typing import NamedTuple

_Z = 1.96  # 95% two-sided


class MatchResult(NamedTuple):
    wins: int
    draws: int
    losses: int

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def score(self) -> float:
        """The share of the points, a draw counting half."""
        return (self.wins + self.draws / 2) / self.games

    @property
    def elo(self) -> float:
        """Infinite after a clean sweep."""
        return _elo(self.score)

    @property
    def elo_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which keeps one finite end after a clean sweep.

        It takes every game as independent and decisive, so with many draws it errs wide.
        """
        score, spread = self.score, _Z**2 / self.games
        centre = (score + spread / 2) / (1 + spread)
        radius = math.sqrt(spread * score * (1 - score) + spread**2 / 4) / (1 + spread)
        low, high = _elo(centre - radius), _elo(centre + radius)
        return -math.inf if score == 0 else low, math.inf if score == 1 else high


def _elo(score: float) -> float:
    if not 0 < score < 1:
        return math.copysign(math.inf, score - 0.5)
    return 400 * math.log10(score / (1 - score))
