"""MuZero's unrolled loss, with EfficientZero's consistency term and Stochastic MuZero's."""

import tensorflow as tf

from ..envs import Game, GameSpec
from .config import Config
from .networks import Networks
from .support import CONTINUATIONS, squash
from .targets import Batch
from .value_prefix import MEMORY_UNITS


def scale_gradient(x: tf.Tensor, scale: float) -> tf.Tensor:
    """The identity, passing back `scale` times the gradient."""

    @tf.custom_gradient
    def identity(x: tf.Tensor) -> tuple[tf.Tensor, object]:
        return tf.identity(x), lambda gradient: gradient * scale

    return identity(x)


def loss_terms(game: Game, config: Config) -> list[str]:
    """The names of what `unrolled_loss` gives."""
    optional = {
        "reward": config.unroll_steps,
        "continuation": config.unroll_steps and game.spec.irregular_turns,
        "territory": game.has_territory and config.network == "tower",
        "consistency": config.unroll_steps and config.consistency_weight,
        "afterstate": config.chance_codes,
        "chance": config.chance_codes,
    }
    return ["policy", "value", *(name for name, used in optional.items() if used)]


def unrolled_loss(
    networks: Networks, batch: Batch, config: Config
) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
    """Each weighted term of the loss, as [batch], and each first position's value error."""
    steps, size, support = config.unroll_steps, batch.weight.shape[0], networks.support
    observation = tf.cast(batch.observation, tf.float32)
    real = None  # The states that h gives for the observations after the first.
    if observation.shape[1] > 1:
        real = tf.stop_gradient(networks.representation(_step_major(observation[:, 1:])))
    states, transitions = [networks.representation(observation[:, 0])], []
    memory = tf.zeros((size, MEMORY_UNITS)) if config.value_prefix else None
    for k in range(steps):
        # Halving keeps the gradient that reaches any one step of g about the same at any depth.
        state = scale_gradient(states[-1], 0.5)
        if config.chance_codes:
            assert real is not None
            after = _chance_step(networks, state, real[k * size : (k + 1) * size], batch, k)
        else:
            after = networks.step(state, batch.action[:, k], memory)
        states.append(after["state"])
        transitions.append(after)
        memory = after.get("memory")

    def head(name: str) -> tf.Tensor:
        return tf.cast(tf.concat([after[name] for after in transitions], 0), tf.float32)

    predicted = networks.prediction(tf.concat(states, 0))
    policy_logits, value_logits, *territory_logits = (tf.cast(x, tf.float32) for x in predicted)
    reward = tf.cumsum(batch.reward, 1) if config.value_prefix else batch.reward

    # The first position counts 1, and the unrolled ones 1/K each.
    step_weight = tf.constant([1.0, *(1 / steps for _ in range(steps))])
    known = batch.known * step_weight

    def total(per_step: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.reshape(per_step, (-1, size)) * tf.transpose(weight), 0)

    def cross_entropy(logits: tf.Tensor, target: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
        return total(-tf.reduce_sum(_step_major(target) * tf.nn.log_softmax(logits), -1), weight)

    value = cross_entropy(value_logits, support.encode(batch.value), known * batch.valued)
    log_policy = _log_policy(policy_logits, networks.spec)
    searched = tf.gather(log_policy, _step_major(batch.policy_action), batch_dims=1)
    # Past the end the target is uniform, so that search spreads out there rather than going deep.
    uniform = tf.reduce_mean(log_policy, 1) * (1 - _step_major(batch.observed))
    terms = {
        "policy": total(-tf.reduce_sum(_step_major(batch.policy) * searched, 1) - uniform, known),
        "value": config.value_weight * value,
    }
    if steps:
        terms["reward"] = cross_entropy(head("reward"), support.encode(reward), known[:, 1:])
    if steps and networks.spec.irregular_turns:
        target = CONTINUATIONS.encode(batch.continuation)
        terms["continuation"] = cross_entropy(head("continuation"), target, known[:, 1:])
    for logits in territory_logits:
        owner = tf.cast(_step_major(batch.territory), tf.float32)
        surprise = tf.reduce_mean(tf.abs(owner) * tf.nn.softplus(-owner * logits), 1)
        terms["territory"] = config.territory_weight * total(surprise, known)
    if steps and config.consistency_weight:
        distance = 1 - _correlation(tf.concat(states[1:], 0), real)
        observed = batch.observed[:, 1:] / steps
        terms["consistency"] = config.consistency_weight * total(distance, observed)
    if config.chance_codes:
        logits, q_logits = (
            tf.cast(x, tf.float32) for x in networks.prediction(head("afterstate"))[:2]
        )
        q = batch.reward + config.discount * batch.continuation * batch.value[:, 1:]
        surprise = cross_entropy(q_logits, support.encode(q), (known * batch.valued)[:, 1:])
        terms["afterstate"] = config.value_weight * surprise
        # The same cross-entropy teaches f the codes' frequencies, and the encoder to use few codes.
        codes = scale_gradient(head("codes"), config.commitment_weight)
        log_chances = tf.nn.log_softmax(logits[:, networks.spec.actions :])
        terms["chance"] = total(-tf.reduce_sum(codes * log_chances, 1), known[:, 1:])
    error = tf.abs(support.decode(value_logits[:size]) - batch.value[:, 0])
    return terms, error * batch.valued[:, 0]


def _chance_step(
    networks: Networks, state: tf.Tensor, real: tf.Tensor, batch: Batch, k: int
) -> dict[str, tf.Tensor]:
    """g to the afterstate, and on by a code that the encoder draws in hindsight.

    The code is one-hot, and passes its gradient straight through to the encoder's probabilities.
    """
    assert networks.encoder
    action, count = batch.action[:, k], networks.encoder.output_shape[1]
    afterstate = networks.step(state, action, tf.zeros((state.shape[0], count)))["state"]
    real *= tf.reshape(batch.observed[:, k + 1], (-1, *[1] * (len(real.shape) - 1)))
    news = tf.stack([squash(batch.reward[:, k]), batch.continuation[:, k]], 1)
    logits = networks.encoder([tf.stop_gradient(afterstate), real, news])
    codes = tf.nn.softmax(tf.cast(logits, tf.float32))
    passed = tf.cast(tf.cumsum(codes, 1)[:, :-1] <= batch.luck[:, k, None], tf.int32)
    drawn = tf.one_hot(tf.reduce_sum(passed, 1), count) + (codes - tf.stop_gradient(codes))
    return {**networks.step(afterstate, action, drawn), "afterstate": afterstate, "codes": codes}


def _log_policy(logits: tf.Tensor, spec: GameSpec) -> tf.Tensor:
    """Each control has a categorical of its own. Any chance logits are left out."""
    if logits.shape[1] > spec.actions:
        logits = logits[:, : spec.actions]
    if not spec.controls:
        return tf.nn.log_softmax(logits)
    parts = tf.split(logits, spec.controls.levels.tolist(), 1)
    return tf.concat([tf.nn.log_softmax(part) for part in parts], 1)


def _step_major(x: tf.Tensor) -> tf.Tensor:
    """[batch, steps, ...] to [steps * batch, ...], the order of the unrolled states."""
    return tf.concat(tf.unstack(x, axis=1), 0)


def _correlation(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """Cosine similarity after centring: states in [0, 1] would all look alike without it."""
    a, b = (tf.reshape(x, (x.shape[0], -1)) for x in (a, b))
    a, b = (x - tf.reduce_mean(x, 1, keepdims=True) for x in (a, b))
    norms = tf.reduce_sum(a * a, 1) * tf.reduce_sum(b * b, 1)
    return tf.reduce_sum(a * b, 1) * tf.math.rsqrt(norms + 1e-8)
