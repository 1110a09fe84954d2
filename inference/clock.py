"""One player's clock, under any of the time systems of chess, shogi and Go."""

import re
from dataclasses import dataclass, field

from ..envs import MuZeroError

MOVE_OVERHEAD = 0.03  # Seconds that each move loses outside the search: pipes, the GUI, the system.


@dataclass
class Clock:
    """All in seconds. Overtime is `periods` of `period` for `period_moves` moves each.

    That covers byoyomi (one move a period) and Canadian overtime (one period, many moves).
    """

    main: float
    increment: float = 0.0  # Added after each move.
    moves_to_go: int = 0  # Until more main time is added; 0 if it never is.
    period: float = 0.0
    period_moves: int = 1
    periods: int = 1
    period_left: float = field(init=False)
    moves_left: int = field(init=False)

    def __post_init__(self) -> None:
        self.main, self.increment = max(0.0, self.main), max(0.0, self.increment)
        self.period_left, self.moves_left = self.period, self.period_moves

    @classmethod
    def parse(cls, text: str) -> "Clock":
        """From MAIN, MAIN+INCREMENT or MAIN/BYOYOMI."""
        number = r"(\d{1,6}(?:\.\d+)?)"
        match = re.fullmatch(rf"{number}(?:\+{number}|/{number})?", text)
        main, increment, period = (float(x or 0) for x in match.groups()) if match else (0, 0, 0)
        if not main + period:
            raise MuZeroError(f"bad clock {text!r}: expected seconds, as in 60, 2+0.05 or 0/1")
        return cls(main, increment, period=period)

    def budget(self, expected_moves: int, overhead: float = MOVE_OVERHEAD) -> float:
        """How long to search for this move."""
        moves = min(self.moves_to_go or expected_moves, expected_moves)
        if self.period:
            return max(
                0.0, self.main / moves + 0.95 * self.period_left / self.moves_left - overhead
            )
        share = (self.main + self.increment * (moves - 1)) / moves
        return max(0.0, min(share, (0.8 if moves == 1 else 0.4) * self.main) - overhead)

    def spend(self, seconds: float) -> bool:
        """Charges one move, and says whether it was made in time."""
        overtime, self.main = seconds - self.main, max(0.0, self.main - seconds)
        if overtime > 0:
            self.period_left -= overtime
            while self.period_left < 0 and self.periods > 1:
                self.period_left, self.periods = self.period_left + self.period, self.periods - 1
            if self.period_left < 0:
                return False
            self.moves_left -= 1
            if not self.moves_left:
                self.period_left, self.moves_left = self.period, self.period_moves
        self.main += self.increment
        return True
