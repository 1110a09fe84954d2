"""Checks an exported model against Keras, through the sessions that the search uses."""

from collections.abc import Callable

import numpy as np

from ..envs import MuZeroError
from ..inference.learned_model import LearnedModel
from ..inference.model_directory import StoredModel

BATCH_SIZES = (1, 7)
DEPTH = 3
TOLERANCE = 2e-3  # Of each output's largest magnitude, or of 1 if that is greater.


def check_parity(stored: StoredModel, run_keras: Callable[..., list[np.ndarray]]) -> None:
    """Raises unless every head agrees over chained steps of g.

    `run_keras(graph_name, *inputs)` gives the reference outputs.
    """
    model, game = LearnedModel(stored), stored.info.game
    rng = np.random.default_rng(0)
    for rows in BATCH_SIZES:
        observation = rng.random((rows, *game.observation_shape), np.float32)
        observation /= np.array(game.observation_scale, np.float32)
        state, logits, value = model.root(observation)
        _compare(["state"], [state], run_keras("representation", observation))
        step = model.transition(rows)
        for depth in range(DEPTH):
            # Each step starts from ONNX's own state: rounding must not build up into an alarm.
            state = state.reshape(rows, *stored.info.state_shape).copy()
            all_logits, keras_value = run_keras("prediction", state)
            reference = [all_logits[:, : logits.shape[1]], keras_value]  # A root has no codes.
            _compare(["policy", "value"], [logits, value], reference)
            step.state[:] = state.reshape(rows, -1)
            step.action[:] = game.random_actions(rng, rows)
            if model.codes and depth % 2:
                step.action[:] = game.actions + rng.integers(model.codes, size=rows)
            step.run(rows)
            _compare(
                ["next state", "reward", "discount"],
                [step.next_state, step.reward, step.discount],
                run_keras("dynamics", state, step.action),
            )
            state, logits, value = step.next_state, step.logits, step.value


def _compare(names: list[str], exported: list[np.ndarray], reference: list[np.ndarray]) -> None:
    for name, ours, theirs in zip(names, exported, reference, strict=False):
        error = np.abs(ours.ravel() - theirs.ravel()).max()
        if not error <= TOLERANCE * max(1.0, np.abs(theirs).max()):
            raise MuZeroError(f"the exported {name} differs from Keras by {error:.3g}")
