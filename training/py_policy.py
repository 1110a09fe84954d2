"""The engine as a TF-Agents policy, for its drivers and metrics."""

from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces
from tf_agents.policies.py_policy import PyPolicy
from tf_agents.trajectories import PolicyStep, TimeStep

from ..envs import MuZeroError
from ..envs.control_game import controls_of
from ..envs.observations import Encoder, mask_in
from ..envs.py_environment import to_action_space, to_space
from ..inference import Engine


class EnginePolicy(PyPolicy):
    """Searches from each time step, single or batched, and takes the best action.

    >>> policy = EnginePolicy(Engine.load(run), env.time_step_spec(), env.action_spec())
    """

    def __init__(
        self,
        engine: Engine,
        time_step_spec: TimeStep,
        action_spec: Any,
        simulations: int | None = None,
    ) -> None:
        super().__init__(time_step_spec, action_spec)
        game, actions = engine.info.game, to_action_space(action_spec)
        self._encoder = Encoder(to_space(time_step_spec.observation), game.name)
        if isinstance(actions, spaces.Discrete):
            fits, self._first = actions.n == game.actions and not game.controls, int(actions.start)
        else:
            fits, self._first = controls_of(actions, game.name) == game.controls, 0
        if not fits:
            raise MuZeroError(
                f"the model has {game.controls or game.actions} actions, not {actions}"
            )
        self._engine, self._simulations = engine, simulations

    def _action(self, time_step: TimeStep, policy_state: Any, seed: Any = None) -> PolicyStep:
        shape = np.shape(time_step.step_type)
        rows = [
            tf.nest.map_structure(lambda x, at=at: np.asarray(x)[at], time_step.observation)
            for at in np.ndindex(shape)
        ]
        observations = np.array([self._encoder.encode(row) for row in rows])
        masks = None if mask_in(rows[0]) is None else [mask_in(row) for row in rows]
        plan = self._engine.plan(observations, masks, self._simulations)
        action = (self._first + plan.action).astype(self.action_spec.dtype)
        return PolicyStep(action.reshape((*shape, *action.shape[1:])), policy_state)
