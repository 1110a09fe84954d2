"""Starts TensorFlow, and turns `--strategy` into a tf.distribute strategy."""

import importlib.util
import os
import sys
import tempfile
from typing import TYPE_CHECKING

from ..envs import MuZeroError

if TYPE_CHECKING:
    import tensorflow as tf

STRATEGIES = ("auto", "cpu", "gpu", "mirrored")


def require_training_extra() -> None:
    for module in ("tensorflow", "tf2onnx", "tensorboard", "filelock"):
        if importlib.util.find_spec(module) is None:
            raise MuZeroError(f"training needs {module}: in the checkout, pip install '.[train]'")


def start_tensorflow(strategy: str, actors: int = 0) -> "tf.distribute.Strategy":
    """Imports TensorFlow, leaving a core to each actor."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    threads = str(max(1, cores - actors))
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", threads)
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1" if threads == "1" else "2")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # TensorFlow prints its start-up notices before it reads the log level.
    with tempfile.TemporaryFile() as notices:
        stderr = os.dup(2)
        os.dup2(notices.fileno(), 2)
        try:
            import tensorflow as tf

            gpus = tf.config.list_physical_devices("GPU")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)

    tf.get_logger().setLevel("ERROR")  # tf2onnx calls deprecated functions.
    if strategy in ("gpu", "mirrored") and not gpus:
        raise MuZeroError(f"--strategy {strategy} needs a GPU, and TensorFlow finds none")
    if strategy == "cpu" and gpus:
        tf.config.set_visible_devices([], "GPU")
    if strategy == "mirrored":
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()  # One device: the first visible GPU, or else the CPU.
