"""The engine's options, each declared once for the command line, UCI, USI and GTP."""

import re
from dataclasses import dataclass
from typing import Any, get_args

from ...envs import MuZeroError
from ...envs.errors import unknown
from ..clock import MOVE_OVERHEAD
from ..devices import Device
from ..engine import HASH_MB

EVERY = ("uci", "usi", "gtp")


@dataclass(frozen=True)
class Option:
    name: str
    default: str | int | bool
    help: str
    protocols: tuple[str, ...] = EVERY
    limits: tuple[int, int] | None = None
    choices: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return "--" + self.name.lower().removeprefix("uci_").replace(" ", "-")

    def parse(self, text: str) -> Any:
        if self.limits:
            low, high = self.limits
            if re.fullmatch(r"[0-9]{1,9}", text) and low <= int(text) <= high:
                return int(text)
            raise MuZeroError(f"bad {self.name} {text!r}: expected a number from {low} to {high}")
        switch = isinstance(self.default, bool)
        if not (choices := ("true", "false") if switch else self.choices):
            return "" if text == "<empty>" else text
        if text.lower() not in choices:
            raise MuZeroError(f"bad {self.name} {text!r}: expected {' or '.join(choices)}")
        return text.lower() == "true" if switch else text.lower()


# fmt: off
OPTIONS = [
    Option("Model", "", "A model directory, a run directory, or a shipped model's name."),
    Option("Planner", "default", "What gives the moves in the tree; the model has a default.",
           choices=("default", "learned", "rules")),
    Option("Simulations", 0, "For a move with no clock or other limit; 0 takes the model's.",
           limits=(0, 100_000_000)),
    Option("Hash", HASH_MB, "Megabytes for the search tree.", limits=(16, 65536)),
    Option("Threads", 1, "Threads for the network.", limits=(1, 256)),
    Option("Device", "auto", "Where the network runs.", choices=get_args(Device)),
    Option("Move Overhead", round(1000 * MOVE_OVERHEAD),
           "Milliseconds that each move loses to the GUI or the network.", limits=(0, 60000)),
    Option("MultiPV", 1, "Lines to show.", ("uci", "usi"), limits=(1, 600)),
    Option("Ponder", False, "Tells the GUI that the engine can ponder.", ("uci", "usi")),
    Option("UCI_ShowWDL", False, "Show the value as win, draw and loss rates too.", ("uci",)),
    Option("Resign", 3, "Resign a lost board below this win rate, in percent.", ("gtp",), (0, 50)),
    Option("Cleanup", False, "Capture all dead stones before passing.", ("gtp",)),
]
# fmt: on


def options_of(protocol: str) -> list[Option]:
    return [option for option in OPTIONS if protocol in option.protocols]


def find_option(protocol: str, name: str) -> Option:
    """Case, spaces and USI's prefix do not count: USI_Hash is Hash, and MoveOverhead needs none."""

    def plain(name: str) -> str:
        return re.sub(r"^usi_|[ _-]", "", name.lower())

    for option in options_of(protocol):
        if plain(option.name) == plain(name):
            return option
    raise unknown("option", name, [option.name for option in options_of(protocol)])
