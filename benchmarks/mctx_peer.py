"""mctx, jitted, on the weights of an exported MLP. search_speed.py runs it in mctx's environment.

Reads lines of "POLICY SECONDS", and answers each with the searches a second over that time.
"""

import functools
import json
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import onnx

# The graphs are traced into JAX, so XLA compiles and fuses them as it would a native network.
OPERATORS = {
    "Abs": jnp.abs,
    "Add": jnp.add,
    "Div": jnp.divide,
    "Gather": lambda table, index: jnp.asarray(table)[index],
    "MatMul": jnp.matmul,
    "Mul": jnp.multiply,
    "ReduceMax": lambda x: x.max(axis=1, keepdims=True),
    "ReduceMin": lambda x: x.min(axis=1, keepdims=True),
    "Relu": jax.nn.relu,
    "Softmax": jax.nn.softmax,
    "Sqrt": jnp.sqrt,
    "Squeeze": lambda x, axes: x.squeeze(tuple(axes)),
    "Sub": jnp.subtract,
}


def network(path):
    graph = onnx.load(path).graph

    def call(**tensors):
        tensors.update({w.name: onnx.numpy_helper.to_array(w) for w in graph.initializer})
        for node in graph.node:
            tensors[node.output[0]] = OPERATORS[node.op_type](*(tensors[n] for n in node.input))
        return [tensors[output.name] for output in graph.output]

    return call


model, inputs, simulations = Path(sys.argv[1]), np.load(sys.argv[2]), int(sys.argv[3])
info = json.loads((model / "model.json").read_text())
discount = info["discount"] * (-1 if info["game"]["players"] == 2 else 1)
h, g, f = (network(model / f"{name}.onnx") for name in ("representation", "dynamics", "prediction"))


def recurrent(params, key, action, state):
    state, reward = g(state=state, action=action)
    logits, value = f(state=state)
    discounts = jnp.full_like(reward, discount)
    output = mctx.RecurrentFnOutput(
        reward=reward, discount=discounts, prior_logits=logits, value=value
    )
    return output, state


@functools.partial(jax.jit, static_argnums=0)
def search(policy, key, observations, illegal):
    (state,) = h(observation=observations)
    logits, value = f(state=state)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
    run = mctx.muzero_policy if policy == "puct" else mctx.gumbel_muzero_policy
    output = run(None, key, root, recurrent, simulations, invalid_actions=illegal)
    return output.action, output.action_weights, value


keys = list(jax.random.split(jax.random.PRNGKey(0), 100))
arrays = jnp.asarray(inputs["observations"]), jnp.asarray(~inputs["legal"])
for policy in ("puct", "gumbel"):
    np.testing.assert_allclose(
        search(policy, keys[0], *arrays)[2], inputs["value"], rtol=1e-3, atol=1e-3
    )
print("ready", flush=True)
for policy, seconds in map(str.split, sys.stdin):
    started, searches = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < float(seconds):
        jax.block_until_ready(search(policy, keys[searches % len(keys)], *arrays))
        searches += 1
    print(searches / elapsed, flush=True)
