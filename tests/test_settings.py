import re
from pathlib import Path

import pytest

from muzero.envs import MuZeroError
from muzero.training.config import Config
from muzero.training.settings import PRESETS, load_config


def test_overrides_beat_the_file_which_beats_its_preset(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('preset = "tictactoe"\nwidth = 20\nsimulations = 5\n')
    config = load_config(str(path), width="30", symmetries="false", learning_rate="1e-3")
    assert (config.game, config.simulations, config.width) == ("tictactoe", 5, 30)
    assert (config.symmetries, config.learning_rate) == (False, 0.001)


def test_numbers_may_be_typed_as_in_a_file():
    assert load_config("cartpole", replay_bytes="9_000_000", discount=".5") == load_config(
        "cartpole", replay_bytes=9_000_000, discount=0.5
    )


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "mine.TOML"
    path.write_text(PRESETS["connect4"].read_text(), "utf-8-sig", newline="\r\n")
    assert load_config(str(path)) == load_config("connect4")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_printed_preset_is_a_file_with_the_same_settings(muzero, preset, tmp_path):
    path = tmp_path / "copy.toml"
    path.write_text(muzero("presets", preset)[1])
    assert load_config(str(path)) == load_config(preset)
    assert preset in muzero("presets")[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("width = 3", "names no game"),
        ('preset = "cartpol"', "did you mean 'cartpole'"),
        ("game = CartPole-v1", "not valid UTF-8 TOML"),
        ('game = "tictactoe"\nwidth = 2.5', "bad width 2.5: expected a whole number"),
        ('game = "tictactoe"\ndiscount = nan', "bad discount nan"),
        ('game = "CartPole-v1"\nnetwork = "tower"', "needs .height, width, planes."),
        ('game = "connect4"\nreplay_bytes = 5000', "warmup_steps 2,000 needs room"),
    ],
)
def test_bad_files_are_explained(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(MuZeroError, match=message):
        load_config(str(tmp_path / "bad.toml"))


def test_settings_that_the_docs_name_exist():
    text = (Path(__file__).parents[1] / "docs/training.md").read_text("utf-8")
    named = set(re.findall(r"`([a-z]+(?:_[a-z]+)+)`", text))
    assert named
    assert named <= set(Config.__struct_fields__)
