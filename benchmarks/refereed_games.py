"""Plays a launcher under an outside referee, and counts illegal moves, time losses and crashes.

uci: python-chess's client, against `stockfish`. usi: cshogi's match runner, against
`fairy-stockfish`. gtp: against `gnugo`, with a second GNU Go checking every move. All must be on
the PATH. Games take the clocks in turn, and each planner plays half of them.
"""

import argparse
import contextlib
import io
import json
import shutil
import sys
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import chess
import chess.engine
import cshogi.cli
from gnugo import GNUGO, Gtp

PLANNERS = ("learned", "rules")


def launcher(protocol: str) -> str:
    return str(Path(sys.executable).with_name(f"muzero-{protocol}"))


class Timekeeper:
    """Our engine's clock, kept here rather than by the code under test. There is no grace."""

    def __init__(self, counts: Counter, main: float, increment: float, byoyomi: float) -> None:
        self.counts, self.left, self.increment, self.byoyomi = counts, main, increment, byoyomi

    def charge(self, seconds: float) -> None:
        self.counts.update(moves=1, time_losses=seconds > self.left + self.byoyomi)
        self.left = max(0, self.left - seconds) + self.increment


def play_uci(model: str, games: int, counts: Counter) -> None:
    with (
        chess.engine.SimpleEngine.popen_uci(launcher("uci")) as ours,
        chess.engine.SimpleEngine.popen_uci("stockfish") as theirs,
    ):
        theirs.configure({"Skill Level": 0})  # Weak, so that games last.
        for index in range(games):
            ours.configure({"Model": model, "Planner": PLANNERS[index // 4 % 2]})
            ours.ping()
            board, clock = chess.Board(), Timekeeper(counts, 2, [0.05, 0][index // 2 % 2], 0)
            while not board.is_game_over(claim_draw=True):
                if board.turn == index % 2:
                    board.push(theirs.play(board, chess.engine.Limit(depth=1), game=index).move)
                    continue
                limit = chess.engine.Limit(
                    white_clock=clock.left,
                    black_clock=clock.left,
                    white_inc=clock.increment,
                    black_inc=clock.increment,
                )
                started = time.monotonic()
                # The client raises on an illegal move, and on no answer.
                move = ours.play(board, limit, game=index, ponder=index % 3 == 0).move
                clock.charge(time.monotonic() - started)
                board.push(move)
            counts.update(games=1)


def play_usi(model: str, games: int, counts: Counter) -> None:
    """The runner forgives a second's lateness, so each of our moves is timed here too."""
    go = cshogi.cli.Engine.go

    def timed_go(engine, **limits):
        if engine.cmd != launcher("usi"):
            return go(engine, nodes=30, listener=limits["listener"])
        side = "bw"[limits_side(engine)]
        left = (limits[f"{side}time"] or 0) + (limits[f"{side}inc"] or 0) + (limits["byoyomi"] or 0)
        started = time.monotonic()
        answer = go(engine, **limits)
        Timekeeper(counts, left / 1000, 0, 0).charge(time.monotonic() - started)
        return answer

    position = cshogi.cli.Engine.position

    def noted_position(engine, moves, **options):
        engine.plies = len(moves)
        position(engine, moves, **options)

    def limits_side(engine) -> int:
        return engine.plies % 2

    clocks = [{"time": 2000, "inc": 50}, {"time": 2000}, {"byoyomi": 100}]
    settings = [(planner, clock) for planner in PLANNERS for clock in clocks]
    for index, (planner, clock) in enumerate(settings):
        share = len(range(index, games, len(settings)))
        with (
            mock.patch.multiple(cshogi.cli.Engine, go=timed_go, position=noted_position),
            contextlib.redirect_stdout(io.StringIO()) as log,
        ):
            result = cshogi.cli.main(
                launcher("usi"),
                shutil.which("fairy-stockfish"),
                {"Model": model, "Planner": planner},
                {"Skill Level": -20},
                games=share,
                keep_process=True,
                print_summary=False,
                **clock,
            )
        counts.update(games=result["total"], illegal=log.getvalue().count("反則"))


def play_gtp(model: str, games: int, counts: Counter) -> None:
    ours, referee = Gtp([launcher("gtp"), "--model", model]), Gtp(GNUGO)
    theirs = Gtp([*GNUGO, "--level", "0"])
    for index in range(games):
        main, increment, byoyomi = [(2, 0.05, 0), (2, 0, 0), (0, 0, 0.1)][index // 2 % 3]
        clock, colour = Timekeeper(counts, main, increment, byoyomi), "bw"[index % 2]
        ours.ask(f"muzero-set Planner {PLANNERS[index // 6 % 2]}")
        ours.ask(f"time_settings {main} {byoyomi} {int(byoyomi > 0)}")
        for engine in (ours, theirs, referee):
            for line in ("boardsize 9", "clear_board", "komi 7.5"):
                engine.ask(line)
        moves = []
        while moves[-2:] != ["pass", "pass"] and moves[-1:] != ["resign"]:
            mover = "bw"[len(moves) % 2]
            if mover == colour and increment:  # In the other games it must keep its own time.
                ours.ask(f"time_left {colour} {clock.left:.3f} 0")
            player, other = (ours, theirs) if mover == colour else (theirs, ours)
            started = time.monotonic()
            moves.append(player.ask(f"genmove {mover}").lower())
            if mover == colour:
                clock.charge(time.monotonic() - started)
            if moves[-1] != "resign":
                referee.ask(f"play {mover} {moves[-1]}")  # It raises on an illegal move.
                other.ask(f"play {mover} {moves[-1]}")
        if moves[-1] == "resign":
            counts.update(["resigned" if mover == colour else "won"])
        else:
            counts.update(won=referee.ask("final_score")[0].lower() == colour)
        counts.update(games=1)
    for engine in (ours, theirs, referee):
        engine.close()


if __name__ == "__main__":
    matches = {"uci": play_uci, "usi": play_usi, "gtp": play_gtp}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("protocol", choices=matches)
    parser.add_argument("model", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("--games", type=int, default=100)
    options = parser.parse_args()
    counts = Counter()
    matches[options.protocol](options.model, options.games, counts)
    print(json.dumps({"protocol": options.protocol, **counts}))
