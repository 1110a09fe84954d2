"""The dialogue that UCI and USI share. They differ in a few words, and in their clocks."""

import math
import re
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from importlib.metadata import version
from typing import ClassVar, cast

from ...envs import MuZeroError, make_game
from ...envs.diagram_game import DiagramGame
from ..background import BackgroundSearch
from ..clock import Clock
from ..results import Line, SearchResult
from ..search import MAX_SIMULATIONS, Planner
from .go_command import GoCommand, depth_at, simulations_at
from .options import Option, options_of
from .session import MAX_LINE_BYTES, Session

UPDATE_SECONDS = 0.25
_SET_OPTION = re.compile(r"name\s+(\S+(?:\s+(?!value\b)\S+)*)(?:\s+value\b\s*(.*))?")


class _Job:
    """One `go`. Its answer is sent once the search has ended and the GUI has released it."""

    def __init__(self, command: GoCommand, game: DiagramGame | None) -> None:
        self.command, self.game = command, game
        self.search: BackgroundSearch | None = None
        self.released = threading.Event()
        self.answering: threading.Thread

    @property
    def is_thinking(self) -> bool:
        return self.search is not None and not self.search.done


class UniversalSession(Session):
    diagram_word: ClassVar[str]
    no_move: ClassVar[str]

    def __init__(self, send: Callable[[str], object]) -> None:
        super().__init__(send)
        self._start = cast(DiagramGame, make_game(self.plays))
        # None after a bad `position`: until the next, there is nothing to answer for.
        self._game: DiagramGame | None = None
        self._position_words: list[str] = []
        self._job: _Job | None = None
        self._set_position(["startpos"])
        self._commands: dict[str, Callable[[list[str]], object]] = {
            self.protocol: self._introduce,
            "isready": self._get_ready,
            "setoption": self._set_option,
            "position": self._set_position,
            "go": self._go,
            "ponderhit": self._ponder_hit,
            "stop": lambda words: self.stop(),
            "gameover": lambda words: self.stop(),
            "quit": lambda words: self.stop(),
        }

    @abstractmethod
    def _declare(self, option: Option, details: str) -> str:
        """The line that offers an option to the GUI."""

    @abstractmethod
    def _clock(self, command: GoCommand, player: int) -> Clock | None: ...

    @abstractmethod
    def _mate_distance(self, plies: int) -> int: ...

    @abstractmethod
    def _go_mate(self, command: GoCommand) -> None: ...

    def _can_claim(self, game: DiagramGame) -> bool:
        """Whether the mover wins by saying so."""
        return False

    def handle(self, line: str) -> bool:
        words = line.split()
        first = next((i for i, word in enumerate(words) if word in self._commands), None)
        if first is None:
            return True
        if words[first] == "setoption":  # A path keeps its own spacing.
            words = [*words[: first + 1], line.partition("setoption")[2]]
        try:
            self._commands[words[first]](words[first + 1 :])
        except MuZeroError as error:
            self._report(error)
        return words[first] != "quit"

    def refuse_long_line(self) -> None:
        self._game = None  # It may have been a position.
        self._report(f"a line is longer than the limit of {MAX_LINE_BYTES:,} bytes")

    def stop(self) -> None:
        job, self._job = self._job, None
        if job:
            if job.search:
                job.search.stop()
            job.released.set()
            job.answering.join()

    def _report(self, error: object) -> None:
        self.send(f"info string error: {' '.join(str(error).split())}")

    def _introduce(self, words: list[str]) -> None:
        self.send(f"id name MuZero {version('muzero')}\nid author the MuZero developers")
        for option in options_of(self.protocol):
            value = self.options[option.name]  # GUIs send defaults back, so flags must show here.
            if option.limits:
                details = "spin default {} min {} max {}".format(value, *option.limits)
            elif option.choices:
                details = " var ".join([f"combo default {value}", *option.choices])
            elif isinstance(value, bool):
                details = f"check default {str(value).lower()}"
            else:
                details = f"string default {' '.join(value.splitlines()) or '<empty>'}"
            self.send(self._declare(option, details))
        self.send(f"{self.protocol}ok")

    def _get_ready(self, words: list[str]) -> None:
        try:
            if not (self._job and self._job.is_thinking):
                self.engine()
        except MuZeroError as error:
            self._report(error)
        self.send("readyok")

    def _set_option(self, words: list[str]) -> None:
        match = _SET_OPTION.fullmatch(words[0].strip())
        if not match:
            raise MuZeroError("expected setoption name NAME value VALUE")
        self.set_option(match[1], match[2] or "")

    def _set_position(self, words: list[str]) -> None:
        game, known, self._game = self._game, self._position_words, None
        words = words if "moves" in words else [*words, "moves"]
        head = words[: words.index("moves")]
        if game and words[: len(known)] == known:  # Usually the last position and two more moves.
            game, moves = game.copy(), words[len(known) :]
        else:
            game, moves = self._start.copy(), words[len(head) + 1 :]
            if head[:1] == [self.diagram_word] and "/" in "".join(head[1:2]):
                game.set_position(" ".join(head[1:]))
            elif head != ["startpos"]:
                raise MuZeroError(
                    f"expected position startpos or {self.diagram_word} ..., then moves"
                )
        game.replay(moves)
        game.play_on()
        self._game, self._position_words = game, words

    def _go(self, words: list[str]) -> None:
        received = time.monotonic()
        self.stop()
        command = GoCommand.parse(words)
        if "mate" in command.numbers or "mate" in command.malformed:
            self._go_mate(command)
        else:
            self._launch(command, self.planner, received)

    def _launch(self, command: GoCommand, planner: Planner | None, received: float) -> None:
        """Whatever goes wrong, exactly one answer follows."""
        job = _Job(command, self._game)
        if command.malformed:
            self._report(f"{command.malformed[0]} needs a whole number")
        limited = command.numbers or command.malformed
        if limited and not command.flags:
            job.released.set()
        try:
            job.search = self._search(job, planner, received)
        except MuZeroError as error:
            self._report(error)

        def finish() -> None:
            result = None
            try:
                result = job.search.wait() if job.search else None
                if result and not job.released.is_set():
                    self._inform(result)
            except Exception as error:  # The GUI is owed its answer all the same.
                self._report(error)
            job.released.wait()
            self._answer(job.game, result)

        self._job, job.answering = job, threading.Thread(target=finish, daemon=True)
        job.answering.start()

    def _search(
        self, job: _Job, planner: Planner | None, received: float
    ) -> BackgroundSearch | None:
        if not (game := job.game):
            raise MuZeroError("there is no position: the last one was refused")
        moves = None if job.command.moves is None else self._legal(game, job.command.moves)
        if game.is_over or moves == [] or self._can_claim(game):
            return None
        return self.engine().start(
            game,
            *(self._limits(job, received) if job.released.is_set() else (None, None)),
            planner=planner,
            moves=moves,
            lines=self.options["MultiPV"],
            on_update=self._inform,
            update_seconds=UPDATE_SECONDS,
        )

    def _legal(self, game: DiagramGame, moves: list[str]) -> list[str]:
        legal = set(game.legal_moves())
        for move in {*moves} - legal - {"0000"}:
            self._report(f"illegal move {move!r} in searchmoves")
        return [move for move in moves if move in legal]

    def _limits(self, job: _Job, received: float) -> tuple[int | None, float | None]:
        assert job.game
        numbers, budgets, counts = job.command.numbers, [], []
        if clock := self._clock(job.command, job.game.to_play):
            forced = len(job.game.legal_actions()) == 1
            budgets.append(0 if forced else self.budget(clock, job.game))
        if "movetime" in numbers:
            seconds = job.command.seconds("movetime")
            budgets.append(seconds - min(self.overhead, seconds / 2))
        if "nodes" in numbers:
            counts.append(numbers["nodes"])
        if "depth" in numbers:
            counts.append(simulations_at(numbers["depth"]))
        if not (budgets or counts):
            counts.append(self.default_simulations)
        simulations = max(1, min(*counts, MAX_SIMULATIONS)) if counts else None
        spent = time.monotonic() - received
        return simulations, max(0, min(budgets) - spent) if budgets else None

    def _ponder_hit(self, words: list[str]) -> None:
        job = self._job
        if job and "ponder" in job.command.flags:
            job.command.flags.remove("ponder")
            job.command.numbers.update(GoCommand.parse(words).numbers)
            if not job.command.flags:
                if job.search:
                    job.search.limit(*self._limits(job, time.monotonic()))
                job.released.set()

    def _answer(self, game: DiagramGame | None, result: SearchResult | None) -> None:
        if result:
            self._inform(result)
            self.send(" ponder ".join([f"bestmove {result.move}", *result.pv[1:2]]))
        else:
            self.send(f"bestmove {self.no_move}")

    def _inform(self, result: SearchResult) -> None:
        nodes, seconds = result.simulations, result.seconds
        work = f"nodes {nodes} nps {nodes / max(seconds, 1e-3):.0f} time {1000 * seconds:.0f}"
        self.send(
            "\n".join(
                f"info depth {depth_at(nodes)} seldepth {len(line.pv)} multipv {rank} "
                f"score {self._score(line)} {work} pv {' '.join(line.pv)}"
                for rank, line in enumerate(result.lines, 1)
            )
        )

    def _score(self, line: Line) -> str:
        if line.proven and line.value:
            return f"mate {math.copysign(self._mate_distance(len(line.pv)), line.value):.0f}"
        value = max(-0.999, min(0.999, line.value))
        return f"cp {round(400 * math.log10((1 + value) / (1 - value)))}"  # Elo's scale.
