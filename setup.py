"""Builds the Cython modules. MUZERO_BOUNDSCHECK=1 builds them with index checks."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

checked = os.environ.get("MUZERO_BOUNDSCHECK") == "1"
sources = sorted([*Path("envs").glob("*.pyx"), *Path("inference").glob("*.pyx")])

setup(
    ext_modules=cythonize(
        [Extension(f"muzero.{path.parent}.{path.stem}", [path.as_posix()]) for path in sources],
        build_dir="build/checked" if checked else "build/cython",
        include_path=["envs", "inference"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": checked,
            "initializedcheck": checked,
            "wraparound": False,
            "cdivision": True,
        },
    )
)
