import functools
import importlib.util
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from processes import MUZERO, Command

from muzero.cli.main import main
from muzero.envs import make_game
from muzero.training.config import Config
from muzero.training.devices import start_tensorflow

HAS_REVERB = importlib.util.find_spec("reverb") is not None
collect_ignore = (
    [] if HAS_REVERB else ["cluster"]
)  # `make test` runs those in a second environment.


def pytest_sessionstart():
    """Devices can only be set up before TensorFlow's first use, which may be a test's import."""
    if "MUZERO_BOUNDSCHECK" not in os.environ:  # Those tests do without it.
        start_tensorflow("cpu")
        import tensorflow as tf

        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 8
        )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def muzero():
    """Runs the command in this process. Gives its exit status, stdout and stderr."""

    def run(*arguments, stdin=None):
        with CliRunner().isolation(stdin) as (out, err, _), pytest.raises(SystemExit) as stopped:
            try:
                main([str(argument) for argument in arguments])
            finally:
                sys.stdout.flush()
                printed = out.getvalue().decode(), err.getvalue().decode()
        return stopped.value.code or 0, *printed

    return run


@pytest.fixture
def start(tmp_path):
    """Each command runs in an empty folder of its own, and is killed when the test ends."""
    commands = []

    def start(*arguments, **options):
        (folder := tmp_path / f"command{len(commands)}").mkdir()
        commands.append(Command(folder.with_suffix(".log"), arguments, cwd=folder, **options))
        commands[-1].folder = folder
        return commands[-1]

    yield start
    for command in commands:
        command.kill()
        command.wait()
        print(command.args[-8:], command.output)


def train(tmp_path_factory, *arguments):
    out = tmp_path_factory.mktemp("run")
    command = [*MUZERO, "train", *arguments, "--out", out]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return out


@pytest.fixture(scope="session")
def tictactoe_run(tmp_path_factory):
    """Trained for a fixed number of updates. Tests must leave it as it is."""
    return train(tmp_path_factory, "tictactoe", "--seed", "1", "--set", "updates=1200")


@pytest.fixture(scope="session")
def cartpole_run(tmp_path_factory):
    """Barely trained, with PUCT and priorities."""
    settings = ["updates=30", "root_policy=puct", "priority_exponent=1", "warmup_steps=300"]
    settings += ["piece_steps=8", "td_steps=5", "optimizer=adam", "unroll_steps=1"]
    return train(tmp_path_factory, "CartPole-v1", "--set", *settings, "play_simulations=4")


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """Gives the directory of a small model with random weights for a board game."""
    from muzero.training.learner import Learner

    @functools.cache
    def model(name):
        config = Config(
            game=name,
            network="tower",
            width=8,
            bins=3,
            value_limit=1,
            squash_values=False,
            discount=1,
        )
        learner = Learner(make_game(name, history=2), config, start_tensorflow("cpu"))
        rng = np.random.default_rng(0)
        for weight in learner.networks.variables().values():
            weight.assign_add(rng.normal(0, 0.03, weight.shape).astype(np.float32))
        learner.exporter().write(directory := tmp_path_factory.mktemp(name) / "a model")
        return directory

    return model
