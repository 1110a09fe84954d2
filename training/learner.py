"""One update of h, g and f, under any tf.distribute strategy."""

import math
from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from ..envs import Game, MuZeroError
from ..export import Exporter
from ..inference.model_directory import SearchDefaults
from .config import Config
from .loss import unrolled_loss
from .networks import Networks
from .optimizer import Optimizer
from .targets import Batch


class Learner:
    def __init__(self, game: Game, config: Config, strategy: tf.distribute.Strategy) -> None:
        replicas = strategy.num_replicas_in_sync
        if config.batch_size % replicas:
            raise MuZeroError(
                f"batch_size {config.batch_size} must divide among {replicas} devices"
            )
        self._config, self._strategy = config, strategy
        with strategy.scope():
            self.networks = Networks(game, config)
            self._weights = self.networks.variables()
            self._optimizer = Optimizer(self._weights, config)
        self._variables = {**self._weights, **self._optimizer.slots}
        # XLA speeds up everything but convolutions on a CPU. It cannot span mirrored replicas.
        suits_xla = config.network == "mlp" or bool(tf.config.list_logical_devices("GPU"))
        xla = suits_xla and replicas == 1
        self._step = tf.function(self._update, jit_compile=xla, autograph=False)

    def update(
        self, batch: Batch, rate: float, updates: int
    ) -> tuple[dict[str, float], np.ndarray]:
        """Returns the loss terms and each sample's value error. `updates` came before this one."""
        terms, errors = self._step(batch, np.float32(rate), np.float32(updates + 1))
        losses = {name: float(term.numpy()) for name, term in terms.items()}
        if not math.isfinite(sum(losses.values())):
            raise MuZeroError(f"the loss is not finite at update {updates + 1}: {losses}")
        return losses, errors.numpy()

    def exporter(self) -> Exporter:
        config = self._config
        search = SearchDefaults(
            config.play_simulations, config.play_root_policy, config.play_planner
        )
        return Exporter(self.networks.for_export(), self.networks.spec, config.discount, search)

    def state(self) -> dict[str, np.ndarray]:
        """Weights and optimiser state."""
        return {name: variable.numpy() for name, variable in self._variables.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        for name, variable in self._variables.items():
            variable.assign(state[name])

    def _update(
        self, batch: Batch, rate: tf.Tensor, update: tf.Tensor
    ) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        strategy = self._strategy
        shards = [tf.split(column, strategy.num_replicas_in_sync) for column in batch]
        local = strategy.experimental_distribute_values_from_function(
            lambda replica: Batch(*(shard[replica.replica_id_in_sync_group] for shard in shards))
        )
        *summed, errors = strategy.run(self._gradients, (local,))
        gradients, terms = tf.nest.map_structure(lambda x: strategy.reduce("SUM", x, None), summed)
        self._optimizer.apply(gradients, rate, update)
        return terms, strategy.gather(errors, axis=0)

    def _gradients(
        self, batch: Batch
    ) -> tuple[dict[str, tf.Tensor], dict[str, tf.Tensor], tf.Tensor]:
        """One replica's share. Dividing by the global batch makes the replicas' sum the mean."""
        with tf.GradientTape() as tape:
            per_sample, errors = unrolled_loss(self.networks, batch, self._config)
            weight = batch.weight / self._config.batch_size
            terms = {name: tf.reduce_sum(term * weight) for name, term in per_sample.items()}
            loss = tf.add_n(list(terms.values()))
        gradients = tape.gradient(loss, dict(self._weights))
        return {name: tf.convert_to_tensor(g) for name, g in gradients.items()}, terms, errors
