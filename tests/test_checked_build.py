"""The Cython tests again, on a wheel built with index checks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
TESTS = ["test_search.py", "test_search_mctx.py", "test_games.py", "test_go.py"]
TESTS += ["test_search_variants.py", "test_2048.py"]


def test_a_bounds_checked_build_passes_the_search_and_game_tests(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    skipped = shutil.ignore_patterns(".*", "build", "runs", "*.so", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=skipped)
    install = ["pip", "install", "--no-build-isolation", "--no-deps", "--no-index", "--target"]
    environment = {**os.environ, "MUZERO_BOUNDSCHECK": "1", "CFLAGS": "-O0"}
    subprocess.run([sys.executable, "-m", *install, site, source], env=environment, check=True)
    assert b"Out of bounds on buffer" in next(site.glob("muzero/inference/tree.*.so")).read_bytes()

    script = (
        "import sys, pytest, muzero.inference.tree as tree\n"
        f"assert tree.__file__.startswith({str(site)!r}), tree.__file__\n"
        "sys.exit(pytest.main(sys.argv[1:]))"
    )
    tests = [source / "tests" / name for name in TESTS]
    environment["PYTHONPATH"] = str(site)
    subprocess.run([sys.executable, "-P", "-c", script, *tests], env=environment, check=True)
