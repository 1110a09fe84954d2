"""`init`: a run that starts from a model's weights, and so must have its networks."""

from typing import Any

import msgspec
import numpy as np

from ..envs import MuZeroError
from ..inference.model_directory import read_model


def model_settings(model: str) -> dict[str, Any]:
    """The settings that the model dictates."""
    info = read_model(model).info
    if not isinstance(networks := info.provenance.get("networks"), dict):
        raise MuZeroError(f"{model} does not say how its networks are built, so it cannot be init")
    atari = msgspec.structs.asdict(info.game.atari) if info.game.atari else {}
    seen = {key: atari[key] for key in _SHAPING_ATARI if atari}
    networks = {"chance_codes": info.chance_codes, **networks}
    return {"game": info.game.name, "history": info.game.history, **seen, **networks}


def model_weights(model: str) -> dict[str, np.ndarray]:
    """By their names in a checkpoint."""
    import onnx

    return {
        tensor.name: onnx.numpy_helper.to_array(tensor)
        for data in read_model(model).graphs.values()
        for tensor in onnx.load_model_from_string(data).graph.initializer
    }


_SHAPING_ATARI = ("frame_size", "colour", "action_history", "all_actions")
