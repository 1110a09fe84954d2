"""Learning from recordings, and starting from a model."""

import json

import numpy as np
import pytest

from muzero.envs import MuZeroError, make_game
from muzero.envs.importing.importer import import_records
from muzero.inference import Engine
from muzero.inference.model_directory import read_model
from muzero.training.initial_model import model_weights
from muzero.training.launch import train
from muzero.training.reanalyze import Reanalyzer
from muzero.training.recordings import open_recordings
from muzero.training.rehearsal import Rehearsal
from muzero.training.settings import load_config
from muzero.training.targets import unroll_targets
from muzero.training.trajectories import Kind

NAN = np.nan


@pytest.fixture
def data_set(tmp_path):
    def data_set(text, suffix="pgn"):
        (tmp_path / f"a.{suffix}").write_text(text)
        import_records([tmp_path / f"a.{suffix}"], tmp_path / "set")
        return str(tmp_path / "set")

    return data_set


def recordings(data, **settings):
    config = load_config(data=str(data), **settings)
    return open_recordings(config.new_game(), config)


def last_metrics(run):
    return json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])


@pytest.mark.parametrize(
    ("text", "last", "values"),
    [
        ("1. f3 e5 2. g4 Qh4# *", Kind.TERMINAL, [-1, 1, -1, 1, 0]),
        ("1. e4 e5 2. d4 1-0", Kind.SETTLED, [1, -1, 1, -1]),
        ("1. e4 e5 2. d4 0-1", Kind.SETTLED, [-1, 1, -1, 1]),
        ("1. e4 e5 2. d4 *", Kind.SETTLED, [NAN] * 4),
        # 3 pawns are a value of 0.5, and each evaluation is mixed evenly with what follows it.
        ("1. e4 {[%eval 3]} e5 2. d4 1-0", Kind.SETTLED, [0.75, -0.75, 1, -1]),
        ("1. e4 {[%eval 3]} e5? 2. d4 0-1", Kind.SETTLED, [0.5, -0.5, -1, 1]),
        ("1. e4 e5 {[%eval -3]} 2. d4 *", Kind.SETTLED, [-0.5, 0.5, -0.5, NAN]),
    ],
)
def test_values_follow_the_evaluations_and_the_result(data_set, text, last, values):
    rows = recordings(data_set(text), td_lambda=0.5).piece(0)
    np.testing.assert_allclose(rows.value, values, atol=1e-6)
    assert rows.kind.tolist() == [Kind.STEP] * (len(values) - 1) + [last]
    assert rows.reward.tolist() == [0] * (len(values) - 2) + [last == Kind.TERMINAL, 0]


def test_evaluations_can_be_ignored(data_set):
    rows = recordings(data_set("1. e4 {[%eval 3]} e5 0-1"), evaluations=False).piece(0)
    assert rows.value.tolist() == [-1, 1, -1]


def test_mistakes_are_not_imitated_and_unknown_values_are_not_taught(data_set):
    rows, game = recordings(data_set("1. e4 e5? 2. d4 *")).piece(0), make_game("chess")
    batch = unroll_targets(rows.take(np.arange(4)[None]), [1], game.spec, np.random.default_rng())
    assert batch.policy.sum(-1).tolist() == [[1, 0, 1, 0]]
    assert (batch.policy_action[0, 0, 0], batch.valued.sum()) == (game.parse_move("e2e4"), 0)
    game.set_position("e2e4 e7e5")
    np.testing.assert_array_equal(batch.observation[0, 2], game.observe())


def test_go_territory_takes_the_movers_view(data_set):
    walls = "AB[ba:be]AW[ca:ce]"
    rows = recordings(data_set(f"(;SZ[5]KM[0.5]{walls};B[ab];W[dc];B[ad];W[];B[])", "sgf")).piece(0)
    assert rows.territory[0, :3].tolist() == (-rows.territory[1, :3]).tolist() == [1, 1, -1]
    assert rows.value[0] == -1


def test_held_out_games_and_their_copies_are_never_learned_from(data_set):
    games = "".join(f"1. {file}{rank} 1-0\n" for file in "abcdefgh" for rank in "34")
    config = load_config(data=data_set(games * 2), held_out=0.25)
    source = open_recordings(config.new_game(), config)
    held = {source.piece(number).action[0] for number in source.divide(0.25)[1]}
    rows = Rehearsal(config, np.random.default_rng(0)).read(100).trajectories
    learned = set(rows.action[rows.kind == Kind.STEP])
    assert (len(held), len(learned), held & learned) == (4, 12, set())


