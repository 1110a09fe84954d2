"""h, g and f for a GPU: states stay on the device, and every call has one of a few fixed shapes."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
from onnxruntime import OrtValue

from ..envs.errors import MuZeroError
from .devices import open_session
from .learned_model import LearnedModel
from .model import Root, Transition
from .model_directory import StoredModel
from .resident_graphs import initial_graph, recurrent_graph

MAX_POOL_BYTES = 8 << 30  # CUDA kernels index with 32 bits.
SCRATCH = 0  # The pool's place for padding. The search's own places follow it.


def bucket(rows: int) -> int:
    return 1 << (rows - 1).bit_length()


class _Call:
    """One graph at one batch size, on buffers that never move: what a CUDA graph needs."""

    _ids = itertools.count(1)

    def __init__(
        self,
        session: onnxruntime.InferenceSession,
        pool: OrtValue,
        inputs: dict[str, np.ndarray],
        heads_shape: tuple[int, int],
    ) -> None:
        device, allocate = pool.device_name().lower(), OrtValue.ortvalue_from_shape_and_type
        self.inputs, self._session = inputs, session
        self._values = {k: allocate(v.shape, v.dtype.type, device) for k, v in inputs.items()}
        self._heads = allocate(heads_shape, np.float32, device)
        self._binding = session.io_binding()
        for name, value in {"pool": pool, **self._values}.items():
            self._binding.bind_ortvalue_input(name, value)
        self._binding.bind_ortvalue_output("new_pool", pool)
        self._binding.bind_ortvalue_output("heads", self._heads)
        self._options = onnxruntime.RunOptions()
        self._options.add_run_config_entry("gpu_graph_id", str(next(self._ids)))

    def __call__(self) -> np.ndarray:
        for name, value in self._values.items():
            value.update_inplace(self.inputs[name])
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding, self._options)
        self._binding.synchronize_outputs()
        return self._heads.numpy()


class ResidentModel:
    """Does for the search what `LearnedModel` does. It runs on the CPU too, for the tests."""

    max_edges = LearnedModel.max_edges
    state_size = 1  # The tree holds only places.

    def __init__(self, stored: StoredModel, device: str, half: bool) -> None:
        self.info, self.win = stored.info, stored.info.game.max_return
        self.codes = stored.info.chance_codes
        self._logits = stored.info.game.actions + self.codes
        self.node_bytes, self._device = 4 * math.prod(stored.info.state_shape), device
        self._initial = open_session(initial_graph(stored, half), 1, device == "cuda")
        self._recurrent = open_session(recurrent_graph(stored, half), 1, device == "cuda")
        self._thread = ThreadPoolExecutor(1)  # onnxruntime keeps its CUDA graphs by thread.
        self._places = 0
        self.reserve(1)

    def reserve(self, places: int, leaves: int = 0) -> None:
        """Makes room for a search's states, and warms up every call of up to `leaves` rows."""
        if places * self.node_bytes > MAX_POOL_BYTES:
            raise MuZeroError(
                f"the search needs {places * self.node_bytes / 2**30:.1f} GiB of states on the "
                f"GPU; the limit is {MAX_POOL_BYTES >> 30} GiB"
            )
        if places > self._places:
            self._initial_calls: dict[int, _Call] = {}
            self._recurrent_calls: dict[int, _Call] = {}
            self._pool = OrtValue.ortvalue_from_shape_and_type(
                (1 + places, *self.info.state_shape), np.float32, self._device
            )
            self._places = places
        for power in range(leaves.bit_length()):
            for call in (self._initial_call(1 << power), self._recurrent_call(1 << power)):
                self._thread.submit(call).result()

    def root(self, observations: np.ndarray) -> Root:
        rows = len(observations)
        self.reserve(rows)
        logits, value = self._represent(observations, 1 + np.arange(rows))
        return Root(np.zeros((rows, 1), np.float32), logits, value)

    def evaluate(self, observations: np.ndarray) -> list[np.ndarray]:
        return self._represent(observations, SCRATCH)

    def transition(self, rows: int) -> Transition:
        info, call = self.info, self._recurrent_call(bucket(rows))
        edges, action = call.inputs["edges"], call.inputs["action"]

        def run(count: int) -> None:
            edges[:] = SCRATCH
            edges[:, :count] = 1 + step.places[:count].T
            heads = self._thread.submit(call).result()[:count]
            step.logits[:count] = heads[:, : self._logits]
            scalars = heads[:, self._logits :].T
            for column, values in zip(
                (step.value, step.reward, step.discount), scalars, strict=False
            ):
                column[:count] = values

        step = Transition.allocate(action[:rows], 1, self._logits, run)
        step.discount[:] = info.discount * info.game.usual_continuation
        return step

    def _represent(self, observations: np.ndarray, places: np.ndarray | int) -> list[np.ndarray]:
        rows = len(observations)
        call = self._initial_call(bucket(rows))
        call.inputs["observation"][:rows] = observations
        call.inputs["places"][:] = SCRATCH
        call.inputs["places"][:rows, 0] = places
        heads = self._thread.submit(call).result()[:rows]
        return [heads[:, : self.info.game.actions].copy(), heads[:, -1].copy()]

    def _initial_call(self, rows: int) -> _Call:
        if rows not in self._initial_calls:
            game = self.info.game
            inputs: dict[str, np.ndarray] = {
                "observation": np.zeros((rows, *game.observation_shape), np.float32),
                "places": np.zeros((rows, 1), np.int64),
            }
            shape = rows, self._logits + 1
            self._initial_calls[rows] = _Call(self._initial, self._pool, inputs, shape)
        return self._initial_calls[rows]

    def _recurrent_call(self, rows: int) -> _Call:
        if rows not in self._recurrent_calls:
            game = self.info.game
            inputs = {"edges": np.zeros((2, rows), np.int64), "action": game.blank_actions(rows)}
            shape = rows, self._logits + 2 + game.irregular_turns
            self._recurrent_calls[rows] = _Call(self._recurrent, self._pool, inputs, shape)
        return self._recurrent_calls[rows]
