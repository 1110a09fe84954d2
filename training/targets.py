"""What the networks are taught: returns along a game, and unrolled batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..envs import Game, GameSpec, Symmetry
from .config import Config
from .trajectories import Kind, Trajectories, taught_frames


class Batch(NamedTuple):
    """K = unroll_steps. Index k is the position after k actions, or the action leaving it."""

    observation: np.ndarray  # [batch, taught_frames, *observation_shape]
    action: np.ndarray  # [batch, K, ...], as g takes it
    reward: np.ndarray  # float32 [batch, K]
    continuation: np.ndarray  # float32 [batch, K]
    policy: np.ndarray  # float32 [batch, K + 1, slots]; all 0 where nothing is `observed`
    policy_action: np.ndarray  # int32 [batch, K + 1, slots]
    territory: np.ndarray  # int8 [batch, K + 1, cells]; 0 if neutral or not known
    value: np.ndarray  # float32 [batch, K + 1]
    known: np.ndarray  # float32 [batch, K + 1]: 0 past a truncation, where nothing is taught
    valued: np.ndarray  # float32 [batch, K + 1]: 0 where a record does not tell the value
    observed: np.ndarray  # float32 [batch, K + 1]: 1 where play goes on from `observation`
    luck: np.ndarray  # float32 [batch, K], uniform in [0, 1): for drawing chance codes
    weight: np.ndarray  # float32 [batch], the importance weight


def blank_batch(game: Game, config: Config, size: int) -> Batch:
    shape, spec = (size, taught_frames(config), *game.spec.observation_shape), game.spec
    windows = Trajectories.zeros(game, size, config.unroll_steps + 1)
    windows = windows._replace(observation=np.zeros(shape, spec.observation_dtype))
    return unroll_targets(windows, np.ones(size, np.float32), spec, np.random.default_rng(0))


def value_targets(rows: Trajectories, discount: float, td_steps: int | np.ndarray) -> np.ndarray:
    """Each row's return over up to `td_steps` rewards, bootstrapped from search values.

    Time runs along the last axis. With a trace of 1 everywhere this is the n-step return. The trace
    must be 0 in each piece's last row.
    """
    onward = (rows.trace * discount * rows.continuation)[..., :-1]
    immediate = ((1 - rows.trace) * rows.search_value + rows.trace * rows.reward)[..., :-1]
    value = rows.search_value.copy()
    for step in range(np.max(td_steps)):
        np.copyto(value[..., :-1], immediate + onward * value[..., 1:], where=step < td_steps)
    return value


def unroll_targets(
    windows: Trajectories, weight: np.ndarray, spec: GameSpec, rng: np.random.Generator
) -> Batch:
    """Targets for [batch, K + 1] consecutive rows, which may run on into an unrelated game.

    From termination on, states are absorbing: under any action the reward and value are 0.
    """
    ends = windows.kind >= Kind.TERMINAL
    past_end = np.cumsum(ends, axis=1) > ends
    terminal = (windows.kind == Kind.TERMINAL) & ~past_end
    absorbing = np.logical_or.accumulate(terminal, axis=1)
    observed = ~(past_end | absorbing)
    acted = ~(past_end | ends)[:, :-1]

    policy = windows.policy.astype(np.float32)
    policy *= (observed / np.maximum(policy.sum(axis=-1), 1e-9))[..., None]
    value = np.where(observed, windows.value, 0)
    action = spec.random_actions(rng, *acted.shape)
    action[acted] = windows.action[:, :-1][acted]
    return Batch(
        observation=windows.observation,
        action=action,
        reward=windows.reward[:, :-1] * acted,
        continuation=(windows.continuation[:, :-1] * acted).astype(np.float32),
        policy=policy,
        policy_action=windows.policy_action.astype(np.int32) * observed[..., None],
        territory=windows.territory * observed[..., None],
        value=np.nan_to_num(value),
        valued=(~np.isnan(value)).astype(np.float32),
        known=(observed | absorbing).astype(np.float32),
        observed=observed.astype(np.float32),
        luck=rng.random(acted.shape, np.float32),
        weight=weight,
    )


def augment(batch: Batch, symmetries: Sequence[Symmetry], rng: np.random.Generator) -> None:
    """Gives each sample one of the symmetries, or none, at random. In place."""
    drawn = rng.integers(len(symmetries) + 1, size=len(batch.weight))
    for index, symmetry in enumerate(symmetries):
        rows = np.flatnonzero(drawn == index)
        observation = batch.observation[rows]
        flat = observation.reshape(-1, len(symmetry.observation))
        batch.observation[rows] = flat[:, symmetry.observation].reshape(observation.shape)
        batch.action[rows] = symmetry.actions[batch.action[rows]]
        batch.policy_action[rows] = symmetry.actions[batch.policy_action[rows]]
        cells = np.argsort(symmetry.actions[: batch.territory.shape[-1]])
        batch.territory[rows] = batch.territory[rows][..., cells]
