"""`init`: a run that starts from a model's weights, and so must have its networks."""

from typing import Any

import numpy as np

from ..envs import GameSpec, MuZeroError
from ..inference.model_directory import read_model


def model_settings(model: str) -> dict[str, Any]:
    """The settings that the model dictates."""
    info = read_model(model).info
    if not isinstance(networks := info.provenance.get("networks"), dict):
        raise MuZeroError(f"{model} does not say how its networks are built, so it cannot be init")
    return {**game_settings(info.game), "chance_codes": info.chance_codes, **networks}


def game_settings(spec: GameSpec) -> dict[str, Any]:
    """Those that shape what a model sees and does."""
    seen = {key: getattr(spec.atari, key) for key in _SHAPING_ATARI if spec.atari}
    return {"game": spec.name, "history": spec.history, **seen}


def model_weights(model: str) -> dict[str, np.ndarray]:
    """By their names in a checkpoint."""
    import onnx

    return {
        tensor.name: onnx.numpy_helper.to_array(tensor)
        for data in read_model(model).graphs.values()
        for tensor in onnx.load_model_from_string(data).graph.initializer
    }


_SHAPING_ATARI = ("frame_size", "colour", "action_history", "all_actions")
