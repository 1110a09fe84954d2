"""Scalars as distributions over bins, for the value and reward heads."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

EPSILON = 0.001


def squash(x: tf.Tensor) -> tf.Tensor:
    """The paper's transform, sign(x) * (sqrt(|x| + 1) - 1) + 0.001 * x."""
    return x * (1 / (tf.sqrt(tf.abs(x) + 1) + 1) + EPSILON)


def unsquash(y: tf.Tensor) -> tf.Tensor:
    """Its inverse. The textbook form subtracts near-equal numbers, which float32 cannot afford."""
    b = (1 + 2 * EPSILON) / 2
    root = y / (b + tf.sqrt(b * b + EPSILON * tf.abs(y)))  # sign(x) * (sqrt(|x| + 1) - 1)
    return root * (tf.abs(root) + 2)


@dataclass(frozen=True)
class Support:
    """`bins` points from -limit to limit, evenly spaced after the transform if `squashed`."""

    bins: int
    limit: float
    squashed: bool

    @property
    def points(self) -> np.ndarray:
        top = (self.limit + 1) ** 0.5 - 1 + EPSILON * self.limit if self.squashed else self.limit
        return np.linspace(-top, top, self.bins, dtype=np.float32)

    def encode(self, x: tf.Tensor) -> tf.Tensor:
        """[...] to [..., bins]: each scalar is split between its two nearest points."""
        points = self.points
        y = tf.clip_by_value(squash(x) if self.squashed else x, points[0], points[-1])
        spacing = (points[-1] - points[0]) / (self.bins - 1)
        return tf.nn.relu(1 - tf.abs(y[..., None] - points) / spacing)

    def decode(self, logits: tf.Tensor) -> tf.Tensor:
        """[batch, bins] to [batch]."""
        y = tf.squeeze(tf.matmul(tf.nn.softmax(logits), self.points[:, None]), 1)
        return unsquash(y) if self.squashed else y


CONTINUATIONS = Support(bins=3, limit=1, squashed=False)
