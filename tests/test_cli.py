import json
import shutil

import pytest


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_one_line_error(result, message):
    status, _, error = result
    assert status != 0
    assert error.startswith("error: ")
    assert error.count("\n") == 1
    assert message in error


def test_eval_reports_the_mean_return(muzero, cartpole_run):
    arguments = ["eval", cartpole_run, "--episodes", 7, "--simulations", 2, "--seed", 3]
    report = json.loads(muzero(*arguments, "--json")[1])
    assert 8 <= report["min_return"] <= report["mean_return"] <= report["max_return"] <= 500
    assert f"mean return {report['mean_return']:.2f} over 7 episodes" in muzero(*arguments)[1]


def test_eval_of_a_two_player_game_plays_an_opponent(muzero, tictactoe_run):
    report = json.loads(muzero("eval", tictactoe_run, "--json", "--seed", 0)[1])
    assert report["mean_return"] == (report["wins"] - report["losses"]) / 100 > 0.6


def test_match_rates_the_first_player(muzero, tictactoe_run):
    report = json.loads(muzero("match", f"{tictactoe_run}:20", "random", "--json", "--seed", 0)[1])
    assert 0 < report["elo_low"] < report["elo"] < report["elo_high"]
    assert report["wins"] + report["draws"] + report["losses"] == 100


def test_a_clean_sweep_is_still_json(muzero):
    arguments = ["match", "uct:300", "random", "--game", "connect4", "--games", 4, "--seed", 0]
    report = json.loads(muzero(*arguments, "--json")[1])
    assert (report["wins"], report["elo"], report["elo_high"]) == (4, None, None)
    assert "4 won, 0 drawn, 0 lost" in muzero(*arguments)[1]


@pytest.mark.parametrize(
    ("options", "typed", "ending"),
    [([], "3\r\n", "You win."), (["--second"], "", "MuZero wins."), (["--watch"], "", "wins.")],
)
def test_play(muzero, tictactoe_run, options, typed, ending):
    status, out, _ = muzero("play", tictactoe_run, "--position", "1425", *options, stdin=typed)
    assert (status, "X X X" in out) == (0, True)
    assert out.endswith(f"{ending}\n")


def test_play_shows_a_one_player_episode(muzero, cartpole_run):
    assert muzero("play", cartpole_run)[1].splitlines()[-1].startswith("Return ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trian", "did you mean 'train'"),
        ("train conect4", "did you mean 'connect4'"),
        ("train missing.toml", "cannot read missing.toml"),
        ("train --set simulation=3", "did you mean 'simulations'"),
        ("train --set width", "key=value"),
        ("train cartpole --set discount=1.5", "bad discount '1.5': expected a number above 0"),
        ("train cartpole --minutes 0", "bad minutes"),
        ("train cartpole --strategy cloud", "--strategy"),
        ("train Pendulum-v1 --set samples=0", "samples must be above 0"),
        ("eval nowhere", "no model at nowhere"),
        ("eval .", "no model at ."),
        ("eval TICTACTOE --episodes 0", "--episodes"),
        ("export . model", "not a training run"),
        ("match random uct", "name the game"),
        ("match TICTACTOE uct:0", "bad player"),
        ("match TICTACTOE random --game connect4", "plays tictactoe"),
        ("match CARTPOLE random", "one-player game"),
        ("play TICTACTOE --position 11", "illegal move '1'"),
        ("play TICTACTOE", "illegal move 'x'"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(
    muzero, tictactoe_run, cartpole_run, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    runs = {"TICTACTOE": tictactoe_run, "CARTPOLE": cartpole_run}
    result = muzero(*(runs.get(word, word) for word in arguments.split()), stdin="x\n")
    assert_one_line_error(result, message)
    assert not list(tmp_path.iterdir())


def test_an_out_that_holds_something_else_is_left_alone(muzero, tictactoe_run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for arguments, out, message in [
        (["cartpole"], tictactoe_run, "different run: its game is 'tictactoe'"),
        (["tictactoe", "--seed", 2], tictactoe_run, "its seed is 1, not 2"),
        (["cartpole"], tmp_path, "is not a training run"),
    ]:
        before = contents(out)
        assert_one_line_error(muzero("train", *arguments, "--out", out), message)
        assert contents(out) == before


def test_a_damaged_checkpoint_is_not_replaced(muzero, tictactoe_run, tmp_path):
    run = shutil.copytree(tictactoe_run, tmp_path / "run")
    (run / "checkpoint.npz").write_bytes((run / "checkpoint.npz").read_bytes()[:5000])
    before = contents(run)
    result = muzero("train", "tictactoe", "--seed", 1, "--out", run)
    assert_one_line_error(result, "checkpoint.npz is damaged")
    assert contents(run) == before
