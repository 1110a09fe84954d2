import json
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from muzero.envs import GameBatch, make_game
from muzero.inference import Engine, MuZeroError
from muzero.inference.model_directory import find_model, read_model, write_model


@pytest.fixture(scope="module")
def engine(tictactoe_run):
    return Engine.load(tictactoe_run)


@pytest.fixture
def model(tictactoe_run, tmp_path):
    return shutil.copytree(find_model(tictactoe_run), tmp_path / "model")


@pytest.mark.parametrize("policy", ["puct", "gumbel"])
@pytest.mark.parametrize(("position", "move"), [("1425", "3"), ("14259", "6")])
def test_search_takes_a_win_for_either_side(engine, policy, position, move):
    game = engine.new_game(position)
    result = engine.search(game, simulations=200, root_policy=policy)
    assert (result.move, result.pv, result.simulations) == (move, [move], 200)
    assert 0.7 < result.value <= 1
    assert sorted(result.policy) == game.legal_moves() == engine.new_game(position).legal_moves()
    assert sum(result.policy.values()) == pytest.approx(1)


def test_lines_are_legal_through_a_whole_game(engine):
    game = engine.new_game()
    while not game.is_over:
        result, replayed = engine.search(game, simulations=300), game.copy()
        for move in result.pv:
            replayed.play(move)
        assert result.pv[0] == result.move
        game.play(result.move)
    with pytest.raises(MuZeroError, match="game is over"):
        engine.search(game)


def test_a_timed_search_stops_at_whichever_limit_comes_first(engine):
    game = engine.new_game()
    assert engine.search(game, seconds=0).simulations == 0
    assert engine.search(game, simulations=70, seconds=600).simulations == 70


def test_plan_agrees_with_search_and_with_itself_across_threads(engine):
    games = [engine.new_game(position) for position in ["", "5", "15", "1425"]]
    arrays = GameBatch(games).observe(), GameBatch(games).legal_mask()
    plan = engine.plan(*arrays, simulations=40)
    assert plan.action.tolist() == [engine.search(game, 40).action for game in games]
    with ThreadPoolExecutor(4) as pool:
        for other in pool.map(lambda _: engine.plan(*arrays, simulations=40), range(16)):
            np.testing.assert_array_equal(other.q, plan.q)


@pytest.mark.parametrize(
    ("observations", "mask", "message"),
    [
        (np.zeros((3, 3, 3)), None, r"shape \(3, 3, 3\); expected \(rows, 3, 3, 3\)"),
        (np.zeros((0, 3, 3, 3)), None, "shape"),
        ([[1, 2], [3]], None, "not an array of numbers"),
        (np.full((1, 3, 3, 3), np.nan), None, "NaN"),
        (np.zeros((2, 3, 3, 3)), np.ones(9), r"legal_mask has shape \(9,\)"),
        (np.zeros((2, 3, 3, 3)), [[1] * 9, [0] * 9], "row 1 of legal_mask allows no action"),
    ],
)
def test_bad_arrays_are_refused(engine, observations, mask, message):
    with pytest.raises(MuZeroError, match=message):
        engine.plan(observations, mask)


def test_another_game_is_refused(engine):
    with pytest.raises(MuZeroError, match="plays tictactoe, not this connect4"):
        engine.search(make_game("connect4"))


@pytest.mark.parametrize("name", ["model.json", "dynamics.onnx"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda p: p.write_bytes(p.read_bytes()[:-9])])
def test_a_damaged_model_is_refused_by_name(model, name, damage):
    damage(model / name)
    with pytest.raises(MuZeroError, match=name):
        Engine.load(model)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "format version 2"), ({"state_shape": [5]}, "damaged.*shape")],
)
def test_a_model_that_its_description_does_not_fit_is_refused(model, change, message):
    info = model / "model.json"
    info.write_text(json.dumps({**json.loads(info.read_text()), **change}))
    with pytest.raises(MuZeroError, match=message):
        Engine.load(model)


def test_a_failed_write_leaves_no_part_of_a_model(model, monkeypatch):
    stored = read_model(model)

    def disk_full(path, data):
        raise OSError("disk full")

    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(OSError, match="disk full"):
        write_model(model.parent / "second", stored)
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize(
    ("example", "ending"), [("self_play.py", "Game over."), ("own_rules.py", "Game over.")]
)
def test_examples_run(tictactoe_run, example, ending):
    script = Path(__file__).parents[1] / "examples" / example
    printed = subprocess.check_output([sys.executable, script, tictactoe_run], text=True)
    assert printed.splitlines()[-1] == ending


def test_the_pygame_example_draws_while_the_engine_thinks(engine, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    example = runpy.run_path(Path(__file__).parents[1] / "examples/pygame_board.py")
    pygame = example["pygame"]
    pygame.display.init()
    board = example["Board"](engine, seconds=600)
    pygame.event.post(pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=(135, 135)))
    while not pygame.display.get_caption()[0].startswith("Thinking"):
        assert board.frame()
    assert board.window.get_at((135, 135)) == pygame.Color("firebrick2")
    board.search.stop()
    while board.search:
        board.frame()
    assert len(board.game.legal_moves()) == 7
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    assert not board.frame()
    pygame.quit()
