"""The `go` command of UCI and USI."""

import re
from dataclasses import dataclass, field

_NUMBERS = {"wtime", "btime", "winc", "binc", "byoyomi", "movestogo", "movetime"}
_NUMBERS |= {"nodes", "depth", "mate"}
_FLAGS = {"infinite", "ponder"}


@dataclass
class GoCommand:
    numbers: dict[str, int] = field(default_factory=dict)
    flags: set[str] = field(default_factory=set)
    moves: list[str] | None = None
    malformed: list[str] = field(default_factory=list)  # Keywords without their number.

    @classmethod
    def parse(cls, words: list[str]) -> "GoCommand":
        """Unknown words are skipped, as both protocols ask."""
        command, listing = cls(), False
        for word, after in zip(words, [*words[1:], ""], strict=False):
            if word in _NUMBERS and re.fullmatch(r"-?[0-9]{1,20}", after):
                command.numbers[word] = int(after)
            elif word in _NUMBERS:
                command.malformed.append(word)
            elif word in _FLAGS:
                command.flags.add(word)
            elif word == "searchmoves":
                command.moves = []
            elif listing and command.moves is not None:
                command.moves.append(word)
                continue
            listing = word == "searchmoves"
        return command

    def seconds(self, name: str) -> float:
        return max(0, self.numbers.get(name, 0)) / 1000


def simulations_at(depth: int) -> int:
    """A tree search has no depth of its own, so depth stands for a number of simulations."""
    return 4 * depth**3


def depth_at(simulations: int) -> int:
    return max(1, int((simulations / 4) ** (1 / 3) + 1e-9))
