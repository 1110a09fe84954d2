"""The user's own environment or game, named as MODULE:FACTORY."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import msgspec

from .control_game import from_gymnasium
from .errors import MuZeroError, describe
from .game import Game
from .gymnasium_game import make_registered


def find_factory(name: str) -> Callable[[], Any]:
    """Imports the module, which may be in the working directory, or a file's path.

    After the colon comes a function or class, or a Gymnasium id that the module registers.
    """
    source, _, attribute = name.rpartition(":")
    path = Path(source).expanduser().resolve()
    folder, module_name = (path.parent, path.stem) if path.suffix == ".py" else (Path.cwd(), source)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        module = importlib.import_module(module_name)
    except Exception as error:  # The user's code can raise anything.
        raise MuZeroError(f"cannot import {source!r}: {describe(error)}") from error
    if path.suffix == ".py" and Path(module.__file__ or "").resolve() != path:
        raise MuZeroError(f"{source} has the name of the module {module.__file__}: rename it")
    if callable(factory := getattr(module, attribute, None)):
        return factory
    if attribute in gymnasium.registry:
        return lambda: make_registered(attribute)
    raise MuZeroError(f"{source} has no function, class or Gymnasium id {attribute!r}")


def make_user_game(name: str, factory: Callable[[], Any]) -> Game:
    try:
        return _as_game(name, factory())
    except MuZeroError:
        raise
    except Exception as error:
        raise MuZeroError(f"making {name} raised {describe(error)}") from error


def _as_game(name: str, made: Any) -> Game:
    if isinstance(made, Game):
        made.spec = msgspec.structs.replace(made.spec, name=name)
        return made
    if hasattr(made, "time_step_spec"):
        from .py_environment import FromPyEnvironment

        made = FromPyEnvironment(made)
    if not isinstance(made, gymnasium.Env):
        raise MuZeroError(
            f"{name}() gave a {type(made).__name__}, not a Gymnasium Env, a muzero Game "
            "or a TF-Agents PyEnvironment"
        )
    return from_gymnasium(name, made)
