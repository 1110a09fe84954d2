"""Whole runs: learning, pacing, metrics, resume and interruption."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from processes import MUZERO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from muzero.inference import Engine
from muzero.inference.arena import play_match
from muzero.inference.players import ModelPlayer, RandomPlayer
from muzero.training import actor_pool
from muzero.training.launch import train
from muzero.training.learner import Learner
from muzero.training.pacing import Pacer
from muzero.training.run_directory import RunDirectory
from muzero.training.settings import load_config


def metrics(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def checkpoint(run):
    with np.load(run / "checkpoint.npz", allow_pickle=False) as archive:
        return dict(archive)


def test_a_short_seeded_run_learns_tictactoe(tictactoe_run):
    """Random play loses 44% of these games."""
    player, rng = ModelPlayer(Engine.load(tictactoe_run), 50), np.random.default_rng(0)
    result = play_match("tictactoe", player, RandomPlayer(), 1000, rng, opening_moves=0)
    assert result.losses <= 10
    assert result.wins >= 800


def test_metrics_reach_json_lines_and_tensorboard(tictactoe_run):
    lines = metrics(tictactoe_run)
    assert lines[-1]["updates"] == 1200
    events = EventAccumulator(str(tictactoe_run / "tensorboard")).Reload()
    for name in ("eval/score", "loss/policy", "loss/consistency", "time/refresh"):
        logged = [line[name] for line in lines if name in line]
        plotted = [tf.make_ndarray(event.tensor_proto) for event in events.Tensors(name)]
        np.testing.assert_allclose(plotted[-1], logged[-1], rtol=1e-6)


@pytest.mark.parametrize("slow", ["actors", "learner"])
def test_the_replay_ratio_holds_when_one_side_is_slowed(slow, tmp_path, monkeypatch):
    if slow == "learner":
        update = Learner.update
        monkeypatch.setattr(Learner, "update", lambda *a: time.sleep(0.02) or update(*a))
    else:
        slowed = """
import time, muzero.training.piped_actor as piped
play = piped.Actor.play
piped.Actor.play = lambda *arguments: time.sleep(0.05) or play(*arguments)
piped.serve()
"""
        monkeypatch.setattr(actor_pool, "actor_command", lambda _: [sys.executable, "-c", slowed])
    small = {"width": 8, "unroll_steps": 1, "simulations": 2, "eval_games": 0, "warmup_steps": 100}
    config = load_config(
        "tictactoe",
        updates=120,
        updates_per_call=2,
        actors=1,
        replay_ratio=2,
        batch_size=256,
        optimizer="sgd",
        **small,
    )
    counters = train(config, tmp_path)
    assert counters.updates == 120
    assert 0 <= counters.steps - 120 * 256 / 2 <= Pacer(config, counters, 2).max_lead < 2100


def test_a_budget_of_steps_is_never_passed(tmp_path):
    config = load_config(
        "cartpole", steps=3000, width=8, optimizer="sgd", unroll_steps=1, eval_games=0
    )
    assert 3000 - 256 < train(config, tmp_path).steps <= 3000


def test_resume_restores_everything(cartpole_run, tmp_path):
    run = RunDirectory(shutil.copytree(cartpole_run, tmp_path / "run"))
    assert train(run.config(), run.path).updates == 30  # There is nothing left to do.
    saved, before = checkpoint(run.path), checkpoint(cartpole_run)
    assert saved.pop("counters/seconds") > before.pop("counters/seconds")
    np.testing.assert_equal(saved, before)
    assert saved["replay/weight"].any()
    assert saved["learner/dynamics/input/kernel/momentum"].any()


def test_export_writes_the_runs_current_model(muzero, cartpole_run, tmp_path):
    assert muzero("export", cartpole_run, tmp_path / "model")[0] == 0
    plans = [Engine.load(path).plan(np.eye(4)) for path in (cartpole_run, tmp_path / "model")]
    np.testing.assert_array_equal(plans[0].q, plans[1].q)
    status, _, error = muzero("export", cartpole_run, tmp_path / "model")
    assert (status, "already exists" in error) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the actors in /proc")
def test_ctrl_c_saves_and_leaves_no_process_and_the_run_resumes(muzero, tmp_path):
    arguments = ["cartpole", "--out", tmp_path, "--minutes", "5", "--set", "actors=2", "width=8"]
    arguments += ["optimizer=sgd", "unroll_steps=1"]  # Which compile soonest.
    script = Path(__file__).parents[1] / "training/run.py"
    process = subprocess.Popen([sys.executable, script, *arguments], start_new_session=True)
    try:
        while not (tmp_path / "metrics.jsonl").exists() or not metrics(tmp_path)[-1]["updates"]:
            assert process.poll() is None
            time.sleep(0.2)
        actors = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        assert "in use" in muzero("train", *arguments)[2]
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        assert process.wait(60) == 130
    finally:
        process.kill()
    assert len(actors) == 2
    assert not any(Path("/proc", pid).exists() for pid in actors)
    saved = checkpoint(tmp_path)
    updates = saved["counters/updates"].item()
    assert updates == Engine.load(tmp_path).info.provenance["updates"] > 0

    subprocess.run([*MUZERO, "train", *arguments, f"updates={updates + 5}"], check=True)
    resumed = checkpoint(tmp_path)
    assert resumed["counters/updates"] == updates + 5
    kept = saved["replay/observation"]
    np.testing.assert_array_equal(resumed["replay/observation"][: len(kept)], kept)


@pytest.mark.parametrize("preset", ["go9", "paper-chess", "paper-shogi"])
def test_board_presets_train_export_and_search_when_made_small(preset, tmp_path):
    small = {"width": 4, "representation_blocks": 1, "dynamics_blocks": 0, "history": 2, "games": 4}
    small |= {"simulations": 2, "batch_size": 8, "piece_steps": 9, "td_steps": 3, "warmup_steps": 9}
    config = load_config(preset, updates=2, replay_bytes=10**8, eval_games=0, **small)
    assert train(config, tmp_path).updates == 2
    engine = Engine.load(tmp_path)
    assert engine.search(engine.new_game(), 8).move in engine.new_game().legal_moves()


def test_self_play_games_are_saved(tmp_path):
    config = load_config(
        "go9", game="go5", width=4, updates=9, warmup_steps=2000, eval_games=0, save_games=True
    )
    games = train(config, tmp_path).games
    assert (tmp_path / "games.sgf").read_text().count("RE[") == games > 0
