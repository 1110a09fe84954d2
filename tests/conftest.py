import subprocess
import sys

import pytest
from click.testing import CliRunner

from muzero.cli.main import main
from muzero.training.devices import start_tensorflow

MUZERO = [sys.executable, "-c", "from muzero.cli.main import main; main()"]


def pytest_collectstart(collector):
    """Devices can only be set up before TensorFlow's first use, which may be a test's import."""
    if collector.path.name in ("test_export.py", "test_learner.py", "test_training.py"):
        start_tensorflow("cpu")
        import tensorflow as tf

        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )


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
    return train(tmp_path_factory, "CartPole-v1", "--set", *settings, "play_simulations=4")
