"""Graphs that read and write their states in one pool, which never leaves the device."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .composition import then_predict
from .model_directory import StoredModel


def initial_graph(stored: StoredModel, half: bool) -> bytes:
    """h and f. Inputs: `pool`, `observation`, and int64 [rows, 1] `places` to write to."""
    graphs = stored.graphs
    model = _load(then_predict(graphs["representation"], "state", graphs["prediction"]), half)
    places = helper.make_tensor_value_info("places", TensorProto.INT64, ["batch", 1])
    return _pooled(model, stored, [], [model.graph.input[0], places], "state", ["value"])


def recurrent_graph(stored: StoredModel, half: bool) -> bytes:
    """g and f. Inputs: `pool`, `action`, and int64 [2, rows] `edges`: source and destination."""
    graphs = stored.graphs
    model = _load(then_predict(graphs["dynamics"], "next_state", graphs["prediction"]), half)
    _constants(model, source_row=0, place_row=1)
    node = helper.make_node
    reading = [
        *(node("Gather", ["edges", f"{x}_row"], [f"{x}_ids"]) for x in ("source", "place")),
        node("Gather", ["pool", "source_ids"], ["state"]),
        node("Unsqueeze", ["place_ids", "second_axis"], ["places"]),
    ]
    edges = helper.make_tensor_value_info("edges", TensorProto.INT64, [2, "batch"])
    scalars = ["value", "reward", "discount"][: 2 + stored.info.game.irregular_turns]
    return _pooled(model, stored, reading, [model.graph.input[1], edges], "next_state", scalars)


def _pooled(
    model: onnx.ModelProto,
    stored: StoredModel,
    reading: list[onnx.NodeProto],
    inputs: list[onnx.ValueInfoProto],
    state: str,
    scalars: list[str],
) -> bytes:
    """The outputs are `heads`, with the logits and then the scalars, and `new_pool`.

    Bound to the same buffer as `pool`, `new_pool` is written in place.
    """
    _constants(model, second_axis=[1])
    node, graph, columns = helper.make_node, model.graph, [f"{name}_column" for name in scalars]
    writing = [
        *(node("Unsqueeze", [name, "second_axis"], [f"{name}_column"]) for name in scalars),
        node("Concat", ["policy_logits", *columns], ["heads"], axis=1),
        node("ScatterND", ["pool", "places", state], ["new_pool"]),
    ]
    pool, new_pool = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["size", *stored.info.state_shape])
        for name in ("pool", "new_pool")
    )
    heads = helper.make_tensor_value_info("heads", TensorProto.FLOAT, ["batch", None])
    nodes = [*reading, *graph.node, *writing]
    graph.CopyFrom(
        helper.make_graph(nodes, graph.name, [pool, *inputs], [heads, new_pool], graph.initializer)
    )
    return model.SerializeToString()


def _constants(model: onnx.ModelProto, **values: int | list[int]) -> None:
    for name, value in values.items():
        model.graph.initializer.append(numpy_helper.from_array(np.array(value, np.int64), name))


def _load(data: bytes, half: bool) -> onnx.ModelProto:
    """In float16, the step from logits to a value or reward stays in float32."""
    model = onnx.ModelProto.FromString(data)
    if not half:
        return model
    from onnxruntime.transformers.float16 import convert_float_to_float16

    decoded: set[str] = set()
    decoding = []
    for node in model.graph.node:
        if node.op_type == "Softmax" or decoded.intersection(node.input):
            decoded.update(node.output)
            decoding.append(node.name)
    return convert_float_to_float16(model, keep_io_types=True, node_block_list=decoding)
