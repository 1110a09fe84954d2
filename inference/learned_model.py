"""h, g and f on onnxruntime, on the CPU."""

import math

import numpy as np
import onnxruntime

from ..envs.errors import MuZeroError
from .composition import then_predict
from .devices import open_session
from .model import Root, Transition
from .model_directory import StoredModel

_BOUND_BATCH_SIZES = 8  # Kept at once. A front end may ask for any number of different sizes.


class LearnedModel:
    """Two sessions, h then f and g then f, so that a simulation step is one call."""

    # A node gains at most one child a simulation, so small searches are exact. In large ones
    # later actions could be reached only under a near-flat prior.
    max_edges = 64
    node_bytes = 0

    def __init__(self, stored: StoredModel, threads: int = 1) -> None:
        self.info, self.win = stored.info, stored.info.game.max_return
        self.codes, self._actions = stored.info.chance_codes, stored.info.game.actions
        h, g, f = (stored.graphs[name] for name in ("representation", "dynamics", "prediction"))
        self._initial = open_session(then_predict(h, "state", f), threads)
        self._recurrent = open_session(then_predict(g, "next_state", f), threads)
        self._check_shapes()
        self.state_size = math.prod(self.info.state_shape)
        self._transitions: dict[int, Transition] = {}

    def reserve(self, places: int, leaves: int = 0) -> None:
        """The tree itself holds this model's states."""

    def root(self, observations: np.ndarray) -> Root:
        """Takes float32 [rows, *observation_shape]."""
        outputs = ["state", "policy_logits", "value"]
        state, logits, value = self._initial.run(outputs, {"observation": observations})
        return Root(state.reshape(len(state), -1), logits[:, : self._actions], value)

    def evaluate(self, observations: np.ndarray) -> list[np.ndarray]:
        """Logits and values, without the state."""
        logits, value = self._initial.run(["policy_logits", "value"], {"observation": observations})
        return [logits[:, : self._actions], value]

    def transition(self, rows: int) -> Transition:
        if rows not in self._transitions:
            if len(self._transitions) == _BOUND_BATCH_SIZES:
                del self._transitions[next(iter(self._transitions))]
            self._transitions[rows] = self._allocate(rows)
        return self._transitions[rows]

    def _allocate(self, rows: int) -> Transition:
        info, session = self.info, self._recurrent
        bindings: dict[int, onnxruntime.IOBinding] = {}

        def run(count: int) -> None:
            if count not in bindings:
                bindings[count] = binding = session.io_binding()
                for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
                    for name, array in arrays.items():
                        bind(name, "cpu", 0, array.dtype, array[:count].shape, array.ctypes.data)
            session.run_with_iobinding(bindings[count])

        action = info.game.blank_actions(rows)
        buffers = Transition.allocate(action, self.state_size, self._actions + self.codes, run)
        inputs = {"state": buffers.state.reshape(rows, *info.state_shape), "action": buffers.action}
        outputs = {
            "next_state": buffers.next_state.reshape(rows, *info.state_shape),
            "reward": buffers.reward,
            "policy_logits": buffers.logits,
            "value": buffers.value,
        }
        if info.game.irregular_turns:
            outputs["discount"] = buffers.discount
        else:
            buffers.discount[:] = info.discount * info.game.usual_continuation
        return buffers

    def _check_shapes(self) -> None:
        game = self.info.game
        tensors = [*self._initial.get_inputs(), *self._recurrent.get_inputs()]
        tensors += self._recurrent.get_outputs()
        found = {tensor.name: tuple(tensor.shape[1:]) for tensor in tensors}
        stated = {
            "observation": game.observation_shape,
            "next_state": self.info.state_shape,
            "policy_logits": (game.actions + self.codes,),
            "action": game.blank_actions().shape,
            "discount": () if game.irregular_turns else None,
        }
        for name, shape in stated.items():
            if found.get(name) != shape:
                raise MuZeroError(
                    f"the model is damaged: model.json gives {name} the shape {shape}, "
                    f"but the graphs have {found.get(name)}"
                )
