"""Writes Keras h, g and f as a model directory."""

import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import keras
import msgspec
import numpy as np
import tensorflow as tf

from ..envs import GameSpec
from ..inference.model_directory import GRAPHS, ModelInfo, SearchDefaults, StoredModel, write_model
from .graph import Graph
from .parity import check_parity


class KerasModels(NamedTuple):
    """The three networks, with value, reward and discount already decoded to [batch] scalars."""

    representation: keras.Model  # observation -> state
    dynamics: keras.Model  # [state, action] -> [next_state, reward] or [..., discount]
    prediction: keras.Model  # state -> [policy_logits, value]
    weights: Mapping[str, tf.Variable]  # The graphs keep them under these names.


class Exporter:
    """Converts once. Each `write` after that calls `refresh`, and only copies the weights."""

    def __init__(
        self,
        models: KerasModels,
        game: GameSpec,
        discount: float,
        search: SearchDefaults,
        refresh: Callable[[], object] = lambda: None,
        has_dynamics: bool = True,
        chance_codes: int = 0,
    ) -> None:
        self._refresh = refresh
        # Spatial states cross the graphs' edges channels first, as ONNX convolutions take them.
        keras_shape = tuple(models.prediction.input_shape[1:])
        spatial = len(keras_shape) == 3
        shape = (keras_shape[2], *keras_shape[:2]) if spatial else keras_shape

        def inward(state: tf.Tensor) -> tf.Tensor:
            return tf.transpose(state, (0, 2, 3, 1)) if spatial else state

        def outward(state: tf.Tensor) -> tf.Tensor:
            return tf.transpose(state, (0, 3, 1, 2)) if spatial else state

        def dynamics(state: tf.Tensor, action: tf.Tensor) -> list[tf.Tensor]:
            next_state, *scalars = models.dynamics([inward(state), action])
            return [outward(next_state), *scalars]

        self._functions: dict[str, Callable[..., list[tf.Tensor]]] = {
            "representation": lambda observation: [outward(models.representation(observation))],
            "dynamics": dynamics,
            "prediction": lambda state: list(models.prediction(inward(state))),
        }
        blank = game.blank_actions()
        specs = {
            "observation": tf.TensorSpec((None, *game.observation_shape), name="observation"),
            "state": tf.TensorSpec((None, *shape), name="state"),
            "action": tf.TensorSpec((None, *blank.shape), blank.dtype, name="action"),
        }
        self._graphs = {
            name: Graph(self._functions[name], [specs[i] for i in inputs], outputs, models.weights)
            for name, (inputs, outputs) in GRAPHS.items()
        }
        self._info = ModelInfo(
            game=game,
            state_shape=shape,
            discount=discount,
            search=search,
            has_dynamics=has_dynamics,
            chance_codes=chance_codes,
        )

    def snapshot(
        self, provenance: dict[str, Any] | None = None, check: bool = False
    ) -> StoredModel:
        """The model as it is now, in memory. With `check`, only if it computes what Keras does."""
        self._refresh()
        graphs = {name: graph.serialise() for name, graph in self._graphs.items()}
        crc32 = {name: zlib.crc32(data) for name, data in graphs.items()}
        info = msgspec.structs.replace(self._info, provenance=provenance or {}, crc32=crc32)
        stored = StoredModel(info, graphs)
        if check:
            check_parity(stored, self._run_keras)
        return stored

    def write(self, directory: Path, provenance: dict[str, Any] | None = None) -> None:
        """Writes a new model directory, checked against Keras."""
        write_model(directory, self.snapshot(provenance, check=True))

    def _run_keras(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        with tf.device("CPU:0"):  # A GPU rounds its float32 products.
            outputs = self._functions[graph](*map(tf.constant, inputs))
        return [output.numpy() for output in outputs]
