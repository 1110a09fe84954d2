"""The Go Text Protocol, version 2, with the extensions of KGS and Leela Zero."""

import contextlib
import copy
import functools
import inspect
import math
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ...envs import IllegalMoveError, MuZeroError
from ...envs.go_game import SIZES, Go
from ...envs.go_status import PLAYOUTS, Status
from ...envs.sgf import read_sgf
from ..background import BackgroundSearch
from ..clock import Clock
from ..results import SearchResult
from . import gtp_syntax as syntax
from .go_manners import Manners
from .session import MAX_LINE_BYTES, Session

# Lizzie reads `version` as Leela Zero's, and wants 0.15 or later. `name` has our own.
LEELA_ZERO_VERSION = "0.17"
MAX_SGF_BYTES = 8 << 20
PLAYOUT_SECONDS_PER_CELL = 1e-6


class GtpSession(Session):
    protocol = "gtp"
    plays = "go"

    def __init__(self, send: Callable[[str], object]) -> None:
        super().__init__(send)
        self._games = [Go(19)]  # Before each move that can be undone, and now.
        self._sized = False
        self._time_settings: Clock | None = None
        self._clocks: list[Clock | None] = [None, None]
        self._periods_are_counted = False  # Under KGS's byoyomi, in place of stones.
        self._analysis: BackgroundSearch | None = None
        self._id = ""
        # Each takes the command's words and gives the reply, or None if it has begun its own.
        self._commands: dict[str, Callable[..., str | None]] = {
            "protocol_version": lambda: "2",
            "name": lambda: f"MuZero {version('muzero')}",
            "version": lambda: LEELA_ZERO_VERSION,
            "known_command": lambda name: str(name in self._commands).lower(),
            "list_commands": lambda: "\n".join(self._commands),
            "quit": lambda: "",
            "boardsize": self._board_size,
            "clear_board": lambda: self._clear(self._game.size),
            "komi": self._komi,
            "play": self._play,
            "genmove": self._generate,
            "kgs-genmove_cleanup": lambda colour: self._generate(colour, cleanup=True),
            "undo": self._undo,
            "fixed_handicap": self._fixed_handicap,
            "place_free_handicap": self._free_handicap,
            "set_free_handicap": self._set_handicap,
            "loadsgf": self._load_sgf,
            "showboard": lambda: f"\n{self._game}",
            "time_settings": lambda *words: self._kgs_time_settings("canadian", *words),
            "kgs-time_settings": self._kgs_time_settings,
            "time_left": self._time_left,
            "final_score": lambda: self._game.agreed_ending().reason,
            "final_status_list": self._final_status,
            "lz-analyze": self._analyse,
            "lz-genmove_analyze": self._generate_analysing,
            "muzero-set": self._set,
        }

    def handle(self, line: str) -> bool:
        self.stop()  # Any input ends an analysis, even an empty line.
        self._id, words = syntax.split_command(line)
        if not (words or self._id):
            return True
        try:
            if not (command := self._commands.get("".join(words[:1]))):
                raise MuZeroError("unknown command")
            _check_arguments(command, words[1:])
            if (reply := command(*words[1:])) is not None:
                self.send(f"={self._id} {reply}\n")
        except MuZeroError as error:
            self.send(f"?{self._id} {' '.join(str(error).split())}\n")
            return True
        return words[0] != "quit"

    def refuse_long_line(self) -> None:
        self.stop()
        self.send(f"? a line is longer than the limit of {MAX_LINE_BYTES:,} bytes\n")

    def stop(self) -> None:
        analysis, self._analysis = self._analysis, None
        if analysis:
            analysis.stop()
            with contextlib.suppress(MuZeroError):  # The next `genmove` will say it.
                self.send(syntax.analysis_line(analysis.wait()))
            self.send("")

    @property
    def _game(self) -> Go:
        if not self._sized:  # Until a GUI says otherwise, the board is the model's.
            with contextlib.suppress(MuZeroError):
                self._clear(self._model_size())
        return self._games[-1]

    def _model_size(self) -> int:
        return self.engine().info.game.observation_shape[0]

    def _check_size(self, size: int) -> None:
        if size not in SIZES or (self.options["Model"] and size != self._model_size()):
            raise MuZeroError("unacceptable size")

    def _board_size(self, size: str) -> str:
        self._check_size(syntax.integer(size))
        return self._clear(syntax.integer(size))

    def _clear(self, size: int) -> str:
        game = Go(size)
        game.komi = self._games[-1].komi
        self._games, self._sized = [game], True
        self._clocks = [copy.copy(self._time_settings) for _ in self._clocks]
        return ""

    def _komi(self, komi: str) -> str:
        points = syntax.number(komi)
        for game in self._games:
            game.komi = points
        return ""

    def _turned(self, player: int) -> Go:
        """A copy of the game in which it is this player's move, even after two passes."""
        game = self._game.copy()
        game.give_turn(player)
        game.play_on()
        return game

    def _advance(self, game: Go, action: int) -> str:
        game.step(action)
        self._games.append(game)
        self._sized = True
        return game.move_name(action)

    def _play(self, colour: str, vertex: str) -> str:
        game = self._turned(syntax.colour(colour))
        if (action := game.parse_vertex(vertex)) not in game.legal_actions():
            raise IllegalMoveError("illegal move")
        self._advance(game, action)
        return ""

    def _undo(self) -> str:
        if len(self._games) == 1:
            raise MuZeroError("cannot undo")
        self._games.pop()
        return ""

    def _fixed_handicap(self, stones: str) -> str:
        if not 2 <= syntax.integer(stones) <= self._game.most_fixed_handicap:
            raise MuZeroError("invalid number of stones")
        return self._free_handicap(stones)

    def _free_handicap(self, stones: str) -> str:
        """The fixed points, as far as they go. GTP lets an engine place fewer than were asked."""
        game, count = self._game, syntax.integer(stones)
        if not 2 <= count < game.size**2:
            raise MuZeroError("invalid number of stones")
        return self._place_handicap(
            game.handicap_cells(min(count, max(4, game.most_fixed_handicap)))
        )

    def _set_handicap(self, *vertices: str) -> str:
        game = self._game
        cells = {*map(game.parse_vertex, vertices)} - {game.pass_action}
        if not 2 <= len(cells) == len(vertices) < game.size**2:
            raise MuZeroError("bad vertex list")
        self._place_handicap(list(cells))
        return ""

    def _place_handicap(self, cells: list[int]) -> str:
        game = self._game.copy()
        if game.position.cells().any():
            raise MuZeroError("board not empty")
        game.set_up(cells, [], to_play=1)
        self._games, self._sized = [game], True
        return " ".join(map(game.move_name, cells))

    def _load_sgf(self, *words: str) -> str:
        """GTP has no quoting, so a name with spaces is all the words but a last number."""
        numbered = len(words) > 1 and words[-1].isdecimal()
        path = Path(" ".join(words[:-1] if numbered else words))
        try:
            if not path.is_file() or path.stat().st_size > MAX_SGF_BYTES:
                raise MuZeroError(f"{path} is not a file of at most {MAX_SGF_BYTES >> 20} MiB")
            games = read_sgf(path.read_bytes(), syntax.integer(words[-1]) if numbered else math.inf)
            self._check_size(games[-1].size)
        except (OSError, MuZeroError) as error:
            raise MuZeroError(f"cannot load file: {error}") from error
        self._games, self._sized = games, True
        return ("black", "white")[games[-1].to_play]

    def _kgs_time_settings(self, system: str, *words: str) -> str:
        if len(words) != {"none": 0, "absolute": 1, "canadian": 3, "byoyomi": 3}.get(system):
            raise MuZeroError("syntax error")
        clock = None
        if system == "byoyomi":
            clock = syntax.canadian_clock(
                words[0], words[1] if syntax.integer(words[2]) else "0", "1"
            )
            if clock:
                clock.periods = syntax.integer(words[2])
        elif words:
            clock = syntax.canadian_clock(*(*words, "0", "0")[:3])
        self._time_settings, self._periods_are_counted = clock, system == "byoyomi"
        self._clocks = [copy.copy(clock) for _ in self._clocks]
        return ""

    def _time_left(self, colour: str, time_left: str, stones: str) -> str:
        player, count = syntax.colour(colour), syntax.integer(stones)
        seconds = max(0.0, syntax.number(time_left))
        clock = self._clocks[player] = copy.copy(self._time_settings) or Clock(0)
        if count <= 0:
            clock.main = seconds
        else:
            clock.main, clock.period, clock.period_left = 0, clock.period or seconds, seconds
            if self._periods_are_counted:
                clock.periods = count
            else:
                clock.moves_left = count
        return ""

    def _final_status(self, status: str) -> str:
        if status not in ("alive", "dead", "seki"):
            raise MuZeroError("syntax error: expected alive, dead or seki")
        stones = np.flatnonzero(getattr(Status(self._game.position), status))
        return " ".join(map(self._game.move_name, stones.tolist()))

    def _set(self, name: str, *words: str) -> str:
        before = dict(self.options)
        try:
            self.set_option(name, " ".join(words))
            if self.options["Model"]:
                self.engine()
        except MuZeroError:
            self.options = before
            raise
        return ""

    def _generate(
        self, colour: str, *, cleanup: bool = False, update_seconds: float | None = None
    ) -> str:
        started, player = time.monotonic(), syntax.colour(colour)
        game, clock = self._turned(player), self._clocks[player]
        engine = self.engine()
        seconds = self.budget(clock, game) if clock else math.inf
        affordable = seconds / 4 / (PLAYOUT_SECONDS_PER_CELL * game.size**2)
        playouts = int(max(40, min(PLAYOUTS, affordable)))
        manners = Manners(game, cleanup or self.options["Cleanup"], playouts)
        action = game.pass_action
        if not manners.agrees_to_end():
            start = functools.partial(engine.start, game, planner=self.planner, lines=action + 1)
            if update_seconds:
                start = functools.partial(
                    start, on_update=self._inform, update_seconds=update_seconds
                )
            if clock:  # A quarter of the time is kept for the playouts.
                result = start(seconds=max(0, 0.75 * seconds - (time.monotonic() - started))).wait()
            else:
                result = start(self.default_simulations).wait()
            if update_seconds:
                self._inform(result)
            if not cleanup and manners.is_hopeless(result.value, self.options["Resign"]):
                return "resign"
            action = manners.choose(result.lines)
        if clock and not clock.spend(time.monotonic() - started + self.overhead):
            clock.period_left = clock.period  # Only the GUI can call a loss on time.
        return self._advance(game, action)

    def _inform(self, result: SearchResult) -> None:
        self.send(syntax.analysis_line(result))

    def _analysed_game(self, words: tuple[str, ...]) -> tuple[Go, float]:
        """Checks everything that can be refused, and then begins the reply."""
        player, seconds = syntax.analysis_arguments(words)
        game = self._turned(self._game.to_play if player is None else player)
        self.engine().adapt(game)
        self.send(f"={self._id}")
        return game, seconds

    def _analyse(self, *words: str) -> None:
        game, seconds = self._analysed_game(words)
        self._analysis = self.engine().start(
            game,
            planner=self.planner,
            lines=game.spec.actions,
            on_update=self._inform,
            update_seconds=seconds,
        )

    def _generate_analysing(self, *words: str) -> None:
        game, seconds = self._analysed_game(words)
        self.send(f"play {self._generate('bw'[game.to_play], update_seconds=seconds)}\n")


def _check_arguments(command: Callable[..., object], words: list[str]) -> None:
    try:
        inspect.signature(command).bind(*words)
    except TypeError as error:
        raise MuZeroError("syntax error: wrong number of arguments") from error
