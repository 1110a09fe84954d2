"""Representation h, dynamics g and prediction f, in the Keras API common to versions 2.15 and 3.

There is no batch normalisation: each residual block starts as the identity, and states are
rescaled at every step. So a network computes the same in training and in play, on any number
of replicas.
"""

import functools
import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from ..envs import Game
from ..envs.controls import Controls
from ..envs.game import ActionPlanes
from ..export import KerasModels
from .config import Config
from .keras_common import Table, Tensor, apply, computing_in, flatten, tf_variable
from .stems import residual_stem, strided_stem
from .support import CONTINUATIONS, Support
from .travel import Travel
from .value_prefix import MEMORY_UNITS, PrefixState

HEAD_PLANES = 16  # A tower's heads narrow the state to this many planes first.
PAIR_PLANES = 16  # In which a move's two ends are matched.
EVENT_UNITS = 32  # Hidden units of an MLP's reward head.
STATE_GAIN = 8  # For layers that read a state: scaling to [0, 1] leaves most of it small.
CELL_SCALE = 0.25  # Keeps a board's many cells from drowning the few pooled features.
# Layers that look things up or give logits. The others are the hidden ones.
EDGE_LAYERS = (
    *("action", "cells", "chance", "code", "continuation"),
    *("policy", "reward", "territory", "value"),
)


def scale_state(state: tf.Tensor, mixed: bool = False) -> tf.Tensor:
    """Min-max scaling to [0, 1], per sample."""
    axes = list(range(1, len(state.shape)))
    if mixed:
        shifted = state + _indexed_max(-state, axes)
        return shifted / (_indexed_max(shifted, axes) + 1e-5)
    shifted = state - tf.reduce_min(state, axes, keepdims=True)
    return shifted / (tf.reduce_max(shifted, axes, keepdims=True) + 1e-5)


def _indexed_max(x: tf.Tensor, axes: list[int]) -> tf.Tensor:
    """For 16 bits. The gradient of `reduce_max` looks for the values equal to the maximum, and is
    NaN if XLA has rounded only one of the two."""
    later = x.shape[axes[-1] + 1 :]
    flat = tf.reshape(x, (-1, math.prod(x.shape[axis] for axis in axes), *later))
    chosen = tf.one_hot(tf.argmax(flat, 1, tf.int32), flat.shape[1], axis=1)
    return tf.reshape(tf.reduce_sum(flat * chosen, 1), (-1, *[1] * len(axes), *later))