def test_reanalyze_waits_for_imitation_and_keeps_a_resignation(data_set, untrained):
    settings = {"history": 2, "reanalyze": 1, "imitation": 0.5, "td_lambda": 1, "td_steps": 3}
    config = load_config(data=data_set("1. e4 e5 0-1"), unroll_steps=1, **settings)
    rows = open_recordings(config.new_game(), config).piece(0)
    windows, rng = rows.take(np.array([[0, 1, 2, 0, 1]])), np.random.default_rng(0)
    reanalyzer, model = Reanalyzer(config), read_model(untrained("chess"))
    model.info.provenance["updates"] = 0
    reanalyzer.offer(model)
    assert np.count_nonzero(reanalyzer.renew(windows, rng).policy) == 2
    reanalyzer.progress = 0.5
    renewed = reanalyzer.renew(windows, rng)
    assert (np.count_nonzero(renewed.policy) > 10, renewed.value.tolist()) == (True, [[-1, 1]])


def test_a_saved_replay_gives_each_step_once_in_pieces_that_end(cartpole_run):
    source = recordings(cartpole_run)
    pieces = [source.piece(number) for number in range(len(source.keys))]
    with np.load(cartpole_run / "checkpoint.npz") as saved:
        steps = saved["replay/observation"][saved["replay/kind"] == Kind.STEP]
    given = np.concatenate([rows.observation[rows.kind == Kind.STEP] for rows in pieces])
    np.testing.assert_array_equal(given, steps)
    assert all((rows.kind >= Kind.TERMINAL).nonzero()[0] == rows.rows - 1 for rows in pieces)
    assert Kind.TRUNCATED in {rows.kind[-1] for rows in pieces}


def test_imitation_of_records_foresees_held_out_games(muzero, data_set, tmp_path):
    """White always answers on the opposite point."""
    rng, games = np.random.default_rng(0), []
    for _ in range(300):
        points = [divmod(cell, 5) for cell in rng.permutation(10)[:3]]
        pairs = [
            f";B[{'abcde'[x]}{'abcde'[y]}]BM[1];W[{'edcba'[x]}{'edcba'[y]}]" for x, y in points
        ]
        games.append(f"(;SZ[5]RE[W+R]{''.join(pairs)})")
    data, run = data_set("".join(games), "sgf"), tmp_path / "run"
    settings = ["updates=200", "unroll_steps=1", "batch_size=64", "held_out=0.1", "warmup_steps=99"]
    settings += ["symmetries=false", "replay_ratio=8"]
    status, out, _ = muzero("train", "--data", data, "--out", run, "--set", *settings)
    assert (status, "of held-out moves" in out) == (0, True)
    assert last_metrics(run)["eval/accuracy"] > 0.9
    assert json.loads(muzero("eval", run, "--data", data, "--json")[1])["accuracy"] > 0.9


def test_init_takes_the_models_networks_and_weights(tictactoe_run, tmp_path):
    settings = {"updates": 8, "learning_rate": 1e-9, "warmup_steps": 100, "reanalyze": 0.5}
    settings |= {"optimizer": "sgd", "unroll_steps": 1}
    config = load_config(init=str(tictactoe_run), data=str(tictactoe_run), **settings)
    train(config, tmp_path)
    before, after = model_weights(str(tictactoe_run)), model_weights(str(tmp_path))
    for name in ("representation/input/kernel", "dynamics/action/kernel", "prediction/value/bias"):
        np.testing.assert_allclose(after[name], before[name], atol=1e-6)
    assert last_metrics(tmp_path)["eval/accuracy"] > 0.4  # Chance is about 0.2.
    assert Engine.load(tmp_path).info.provenance["updates"] == 8


def test_settings_that_do_not_fit_the_data_or_the_model(tictactoe_run, cartpole_run, tmp_path):
    model, other = str(tictactoe_run), str(cartpole_run)
    for source, settings, message in [
        (None, {"init": model, "width": 7}, "width is .* there, not 7"),
        ("connect4", {"init": model}, "game is 'tictactoe' there, not 'connect4'"),
        ("connect4", {"data": model}, "game is 'tictactoe' there, not 'connect4'"),
        (None, {"init": model, "data": other}, "game is 'CartPole-v1' in"),
        (None, {"data": str(tmp_path)}, "`muzero import` makes one"),
        (None, {"data": model, "gate_games": 2}, "gate_games is for self-play"),
    ]:
        with pytest.raises(MuZeroError, match=message):
            load_config(source, **settings)


def test_a_model_cannot_make_init_import_code(tmp_path, monkeypatch):
    from muzero.training import settings

    (code := tmp_path / "mine.py").write_text("raise SystemExit('imported')")
    monkeypatch.setattr(settings, "model_settings", lambda model: {"game": f"{code}:Game"})
    with pytest.raises(MuZeroError, match="imported only if you name it"):
        load_config(init="model")
