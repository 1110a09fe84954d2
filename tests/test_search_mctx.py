"""Node for node against mctx. golden/make_mctx_trees.py makes the trees."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from table_model import TableModel

from muzero.inference.search import Exploration, Search

CASES = json.loads((Path(__file__).parent / "golden/mctx_trees.json").read_text())["cases"]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_tree_is_mctxs(case):
    tables = {name: np.array(table) for name, table in case["tables"].items()}
    model = TableModel(**tables, codes=case["codes"])
    noise = np.array(case["noise"])
    rng = SimpleNamespace(gumbel=lambda size: noise[legal], gamma=lambda alpha, size: noise)
    legal, search = ~np.isin(np.arange(model.actions), case["illegal"])[None], Search()
    plan = model.search(
        case["simulations"],
        case["root_policy"],
        legal=legal,
        search=search,
        considered=case["considered"],
        exploration=Exploration(rng) if case["noise"] else None,
    )

    ours, theirs = np.array(search.forest.structure(0)), np.array(case["nodes"])
    np.testing.assert_array_equal(ours[:, :3], theirs[:, :3])
    np.testing.assert_allclose(ours[:, 3], theirs[:, 3], atol=1e-5)
    np.testing.assert_allclose(plan.policy[0], case["policy"], atol=1e-5)
    if case["root_policy"] == "gumbel":
        assert plan.action[0] == case["action"]
    else:  # mctx samples its action from the visits.
        assert plan.value[0] == pytest.approx(case["root_value"], abs=1e-5)
