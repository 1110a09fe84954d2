"""Updates of h, g and f: one step for every tf.distribute strategy."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from ..envs import Game, MuZeroError
from ..export import Exporter
from ..inference.model_directory import SearchDefaults
from .config import Config
from .devices import accelerator, choose_precision
from .loss import loss_terms, unrolled_loss
from .networks import Networks
from .optimizer import Optimizer
from .targets import Batch, blank_batch

MAX_UPDATES_PER_CALL = 8
CALL_BYTES = 256 << 20  # Of observations. A call with more than this has no overhead to spread.


class Learner:
    """Each replica holds the weights, and applies the gradients' sum over all replicas to them."""

    def __init__(
        self,
        game: Game,
        config: Config,
        strategy: tf.distribute.Strategy,
        xla: bool | None = None,
    ) -> None:
        replicas = strategy.num_replicas_in_sync
        if config.batch_size % replicas:
            raise MuZeroError(
                f"batch_size {config.batch_size} must divide among {replicas} devices"
            )
        self._game, self._config, self._strategy = game, config, strategy
        device = accelerator(strategy)
        with strategy.scope(), tf.variable_creator_scope(_updated_in_place):
            self.networks = Networks(game, config, choose_precision(config.precision, device))
            self._weights = self.networks.variables()
            # Without an unroll g has no gradient, and must not decay either.
            self._trained = {
                name: weight
                for name, weight in self._weights.items()
                if config.unroll_steps or not name.startswith("dynamics/")
            }
            self._optimizer = Optimizer(self._trained, config, self.networks.precision)
        self._variables = {**self._weights, **self._optimizer.slots}
        self._terms = loss_terms(game, config)

        self._local_replicas = len(strategy.experimental_local_results(self._optimizer.loss_scale))
        self.local_batch = config.batch_size // replicas * self._local_replicas
        cpu_tower = device == "CPU" and config.convolutional  # Slow, and slower under XLA.
        batch_bytes = self.local_batch * blank_batch(game, config, 1).observation.nbytes
        self.updates_per_call = config.updates_per_call or (
            1 if cpu_tower else min(MAX_UPDATES_PER_CALL, max(2, CALL_BYTES // batch_bytes))
        )
        # A TPU compiles all of `strategy.run` anyway. Elsewhere XLA stops at the all-reduce.
        xla = device != "TPU" and not cpu_tower if xla is None else xla
        self._gradients = tf.function(self._local_gradients, jit_compile=xla, autograph=False)
        self._apply = tf.function(self._apply_sum, jit_compile=xla, autograph=False)
        self.steps = tf.function(self._steps, jit_compile=xla and replicas == 1, autograph=False)

    def update(
        self, batch: Batch, rates: Sequence[float], updates: int
    ) -> tuple[dict[str, float], np.ndarray]:
        """Makes one update for each learning rate, each on the next `local_batch` samples.

        `updates` came before these. Returns the mean loss terms, and the samples' value errors.
        """
        count, padded = len(rates), np.zeros(len(batch.weight) // self.local_batch, np.float32)
        padded[:count] = rates
        terms, errors = self.steps(batch, padded, np.int32(count), np.float32(updates + 1))
        losses = dict(zip(self._terms, (terms.numpy() / count).tolist(), strict=True))
        if not math.isfinite(sum(losses.values())):
            raise MuZeroError(f"the loss is not finite at update {updates + count}: {losses}")
        return losses, errors.numpy()[:count].ravel()

    def blank_arguments(self) -> tuple[Any, ...]:
        """For `steps`, in the shapes of a real call."""
        count = self.updates_per_call
        batch = blank_batch(self._game, self._config, count * self.local_batch)
        return batch, np.zeros(count, np.float32), np.int32(count), np.float32(1)

    def exporter(self) -> Exporter:
        """Exports the weights as they are at each call, through a float32 copy on the CPU."""
        config = self._config
        with tf.device("CPU:0"):
            copy = Networks(self._game, config)
        pairs = [(weight, self._weights[name]) for name, weight in copy.variables().items()]

        @tf.function(autograph=False)
        def refresh() -> None:
            for weight, trained in pairs:
                weight.assign(trained)

        search = SearchDefaults(
            config.play_simulations, config.play_root_policy, config.play_planner, config.samples
        )
        models, dynamics = copy.for_export(), (config.unroll_steps > 0, config.chance_codes)
        return Exporter(models, copy.spec, config.discount, search, refresh, *dynamics)

    def state(self) -> dict[str, np.ndarray]:
        """Weights and optimiser state."""
        return {name: variable.numpy() for name, variable in self._variables.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        for name, variable in self._variables.items():
            variable.assign(state[name])

    def initialise(self, weights: Mapping[str, np.ndarray]) -> None:
        """From a model's. The optimiser starts afresh, as does the encoder, which no model has."""
        for name, variable in self._weights.items():
            if name.startswith("encoder/"):
                continue
            if name not in weights or weights[name].shape != variable.shape:
                raise MuZeroError(f"{self._config.init} has no weight {name} of {variable.shape}")
            variable.assign(weights[name])

    def _steps(
        self, batch: Batch, rates: tf.Tensor, count: tf.Tensor, first: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Every shape is static: a short call has the same batch, and leaves its end unused."""
        strategy, local = self._strategy, self._local_replicas
        shape = (rates.shape[0], local, self.local_batch // local)
        with tf.device("CPU:0"):
            columns = [tf.reshape(column, (*shape, *column.shape[1:])) for column in batch]

        def step(index: tf.Tensor, terms: tf.Tensor, errors: tf.Tensor) -> tuple[tf.Tensor, ...]:
            with tf.device("CPU:0"):
                shares = [tf.unstack(tf.gather(column, index)) for column in columns]
            share = strategy.experimental_distribute_values_from_function(
                lambda replica: Batch(
                    *(s[replica.replica_id_in_sync_group % local] for s in shares)
                )
            )
            update = first + tf.cast(index, tf.float32)
            outputs = strategy.run(self._replica_step, (share, tf.gather(rates, index), update))
            new_terms, new_errors = map(strategy.experimental_local_results, outputs)
            row = tf.one_hot(index, shape[0])[:, None]
            return index + 1, terms + new_terms[0], errors + row * tf.concat(new_errors, 0)

        start = tf.constant(0), tf.zeros(len(self._terms)), tf.zeros((shape[0], self.local_batch))
        if shape[0] == 1:
            return step(*start)[1:]
        return tf.while_loop(lambda i, *_: i < count, step, start, parallel_iterations=1)[1:]

    def _replica_step(
        self, batch: Batch, rate: tf.Tensor, update: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        packed, errors = self._gradients(batch)
        summed = tf.distribute.get_replica_context().all_reduce("SUM", packed)
        return self._apply(summed, rate, update), errors

    def _local_gradients(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """Gradients and loss terms in one vector, for one all-reduce, and the value errors.

        Dividing by the global batch makes the replicas' sum the mean.
        """
        with tf.GradientTape() as tape:
            per_sample, errors = unrolled_loss(self.networks, batch, self._config)
            weight = batch.weight / self._config.batch_size
            terms = tf.stack([tf.reduce_sum(per_sample[name] * weight) for name in self._terms])
            loss = tf.reduce_sum(terms) * self._optimizer.loss_scale
        gradients = tape.gradient(loss, list(self._trained.values()))
        return tf.concat([*(tf.reshape(g, [-1]) for g in gradients), terms], 0), errors

    def _apply_sum(self, packed: tf.Tensor, rate: tf.Tensor, update: tf.Tensor) -> tf.Tensor:
        gradients, terms = tf.split(packed, [-1, len(self._terms)])
        self._optimizer.apply(gradients, rate, update)
        return terms


def _updated_in_place(create: Callable[..., tf.Variable], **options: Any) -> tf.Variable:
    """Without aggregation, an assignment in a replica writes that replica's copy alone."""
    return create(**{**options, "aggregation": tf.VariableAggregation.NONE})