class Networks:
    """The training networks. Value, reward and continuation come out as logits over bins.

    Layers compute in `precision`. Weights and states are always float32.
    """

    def __init__(self, game: Game, config: Config, precision: str = "float32") -> None:
        self.spec, self._config, self.precision = game.spec, config, precision
        self.support = Support(config.bins, config.value_limit, config.squash_values)
        self._tower = config.network == "tower"
        self._game = game
        planes = game.action_planes() if self._tower else None
        self._travel = Travel(planes) if planes and planes.ends else None
        self._seeds = np.random.default_rng(config.seed)
        with computing_in(precision):
            self.representation = self._representation()
            self._state_shape = tuple(self.representation.output_shape[1:])
            self.dynamics = self._dynamics()
            self.prediction = self._prediction()
            self.encoder = self._encoder() if config.chance_codes else None

    def variables(self) -> dict[str, tf.Variable]:
        """By names that do not depend on the Keras version."""
        return {
            f"{model.name}/{layer.name}/{role}": tf_variable(weight)
            for model in (self.representation, self.dynamics, self.prediction, self.encoder)
            if model is not None
            for layer in model.layers
            for role, weight in zip(("kernel", "bias"), layer.trainable_weights, strict=False)
        }

    def for_export(self) -> KerasModels:
        """The same networks, sharing these weights, with scalar outputs."""
        config, h = self._config, self.representation
        prefix = (
            PrefixState(self._state_shape, config.unroll_steps) if config.value_prefix else None
        )
        state = whole = keras.Input(prefix.shape if prefix else self._state_shape)
        action = self._action_input()
        if prefix:
            h = keras.Model(h.inputs[0], apply(prefix.start, h.outputs[0]))
            state = apply(prefix.state, whole)
        if config.chance_codes:
            after = self.step(state, *self._action_or_code(action))
        else:
            after = self.step(state, action, apply(prefix.memory, whole) if prefix else None)
        next_state, reward = after["state"], apply(self.support.decode, after["reward"])
        if prefix:
            next_state = apply(prefix.advance, whole, next_state, after["memory"], reward)
            reward = apply(prefix.reward, whole, reward)
        outputs = [next_state, reward]
        if (logits := after.get("continuation")) is not None:
            outputs.append(apply(lambda x: config.discount * CONTINUATIONS.decode(x), logits))
        policy, value, *_ = self.prediction(state)
        f = keras.Model(whole, [policy, apply(self.support.decode, value)])
        return KerasModels(h, keras.Model([whole, action], outputs), f, self.variables())

    def step(self, state: Tensor, action: Tensor, extra: Tensor | None) -> dict[str, Tensor]:
        """g's next `state`, and its `reward`, `continuation` and `memory` as far as it has them.

        `extra` is the value prefix's memory, or a chance code. One that is all zeros has g take the
        action to an afterstate. One that is one-hot has it ignore the action.
        """
        return self.dynamics([state, action] if extra is None else [state, action, extra])

    def _action_input(self) -> Tensor:
        blank = self.spec.blank_actions()
        return keras.Input(blank.shape, dtype=blank.dtype.name)

    def _action_or_code(self, number: Tensor) -> tuple[Tensor, ...]:
        actions, codes = self.spec.actions, self._config.chance_codes
        one_hot = np.eye(actions + codes, codes, -actions, np.float32)
        action = np.minimum(np.arange(actions + codes, dtype=np.int32), actions - 1)
        return tuple(apply(functools.partial(tf.gather, x), number) for x in (action, one_hot))

    def _representation(self) -> keras.Model:
        x = observation = keras.Input(self.spec.observation_shape)
        config = self._config
        if config.stem == "strided":
            x = strided_stem(x, self._game, config.stem_planes, self._options)
        elif self.spec.observation_scale != 1:
            x = apply(lambda x: x * np.array(self.spec.observation_scale, np.float32), x)
        if config.stem == "residual":
            x = residual_stem(
                x, config.stem_planes, config.stem_blocks, self._options, self._blocks
            )
        x = self._linear(x if self._tower else flatten(x), "input", activation="relu")
        state = self._scaled(self._blocks(x, config.representation_blocks))
        return keras.Model(observation, state, name="representation")

    def _dynamics(self) -> keras.Model:
        state, action = keras.Input(self._state_shape), self._action_input()
        inputs = [state, action]
        # An MLP's action embedding serves as its bias.
        x = [
            self._linear(state, "input", use_bias=self._tower, gain=STATE_GAIN),
            self._embed(action),
        ]
        if self._travel:
            x.append(self._carry(self._travel, state, action))
        if self._config.chance_codes:
            inputs.append(code := keras.Input((self._config.chance_codes,)))
            x[1:] = [apply(_unless_coded, part, code) for part in x[1:]]
            outcome = self._dense(
                code, "code", math.prod(self._state_shape), use_bias=False, gain=4
            )
            x.append(apply(lambda x: tf.reshape(x, (-1, *self._state_shape)), outcome))
        x = self._blocks(layers.ReLU()(layers.Add()(x)), self._config.dynamics_blocks)
        if self._tower:
            events = self._anywhere(self._pointwise(x, "events", HEAD_PLANES, activation="relu"))
        else:
            events = self._dense(x, "events", EVENT_UNITS, activation="relu")
        # Convolutions could never learn to turn a board. With codes, g runs twice for a move.
        if self._tower and self._game.view_flip and not self._config.chance_codes:
            turned = (
                slice(None),
                *(slice(None, None, -1 if a in self._game.view_flip else 1) for a in (0, 1)),
            )
            x = apply(lambda x: x[turned], x)
        outputs = {"state": self._scaled(x)}
        if self.spec.irregular_turns:
            outputs["continuation"] = self._dense(
                events, "continuation", CONTINUATIONS.bins, gain=0
            )
        if self._config.value_prefix:
            inputs.append(keras.Input((MEMORY_UNITS,)))
            events = outputs["memory"] = self._remember(events, inputs[-1])
            events = self._dense(events, "recall", MEMORY_UNITS, activation="relu")
        outputs["reward"] = self._dense(events, "reward", self.support.bins, gain=0)
        return keras.Model(inputs, outputs, name="dynamics")

    def _remember(self, events: Tensor, memory: Tensor) -> Tensor:
        """A gated cell that can add to what it holds, as a sum needs."""
        both = layers.Concatenate()([events, memory])
        gate = self._dense(both, "keep", MEMORY_UNITS, gain=1)
        news = self._dense(both, "news", MEMORY_UNITS, gain=1)
        return apply(lambda m, g, n: m * tf.sigmoid(g + 2) + tf.tanh(n), memory, gate, news)

    def _carry(self, travel: Travel, state: Tensor, action: Tensor) -> Tensor:
        """What stood at a move's two ends, told to those and to every cell."""
        width, ends = self._config.width, apply(travel.ends, action)
        picked = apply(travel.pick, ends, state)
        moved = self._dense(picked, "moved", 2 * width, gain=STATE_GAIN, activation="relu")
        return apply(travel.put, ends, self._dense(moved, "carried", 3 * width, gain=1))

    def _embed(self, action: Tensor) -> Tensor:
        if controls := self.spec.controls:
            x = apply(lambda x: _control_features(x, controls), action)
            x = self._dense(x, "controls", self._config.head_width, activation="relu")
            x = self._dense(x, "embedding", self._config.width, gain=1)
            return apply(lambda x: x[:, None, None], x) if self._tower else x
        if self._tower:
            patterns, marks, _ = self._action_planes()
            planes = apply(lambda a: tf.gather(patterns, tf.gather(marks, a)), action)
            planes = apply(lambda x: tf.transpose(x, (0, 2, 3, 1)), planes)
            return self._linear(planes, "action", use_bias=False)
        initializer = keras.initializers.RandomNormal(stddev=0.5, seed=self._seed())
        return Table((self.spec.actions, self._config.width), initializer, name="action")(action)

    def _prediction(self) -> keras.Model:
        """Gives policy and value logits, and in Go each cell's logit for being the mover's."""
        state, game = keras.Input(self._state_shape), self._game
        x, gain, on_board, territory = state, STATE_GAIN, 0, []
        if self._tower:
            planes = self._pointwise(state, "planes", HEAD_PLANES, gain=gain, activation="relu")
            parts = [apply(lambda x: x * CELL_SCALE, flatten(planes)), self._anywhere(planes)]
            if self._travel:  # A piece that travels is worth having anywhere.
                counted = self._pointwise(
                    state, "material", 2 * HEAD_PLANES, gain=gain, activation="relu"
                )
                parts.append(apply(_totals, counted))
            if game.has_territory:
                territory = [flatten(self._pointwise(planes, "territory", 1, gain=0))]
                parts.append(apply(_lead, territory[0]))
            x, gain = layers.Concatenate()(parts), 2
            on_board = math.prod(self._state_shape[:2]) * game.policy_planes
        x = self._dense(x, "features", self._config.head_width, gain=gain, activation="relu")
        logits = [self._moves_by_cell(state)] if on_board else []
        if on_board < self.spec.actions:
            logits.append(self._dense(x, "policy", self.spec.actions - on_board, gain=0))
        policy = layers.Concatenate()(logits) if len(logits) > 1 else logits[0]
        if self._tower and not on_board and game.action_planes().patterns.shape[1:] != (1, 1):
            policy = layers.Add()([policy, self._cell_votes(planes)])
        if codes := self._config.chance_codes:
            policy = layers.Concatenate()([policy, self._dense(x, "chance", codes, gain=0)])
        value = self._dense(x, "value", self.support.bins, gain=0)
        return keras.Model(state, [policy, value, *territory], name="prediction")

    def _encoder(self) -> keras.Model:
        """For training only: the logits of the code that took an afterstate to the real next state,
        with this reward and continuation."""
        before, after, news = *(keras.Input(self._state_shape) for _ in "12"), keras.Input((2,))
        x = layers.Concatenate()([before, after])
        x = self._linear(x, "change", gain=STATE_GAIN, activation="relu")
        if self._tower:
            x = flatten(self._pointwise(x, "planes", HEAD_PLANES, activation="relu"))
        told = self._dense(news, "news", EVENT_UNITS, activation="tanh", gain=1)
        x = self._dense(layers.Concatenate()([x, told]), "code", self._config.chance_codes, gain=1)
        return keras.Model([before, after, news], x, name="encoder")

    def _moves_by_cell(self, state: Tensor) -> Tensor:
        """A convolutional policy: at each cell, a logit for each kind of move."""
        x = self._pointwise(state, "moves", self._config.width, gain=STATE_GAIN, activation="relu")
        logits = flatten(self._pointwise(x, "cells", self._game.policy_planes, gain=0))
        if not self._travel:
            return logits
        origins = self._pointwise(x, "origins", PAIR_PLANES, gain=1)
        targets = self._pointwise(x, "targets", PAIR_PLANES, gain=0)
        return layers.Add()([logits, apply(self._travel.match, origins, targets)])

    def _cell_votes(self, planes: Tensor) -> Tensor:
        """Logits shared across the board: each action sums the cells that its first plane marks."""
        patterns, marks, _ = self._action_planes()
        marked = patterns[marks[:, 0]].reshape(len(marks), -1).T.copy()
        votes = self._pointwise(planes, "cells", 1, gain=0)
        return apply(lambda x: tf.matmul(x, marked), flatten(votes))

    def _action_planes(self) -> ActionPlanes:
        planes = self._game.action_planes()
        shape = (len(planes.patterns), *self._state_shape[:2])
        return planes._replace(patterns=np.broadcast_to(planes.patterns, shape))

    def _scaled(self, state: Tensor) -> Tensor:
        return apply(lambda x: scale_state(x, self.precision != "float32"), state)

    def _anywhere(self, planes: Tensor) -> Tensor:
        """Each plane's maximum: a line or a threat counts wherever on the board it is."""
        if self.precision != "float32":
            return apply(lambda x: _indexed_max(x, [1, 2])[:, 0, 0], planes)
        return apply(lambda x: tf.reduce_max(x, (1, 2)), planes)

    def _blocks(self, x: Tensor, blocks: int, prefix: str = "") -> Tensor:
        for name in (f"{prefix}block{block}" for block in range(blocks)):
            inner = self._linear(x, f"{name}_in", x.shape[-1], activation="relu")
            x = layers.Add()([x, self._linear(inner, f"{name}_out", x.shape[-1], gain=0)])
            x = layers.ReLU()(x)
        return x

    def _pointwise(self, x: Tensor, name: str, planes: int, **options: Any) -> Tensor:
        return layers.Conv2D(planes, 1, name=name, **self._options(**options))(x)

    def _linear(self, x: Tensor, name: str, width: int = 0, **options: Any) -> Tensor:
        """A layer of the trunk: dense, or a 3x3 convolution."""
        width = width or self._config.width
        if len(x.shape) == 2:
            return self._dense(x, name, width, **options)
        return layers.Conv2D(width, 3, padding="same", name=name, **self._options(**options))(x)

    def _dense(self, x: Tensor, name: str, units: int, **options: Any) -> Tensor:
        return layers.Dense(units, name=name, **self._options(**options))(x)

    def _options(self, gain: float = 2, **options: Any) -> dict[str, Any]:
        """`gain` scales the initial variance: 2 is He's rule, and 0 starts the layer at zero."""
        initializer = (
            keras.initializers.VarianceScaling(gain, seed=self._seed()) if gain else "zeros"
        )
        return {"kernel_initializer": initializer, **options}

    def _seed(self) -> int:
        return int(self._seeds.integers(1, 2**30))


