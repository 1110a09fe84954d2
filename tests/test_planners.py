"""One position searched by either planner, in the foreground and the background."""

import subprocess
import sys
import threading

import numpy as np
import pytest

from muzero.envs import MuZeroError, make_game
from muzero.inference import Engine

both_planners = pytest.mark.parametrize("planner", ["learned", "rules"])
MATE_IN_TWO = "k7/8/2K5/8/8/8/8/7R w - - 0 1"


@pytest.fixture
def engine(untrained):
    return Engine.load(untrained("chess"), hash_mb=16)


@both_planners
@pytest.mark.parametrize("name", ["chess", "shogi", "go5"])
def test_every_line_is_legal_even_when_the_network_knows_nothing(untrained, name, planner):
    engine, game = Engine.load(untrained(name)), make_game(name)
    for _ in range(12):
        result = engine.search(game, 150, planner=planner, lines=4)
        assert len({line.move for line in result.lines}) == min(4, len(game.legal_moves()))
        for line in result.lines:
            replayed = game.copy()
            for move in line.pv:
                replayed.play(move)
            assert line.pv[0] == line.move
        if game.play(result.move).terminated:
            break


def test_the_rules_prove_a_mate_for_either_side(engine):
    game = engine.new_game(MATE_IN_TWO)
    result = engine.search(game, 200_000, planner="rules")
    assert (result.value, result.lines[0].proven) == (1, True)
    assert result.simulations < 200_000
    game.play(result.move)
    reply = engine.search(game, 200_000, planner="rules")
    assert (reply.value, reply.pv, reply.simulations) == (-1, result.pv[1:], 0)
    for move in reply.pv:
        game.play(move)
    assert game.ending == ("checkmate", 1)


def test_a_mate_in_one_takes_one_simulation_whatever_the_network_thinks(engine):
    game = engine.new_game("6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1")
    result = engine.search(game, 100, planner="rules")
    assert (result.move, result.simulations, result.lines[0].proven) == ("a1a8", 1, True)


def test_the_rules_prove_a_draw(engine):
    result = engine.search(engine.new_game("7k/6Q1/8/8/8/8/8/K7 b - -"), 100, planner="rules")
    assert (result.pv, result.value, result.lines[0].proven) == (["h8g7"], 0, True)


def test_the_tree_is_reused_two_moves_on_but_not_for_another_history(engine):
    game = engine.new_game()
    for move in (pv := engine.search(game, 1500, planner="rules").pv)[:2]:
        game.play(move)
    for position, reused in [(game, True), (engine.new_game(game.diagram()), False)]:
        result = engine.search(position, 10, planner="rules", lines=99)
        assert (sum(line.visits for line in result.lines) > 10) == reused, pv


@both_planners
def test_root_moves_can_be_restricted_and_released(engine, planner):
    game = engine.new_game()
    assert set(engine.search(game, 50, planner=planner, moves=["h2h3", "a2a4"]).policy) == {
        "h2h3",
        "a2a4",
    }
    assert len(engine.search(game, 50, planner=planner, lines=99).lines) == 20
    for options in ({"moves": ["e2e5"]}, {"moves": []}, {"lines": 0}, {"planner": "rule"}):
        with pytest.raises(MuZeroError):
            engine.search(game, **options)


@both_planners
def test_analysis_goes_on_past_its_memory_until_it_is_stopped(untrained, planner):
    engine, far = Engine.load(untrained("chess"), hash_mb=1), threading.Event()
    game = engine.new_game()
    search = engine.start(
        game,
        planner=planner,
        update_seconds=0.01,
        on_update=lambda r: r.simulations > 2000 and far.set(),
    )
    game.play("e2e4")  # The search has its own copy.
    assert far.wait(60)
    assert not search.done
    search.stop()
    assert search.wait().move in engine.new_game().legal_moves()
    assert search.latest == search.wait()


def test_a_limit_can_be_set_later(engine):
    search = engine.start(engine.new_game())
    search.limit(simulations=300)
    assert search.wait().simulations >= 300


def test_the_rules_planner_is_refused_for_a_simulator(cartpole_run):
    engine = Engine.load(cartpole_run)
    with pytest.raises(MuZeroError, match="two-player"):
        engine.search(engine.new_game(), planner="rules")


def test_a_program_can_end_in_the_middle_of_a_search(untrained):
    script = """
import sys, threading
from muzero.inference import Engine
engine, searching = Engine.load(sys.argv[1]), threading.Event()
engine.start(engine.new_game(), on_update=lambda result: searching.set())
searching.wait()
"""
    done = subprocess.run(
        [sys.executable, "-c", script, untrained("chess")], capture_output=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("name, games", [("chess", 6), ("connect4", 30), ("go5", 30), ("shogi", 3)])
def test_a_game_knows_its_winning_actions(name, games):
    game, rng, found, missed = make_game(name), np.random.default_rng(0), 0, 0
    for _ in range(games):
        game.reset()
        while not game.is_over:
            wins = [a for a in game.legal_actions() if game.copy().step(a).reward > 0]
            known = game.winning_action()
            assert known is None or known in wins
            found, missed = found + (known is not None), missed + (bool(wins) and known is None)
            game.step(game.random_action(rng))
    assert found > 3 * missed if name in ("shogi", "go5") else found > missed == 0


@pytest.mark.parametrize(
    "fen, mate",
    [
        ("4rkr1/4p1p1/8/8/8/8/8/4K2R w K - 0 1", "e1g1"),
        ("r1bq1r2/pp2n3/4N2k/3pPppP/1b1n2Q1/2N5/PP3PP1/R1B1K2R w KQ g6 0 15", "h5g6"),
        ("5rkr/5ppp/8/8/8/8/8/R3K3 w - - 0 1", None),
        ("6br/5Ppk/6pp/8/8/8/8/K7 w - - 0 1", "f7f8n"),
        ("6k1/8/8/8/8/8/r4PPP/6K1 b - - 0 1", "a2a1"),
    ],
)
def test_a_chess_position_knows_its_mate(fen, mate):
    game = make_game("chess")
    game.set_position(fen)
    action = game.winning_action()
    assert (None if action is None else game.move_name(action)) == mate
