"""The models that come with the package."""

import json

import pytest

from muzero.inference import Engine
from muzero.inference.model_directory import SHIPPED, shipped_models
from muzero.inference.protocols.uci import UciSession
from muzero.training.settings import load_config


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("name", shipped_models())
def test_each_is_small_has_a_card_plays_and_can_be_trained_on(name):
    assert size(SHIPPED / name) <= 6e6
    assert (SHIPPED / name / "README.md").read_text("utf-8").startswith(f"# {name}\n")
    engine = Engine.load(name)
    game = engine.new_game()
    assert engine.search(game, 4).move in game.legal_moves()
    assert load_config(init=name).game == game.spec.name


def test_together_they_are_small():
    assert size(SHIPPED) <= 25e6


def test_cartpole_balances(muzero):
    report = muzero("eval", "cartpole", "--episodes", 4, "--seed", 0, "--json")[1]
    assert json.loads(report)["mean_return"] > 450


def test_a_folder_of_that_name_comes_first_only_if_it_is_a_model(
    tictactoe_run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pong").mkdir()
    (tmp_path / "cartpole").symlink_to(tictactoe_run)
    names = [Engine.load(name).info.game.name for name in ("pong", "cartpole")]
    assert names == ["Pong", "tictactoe"]


def test_uci_plays_with_no_setting_wherever_it_is_started(tictactoe_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chess").symlink_to(tictactoe_run)
    engine = UciSession(print).engine()
    hanging_queen = "rnb1kbnr/pppp1ppp/8/4p3/4P2q/5N2/PPPP1PPP/RNBQKB1R w KQkq - 2 3"
    assert engine.search(engine.new_game(hanging_queen)).move == "f3h4"


def test_connect4_beats_uct(muzero):
    report = muzero("match", "connect4:100", "uct:300", "--games", 10, "--seed", 0, "--json")[1]
    assert json.loads(report)["score"] >= 0.9
