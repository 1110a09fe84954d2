"""Checks the rules through our own action indices against outside answers, and times shogi's.

DATA holds chess/perft/*.epd, shogi/perft.tsv and shogi/legal-move-examples.txt. Go is checked
against `gnugo`, which must be on the PATH.
"""

import argparse
import csv
import re
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import shogi
from gnugo import GNUGO, Gtp

from muzero.envs import MuZeroError, make_game
from muzero.envs.go_game import Go
from muzero.envs.go_status import Status

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from perft import perft


def check_perft(name: str, cases: list[tuple[str, int, int]], max_nodes: int) -> Counter:
    game, counts = make_game(name), Counter()
    for position, depth, nodes in cases:
        if nodes <= max_nodes:
            try:
                game.set_position(position)
            except MuZeroError as error:
                print(error, file=sys.stderr)
                counts.update(refused=1)
                continue
            counts.update(cases=1, nodes=nodes, wrong=perft(game, depth) != nodes)
    return counts


def chess_cases(data: Path) -> list[tuple[str, int, int]]:
    lines = [
        line for path in data.glob("chess/perft/*.epd") for line in path.read_text().splitlines()
    ]
    return [
        (line.partition(";")[0], int(depth), int(nodes))
        for line in lines
        for depth, nodes in re.findall(r"D(\d+) +(\d+)", line)
    ]


def shogi_cases(data: Path) -> list[tuple[str, int, int]]:
    rows = csv.DictReader((data / "shogi/perft.tsv").read_text().splitlines(), delimiter="\t")
    return [(row["sfen"], int(row["depth"]), int(row["nodes"])) for row in rows]


def check_shogi_lists(data: Path) -> Counter:
    lines = (data / "shogi/legal-move-examples.txt").read_text().splitlines()
    game, counts, seconds = make_game("shogi"), Counter(), Counter()
    for sfen, listed in zip(lines[::2], lines[1::2], strict=True):
        game.set_position(sfen)
        game.play_on()
        ours, theirs = set(game.legal_moves()), set(listed.split()[1:])
        # The lists leave out a promotion declined for no gain, which is legal all the same.
        unlisted = {move for move in ours - theirs if f"{move}+" not in theirs}
        counts.update(positions=1, wrong=bool(unlisted or theirs - ours))
        counts.update(unlike_python_shogi=ours != {m.usi() for m in shogi.Board(sfen).legal_moves})
        if game.is_over:
            continue
        board, action = shogi.Board(sfen), game.legal_actions()[0]
        move, started = game.move_name(action), time.perf_counter()
        board.push_usi(move)
        list(board.legal_moves)
        between = time.perf_counter()
        game.step(action)
        seconds.update(python_shogi_us=between - started, ours_us=time.perf_counter() - between)
    counts.update({name: round(1e6 * s / counts["positions"]) for name, s in seconds.items()})
    return counts


def check_go_legality(games: int) -> Counter:
    referee, counts, rng = Gtp(GNUGO), Counter(), np.random.default_rng(0)
    for index in range(games):
        game = Go([5, 5, 5, 7, 9, 19][index % 6])
        referee.ask(f"boardsize {game.size}")
        while not game.is_over:
            colour = "bw"[game.to_play]
            theirs = {*referee.ask(f"all_legal {colour}").split(), "pass"}
            counts.update(positions=1, wrong=theirs != set(game.legal_moves()))
            move = game.move_name(game.random_action(rng))
            referee.ask(f"play {colour} {move}")
            game.play(move)
    referee.close()
    return counts


def check_go_scores(size: int, games: int) -> Counter:
    """On games that GNU Go plays against itself, and ends with dead stones on the board."""
    counts, rng = Counter(), np.random.default_rng(0)
    referee = Gtp([*GNUGO, "--level", "1", "--never-resign", "--seed", "1"])
    for _ in range(games):
        game = Go(size)
        for line in (f"boardsize {size}", "clear_board", f"komi {game.komi}"):
            referee.ask(line)
        while not game.is_over:
            colour = "bw"[game.to_play]
            if game.position.ply < 4:
                move = game.move_name(rng.choice(game.legal_actions()[:-1]))
                referee.ask(f"play {colour} {move}")
            else:
                move = referee.ask(f"genmove {colour}")
            game.play(move)
        dead = {game.move_name(cell) for cell in np.flatnonzero(Status(game.position).dead)}
        their_dead, score = (
            referee.ask("final_status_list dead").split(),
            referee.ask("final_score"),
        )
        ours = game.agreed_ending().reason
        counts.update(games=1, with_dead_stones=bool(their_dead), same_dead=dead == set(their_dead))
        counts.update(same_score=ours == score, same_winner=ours[0] == score[0])
        if ours != score:
            print(game, ours, sorted(dead), "GNU Go:", score, sorted(their_dead), file=sys.stderr)
    referee.close()
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--max-nodes", type=int, default=100_000, help="skip larger perft cases")
    options = parser.parse_args()
    results = {
        "chess perft": lambda: check_perft("chess", chess_cases(options.data), options.max_nodes),
        "shogi perft": lambda: check_perft(
            "shogi", shogi_cases(options.data), 50 * options.max_nodes
        ),
        "shogi move lists": lambda: check_shogi_lists(options.data),
        "go legality": lambda: check_go_legality(60),
        "go 9x9 scores": lambda: check_go_scores(9, 100),
        "go 19x19 scores": lambda: check_go_scores(19, 5),
    }
    for name, check in results.items():
        print(name, dict(check()), flush=True)
