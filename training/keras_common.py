"""What the networks need of Keras, in forms that its versions 2.15 and 3 share and that export to
small graphs."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf
from keras import layers

Tensor = Any  # A symbolic Keras tensor, whose class differs between Keras versions.


class Table(layers.Layer):
    """An embedding. Keras's own exports eight more nodes, for negative indices."""

    def __init__(self, shape: tuple[int, int], initializer: Any, name: str) -> None:
        super().__init__(name=name)
        self.rows = self.add_weight(name="rows", shape=shape, initializer=initializer)

    def call(self, index: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.convert_to_tensor(self.rows), index)


@contextlib.contextmanager
def computing_in(precision: str) -> Iterator[None]:
    before = keras.mixed_precision.global_policy()
    mixed = precision if precision == "float32" else f"mixed_{precision}"
    keras.mixed_precision.set_global_policy(mixed)
    try:
        yield
    finally:
        keras.mixed_precision.set_global_policy(before)


def apply(function: Callable[..., tf.Tensor], *inputs: Tensor) -> Tensor:
    """In float32. Keras 3 cannot always infer a Lambda's output shape, so TensorFlow does."""
    specs = [
        tf.TensorSpec(x.shape, tf.float32 if tf.as_dtype(x.dtype).is_floating else x.dtype)
        for x in inputs
    ]
    shape = tf.function(function, autograph=False).get_concrete_function(*specs).output_shapes
    layer = layers.Lambda(lambda xs: function(*xs), output_shape=tuple(shape[1:]), dtype="float32")
    return layer(list(inputs))


def flatten(x: Tensor) -> Tensor:
    # Unlike Keras's Flatten, this leaves no shape arithmetic in the exported graph.
    size = math.prod(x.shape[1:])
    return x if len(x.shape) == 2 else apply(lambda x: tf.reshape(x, (-1, size)), x)


def tf_variable(weight: Any) -> tf.Variable:
    """Keras 3 wraps the variable that Keras 2 hands out directly."""
    return weight if isinstance(weight, tf.Variable) else weight.value
