"""What every protocol has: options, the engine that they describe, and a line to the GUI."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from ...envs import Game, MuZeroError
from ..clock import Clock
from ..engine import Engine
from ..model_directory import SHIPPED
from ..search import Planner
from .options import find_option, options_of

MAX_LINE_BYTES = 1 << 20


class Session(ABC):
    protocol: ClassVar[str]
    plays: ClassVar[str]  # The start of the game's name.
    shipped: ClassVar[str] = ""  # The model that plays unless another is named.

    def __init__(self, send: Callable[[str], object]) -> None:
        """`send` takes whole lines, from any thread."""
        self.send = send
        self.options: dict[str, Any] = {o.name: o.default for o in options_of(self.protocol)}
        self._engine: Engine | None = None
        self._loaded: tuple[Any, ...] | None = None

    @abstractmethod
    def handle(self, line: str) -> bool:
        """Acts on one line from the GUI. Returns whether to go on."""

    @abstractmethod
    def refuse_long_line(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Ends any search, and waits until its answer has been sent."""

    def set_option(self, name: str, text: str) -> None:
        option = find_option(self.protocol, name)
        self.options[option.name] = option.parse(text)

    def engine(self) -> Engine:
        """Loads the model again if an option that it depends on has changed."""
        wanted = tuple(self.options[name] for name in ("Model", "Threads", "Hash", "Device"))
        if not (self._engine and self._loaded == wanted):
            self._engine = None
            if not (wanted[0] or self.shipped):
                raise MuZeroError("no model: set the Model option, --model or MUZERO_MODEL")
            engine = Engine.load(wanted[0] or SHIPPED / self.shipped, *wanted[1:])
            if not (name := engine.info.game.name).startswith(self.plays):
                raise MuZeroError(f"{wanted[0]} is a model for {name}, not for {self.plays}")
            # The first search allocates and warms up, which must not happen on the clock.
            engine.search(engine.new_game(), 2, planner=self.planner)
            self._engine, self._loaded = engine, wanted
        return self._engine

    @property
    def planner(self) -> Planner | None:
        return None if self.options["Planner"] == "default" else self.options["Planner"]

    @property
    def default_simulations(self) -> int:
        assert self._engine
        return self.options["Simulations"] or self._engine.info.search.simulations

    @property
    def overhead(self) -> float:
        return self.options["Move Overhead"] / 1000

    def budget(self, clock: Clock, game: Game) -> float:
        return clock.budget(game.expected_moves(), self.overhead)


def claim_stdout() -> Callable[[str], None]:
    """A sender for the GUI's pipe. Whatever else prints from now on goes to stderr."""
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(text: str) -> None:
        try:
            pipe.write(f"{text}\n".encode(errors="replace"))
            pipe.flush()
        except BrokenPipeError:  # The GUI is gone.
            os._exit(0)

    return send


def serve(session: Session) -> None:
    """Feeds it stdin until `quit` or the end."""
    stdin = sys.stdin.buffer
    try:
        while line := stdin.readline(MAX_LINE_BYTES):
            if len(line) == MAX_LINE_BYTES:
                while line and not line.endswith(b"\n"):
                    line = stdin.readline(MAX_LINE_BYTES)
                session.refuse_long_line()
            elif not session.handle(line.decode("utf-8-sig", "replace")):
                break
    finally:
        session.stop()
