"""h, g and f on onnxruntime."""

import functools
import math

import numpy as np
import onnx
import onnxruntime

from ..envs.errors import MuZeroError
from .model import Root, Transition
from .model_directory import StoredModel

_BOUND_BATCH_SIZES = 8  # Kept at once. A front end may ask for any number of different sizes.


class LearnedModel:
    """Two sessions, h then f and g then f, so that a simulation step is one call."""

    def __init__(self, stored: StoredModel, threads: int = 1) -> None:
        self.info = stored.info
        h, g, f = (
            onnx.load_from_string(stored.graphs[name])
            for name in ("representation", "dynamics", "prediction")
        )
        self._initial = _open(_then(h, "state", f), threads)
        self._recurrent = _open(_then(g, "next_state", f), threads)
        self._check_shapes()
        self._transitions: dict[int, Transition] = {}

    def root(self, observations: np.ndarray) -> Root:
        """Takes float32 [rows, *observation_shape]."""
        outputs = ["state", "policy_logits", "value"]
        state, logits, value = self._initial.run(outputs, {"observation": observations})
        return Root(state.reshape(len(state), -1), logits, value)

    def transition(self, rows: int) -> Transition:
        if rows not in self._transitions:
            if len(self._transitions) == _BOUND_BATCH_SIZES:
                del self._transitions[next(iter(self._transitions))]
            self._transitions[rows] = self._bind(rows)
        return self._transitions[rows]

    def _bind(self, rows: int) -> Transition:
        info, binding = self.info, self._recurrent.io_binding()
        run = functools.partial(self._recurrent.run_with_iobinding, binding)
        buffers = Transition.allocate(rows, math.prod(info.state_shape), info.game.actions, run)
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
        for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
            for name, array in arrays.items():
                bind(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        return buffers

    def _check_shapes(self) -> None:
        game = self.info.game
        tensors = [*self._initial.get_inputs(), *self._recurrent.get_outputs()]
        found = {tensor.name: tuple(tensor.shape[1:]) for tensor in tensors}
        stated = {
            "observation": game.observation_shape,
            "next_state": self.info.state_shape,
            "policy_logits": (game.actions,),
            "discount": () if game.irregular_turns else None,
        }
        for name, shape in stated.items():
            if found.get(name) != shape:
                raise MuZeroError(
                    f"the model is damaged: model.json gives {name} the shape {shape}, "
                    f"but the graphs have {found.get(name)}"
                )


def _then(first: onnx.ModelProto, state: str, prediction: onnx.ModelProto) -> onnx.ModelProto:
    """Appends f to `first`, in place. Unlike `onnx.compose`, this copies f's weights only once."""
    kept = {"": "", "state": state, **{out.name: out.name for out in prediction.graph.output}}
    graph = first.graph
    for initializer in prediction.graph.initializer:
        graph.initializer.append(initializer)
        graph.initializer[-1].name = f"f/{initializer.name}"
    for original in prediction.graph.node:
        graph.node.append(original)
        node = graph.node[-1]
        node.name = f"f/{node.name}"
        for names in (node.input, node.output):
            names[:] = [kept.get(name, f"f/{name}") for name in names]
    graph.output.extend(prediction.graph.output)
    return first


def _open(model: onnx.ModelProto, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
    )
