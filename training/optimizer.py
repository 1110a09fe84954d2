"""Update rules, with state held under names.

Keras names and orders its optimisers' state differently in each version, and checkpoints must
open in all of them.
"""

import math
from collections.abc import Mapping

import tensorflow as tf

from .config import Config
from .networks import EDGE_LAYERS

MOMENTUM = 0.9
SQUARE_DECAY = 0.99
MAX_GRADIENT_NORM = 5.0
WARMUP_UPDATES = 100
FINAL_RATE = 0.02  # Of the peak.


def learning_rate(config: Config, updates: int, progress: float) -> float:
    """A short warm-up, then a straight line down as `progress` goes from 0 to 1."""
    warmup = min(1.0, (updates + 1) / WARMUP_UPDATES)
    return config.learning_rate * warmup * (1 - (1 - FINAL_RATE) * min(progress, 1.0))


class Optimizer:
    """SGD with momentum, Adam, or Muon for the hidden kernels with Adam for the rest."""

    def __init__(self, weights: Mapping[str, tf.Variable], config: Config) -> None:
        self._weights, self._decay = weights, config.weight_decay
        self._rules = {name: _rule(name, config) for name in weights}
        self.slots = {
            f"{name}/{slot}": tf.Variable(tf.zeros(weight.shape), trainable=False)
            for name, weight in weights.items()
            for slot in (("momentum", "square") if self._rules[name] == "adam" else ("momentum",))
        }

    def apply(self, gradients: Mapping[str, tf.Tensor], rate: tf.Tensor, update: tf.Tensor) -> None:
        """Call it across replicas, with gradients summed over them. `update` counts from 1."""
        norm = tf.linalg.global_norm(list(gradients.values()))
        clip = MAX_GRADIENT_NORM / tf.maximum(norm, MAX_GRADIENT_NORM)
        for name, weight in self._weights.items():
            direction = self._direction(name, gradients[name] * clip, update)
            weight.assign_sub(rate * (direction + self._decay * weight))

    def _direction(self, name: str, gradient: tf.Tensor, update: tf.Tensor) -> tf.Tensor:
        rule, slot = self._rules[name], self.slots[f"{name}/momentum"]
        momentum = MOMENTUM * slot + gradient
        slot.assign(momentum)
        if rule == "sgd":
            return momentum
        if rule == "muon":
            return _orthogonalise(gradient + MOMENTUM * momentum)
        slot = self.slots[f"{name}/square"]
        square = SQUARE_DECAY * slot + (1 - SQUARE_DECAY) * gradient**2
        slot.assign(square)
        mean = momentum * ((1 - MOMENTUM) / (1 - MOMENTUM**update))
        return mean / (tf.sqrt(square / (1 - SQUARE_DECAY**update)) + 1e-8)


def _rule(name: str, config: Config) -> str:
    _, layer, role = name.split("/")
    hidden = role == "kernel" and layer not in EDGE_LAYERS
    return "adam" if config.optimizer == "muon" and not hidden else config.optimizer


def _orthogonalise(kernel: tf.Tensor) -> tf.Tensor:
    """Brings all singular values near 1 by Newton-Schulz steps, then scales to Adam's step size."""
    x = tf.reshape(kernel, (-1, kernel.shape[-1]))
    tall = x.shape[0] > x.shape[1]
    x = tf.transpose(x) if tall else x
    x /= tf.norm(x) + 1e-12
    for _ in range(4):
        gram = tf.matmul(x, x, transpose_b=True)
        x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram @ gram) @ x
    x *= 0.2 * math.sqrt(x.shape[1])
    return tf.reshape(tf.transpose(x) if tall else x, kernel.shape)
