"""Joins two ONNX graphs into one, so that they run in one call."""

import importlib.util
import runpy
from pathlib import Path

# Only onnx's message classes: importing the package would be most of an engine's start-up time.
_spec = importlib.util.find_spec("onnx")
assert _spec and _spec.origin
_ModelProto = runpy.run_path(str(Path(_spec.origin).with_name("onnx_ml_pb2.py")))["ModelProto"]


def then_predict(first: bytes, state: str, prediction: bytes) -> bytes:
    """The model `first`, with f applied to its output named `state`."""
    model, f = _ModelProto.FromString(first), _ModelProto.FromString(prediction).graph
    kept = {"": "", "state": state, **{output.name: output.name for output in f.output}}
    for initializer in f.initializer:
        initializer.name = f"f/{initializer.name}"
    for node in f.node:
        node.name = f"f/{node.name}"
        for names in (node.input, node.output):
            names[:] = [kept.get(name, f"f/{name}") for name in names]
    model.graph.initializer.extend(f.initializer)
    model.graph.node.extend(f.node)
    model.graph.output.extend(f.output)
    return model.SerializeToString()