def _control_features(action: tf.Tensor, controls: Controls) -> tf.Tensor:
    """Continuous controls from -1 to 1, and others one-hot."""
    (low, high), levels = controls.bounds, controls.levels
    scale = 1 / np.where(high > low, high - low, 1)
    share = (tf.reshape(action, (-1, len(low))) - low.astype(np.float32)) * scale.astype(np.float32)
    if controls.continuous:
        return 2 * share - 1
    owner = np.repeat(np.arange(len(low)), levels)
    level = (np.arange(len(owner)) - controls.starts[owner]).astype(np.float32)
    point = tf.gather(share * (levels - 1).astype(np.float32), owner, axis=1)
    return tf.nn.relu(1 - tf.abs(point - level))


def _unless_coded(x: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
    coded = tf.stop_gradient(tf.reduce_sum(code, 1))
    return x * tf.reshape(1 - coded, (-1, *[1] * (len(x.shape) - 1)))


def _lead(territory: tf.Tensor) -> tf.Tensor:
    """The lead that these logits predict, in rows of the board, for the value head to read."""
    return tf.reduce_sum(tf.tanh(territory / 2), 1, keepdims=True) / territory.shape[1] ** 0.5


def _totals(planes: tf.Tensor) -> tf.Tensor:
    """Each plane's sum, less the mean of those, which would otherwise swamp them."""
    sums = tf.reduce_sum(planes, (1, 2)) / planes.shape[1]
    return sums - tf.reduce_mean(sums, 1, keepdims=True)
