"""Writes mctx_trees.json: searches by mctx on small random models, for test_search_mctx.py.

python -m venv .venv-peers && .venv-peers/bin/pip install mctx
.venv-peers/bin/python tests/golden/make_mctx_trees.py
"""

import functools
import json
from importlib.metadata import version
from pathlib import Path

import jax
import jax.numpy as jnp
import mctx
import numpy as np

STATES = 10
ALPHA = 0.3

# name: (root policy, actions, illegal root actions, simulations, discounts, considered[, codes])
CASES = {
    "puct-one-player": ("puct", 3, [], 40, [0.97], 0),
    "puct-two-players": ("puct", 6, [], 48, [-1.0], 0),
    "puct-masked-extra-turns": ("puct", 6, [0, 4], 48, [-1.0, -1.0, 1.0], 0),
    "puct-more-actions-than-simulations": ("puct", 24, [], 12, [0.9], 0),
    "gumbel-one-player": ("gumbel", 2, [], 30, [0.97], 16),
    "gumbel-two-players": ("gumbel", 7, [], 50, [-1.0], 16),
    "gumbel-masked-extra-turns": ("gumbel", 7, [1, 2], 33, [-1.0, -1.0, 1.0], 16),
    "gumbel-top-four": ("gumbel", 9, [], 32, [0.9], 4),
    "gumbel-more-actions-than-simulations": ("gumbel", 24, [3], 12, [-1.0], 3),
    "gumbel-one-legal-move": ("gumbel", 3, [0, 2], 12, [-1.0], 16),
    "stochastic-more-codes": ("puct", 3, [], 60, [0.97], 0, 5),
    "stochastic-more-actions": ("puct", 6, [], 60, [-1.0], 0, 2),
}


def random_tables(rng, actions, discounts):
    shape = (STATES, actions)
    return {
        "next_state": rng.integers(STATES, size=shape),
        "reward": rng.normal(0, 0.3, shape).round(3),
        "discount": rng.choice(discounts, shape),
        "logits": rng.normal(0, 1, shape).round(4),
        "value": rng.normal(0, 0.5, STATES).round(3),
    }


def tree_wide_normalisation():
    """The paper's Q normalisation, which mctx lacks, from its own qtransform_by_min_max."""
    bounds = {}

    def qtransform(tree, node):
        return mctx.qtransform_by_min_max(tree, node, **bounds)

    def loop(first, last, simulate, state):
        @jax.jit
        def step(simulation, state, low, high):
            bounds.update(min_value=low, max_value=high)
            return simulate(simulation, state)

        low, high = np.inf, -np.inf
        for simulation in range(first, last):
            state = step(simulation, state, *((low, high) if low < high else (0.0, np.inf)))
            tree = state[1]
            q = tree.children_rewards + tree.children_discounts * tree.children_values
            seen = np.asarray(q)[np.asarray(tree.children_visits) > 0]
            low, high = min(low, float(seen.min())), max(high, float(seen.max()))
        return state

    return {"qtransform": qtransform, "loop_fn": loop}


def search(seed, policy, actions, illegal, simulations, discounts, considered, codes=0):
    tables = random_tables(np.random.default_rng(seed), actions + codes, discounts)
    t = {name: jnp.asarray(table) for name, table in tables.items()}

    def recurrent(params, key, action, state):
        after = t["next_state"][state, action]
        output = mctx.RecurrentFnOutput(
            reward=t["reward"][state, action],
            discount=t["discount"][state, action],
            prior_logits=t["logits"][after],
            value=t["value"][after],
        )
        return output, after

    def decision(params, key, action, state):
        after = t["next_state"][state, action]
        return mctx.DecisionRecurrentFnOutput(
            chance_logits=t["logits"][after, actions:], afterstate_value=t["value"][after]
        ), after

    def chance(params, key, code, afterstate):
        output, after = recurrent(params, key, actions + code, afterstate)
        return mctx.ChanceRecurrentFnOutput(
            action_logits=output.prior_logits[:, :actions],
            value=output.value,
            reward=output.reward,
            discount=output.discount,
        ), after

    key = jax.random.PRNGKey(seed)
    root = mctx.RootFnOutput(
        prior_logits=t["logits"][:1, :actions],
        value=t["value"][:1],
        embedding=jnp.zeros(1, jnp.int32),
    )
    if policy == "gumbel":
        run = functools.partial(mctx.gumbel_muzero_policy, max_num_considered_actions=considered)
        noise = jax.random.gumbel(jax.random.split(key)[1], (1, actions))
    else:
        # mctx spreads its noise over illegal actions too, so masked searches go without.
        run = functools.partial(
            mctx.stochastic_muzero_policy if codes else mctx.muzero_policy,
            dirichlet_alpha=ALPHA,
            dirichlet_fraction=0.0 if illegal else 0.25,
            **tree_wide_normalisation(),
        )
        alphas = jnp.full(actions, ALPHA)
        noise = None if illegal else jax.random.dirichlet(jax.random.split(key, 3)[1], alphas, (1,))
    invalid = jnp.asarray(np.isin(np.arange(actions), illegal)[None], jnp.float32)
    model = (decision, chance) if codes else (recurrent,)
    output = run(None, key, root, *model, simulations, invalid_actions=None if codes else invalid)
    tree = output.search_tree
    columns = (tree.parents, tree.action_from_parent, tree.node_visits, tree.node_values)
    return {
        "root_policy": policy,
        "simulations": simulations,
        "considered": considered,
        "codes": codes,
        "illegal": illegal,
        "noise": None if noise is None else noise.tolist(),
        "tables": {name: table.tolist() for name, table in tables.items()},
        "nodes": [
            [parent, action, visits, round(value, 6)]
            for parent, action, visits, value in zip(
                *(c[0, 1:].tolist() for c in columns), strict=True
            )
        ],
        "root_value": tree.node_values[0, 0].item(),
        "policy": output.action_weights[0].tolist(),
        "action": output.action[0].item(),
    }


if __name__ == "__main__":
    lines = [
        f"{json.dumps(name)}: {json.dumps(search(seed, *case), separators=(',', ':'))}"
        for seed, (name, case) in enumerate(CASES.items())
    ]
    cases = ",\n".join(lines)
    text = f'{{"mctx": "{version("mctx")}", "cases": {{\n{cases}\n}}}}\n'
    Path(__file__).with_name("mctx_trees.json").write_text(text)
