"""From a preset, a TOML file or a game's name, and `--set` overrides, to a valid `Config`."""

import contextlib
import functools
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from ..envs import Game, MuZeroError
from ..envs.atari_games import SCORES, atari_name
from ..envs.catalog import BUILT_IN, allow_code
from ..envs.errors import unknown
from ..envs.game import AtariOptions
from ..envs.records import recordable
from ..inference.planners import check_has_rules
from .config import Config
from .game_defaults import defaults_for
from .initial_model import model_settings
from .recorder import recorded_rows
from .recordings import recorded_game
from .replay import replay_capacity
from .trajectories import Window

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}
DEFAULT_PRESET = "connect4"


def load_config(source: str | None = None, **overrides: Any) -> Config:
    """Overrides may be text, as typed after `--set`.

    With no source, `data` or `init` chooses its game's preset. Both beat a preset's settings.
    """
    preset, own = _read_source(source or DEFAULT_PRESET)
    chosen = {**own, **overrides}
    if (dictated := _dictated(chosen)) and not source:
        preset = _preset_for(dictated["game"])
    named = chosen.get("game", preset.get("game"))  # By the user, who alone may name code.
    settings = {**preset, **dictated, **chosen, **({"game": named} if named else {})}
    if str(settings.get("unroll_steps")) == "0":
        settings = {**settings, "planner": "rules", "play_planner": "rules", **chosen}
    for key in settings:
        if key not in Config.__struct_fields__:
            raise unknown("setting", key, Config.__struct_fields__)
    if "game" not in settings:
        raise MuZeroError(f'{source} names no game: add game = "..." or preset = "..."')
    config = _convert(settings)
    if named:
        allow_code(config.game)
    game = config.new_game()
    config = _convert({**defaults_for(game), **settings, "game": game.spec.name})
    for key, value in dictated.items():
        if getattr(config, key) != value:
            raise MuZeroError(
                f"{' and '.join(filter(None, [config.data, config.init]))}: "
                f"{key} is {value!r} there, not {getattr(config, key)!r}"
            )
    _check_against_game(config, game)
    return config


def _preset_for(game: str) -> dict[str, Any]:
    """The laptop preset's settings, if the game has one, less the game itself."""
    laptop = (preset_settings(name) for name in PRESETS if "-" not in name)
    general = preset_settings("atari") if atari_name(game) else {}
    preset = next((settings for settings in laptop if settings["game"] == game), general)
    return {key: value for key, value in preset.items() if key != "game"}


def _dictated(chosen: Mapping[str, Any]) -> dict[str, Any]:
    data, init = (str(chosen.get(key, "")) for key in ("data", "init"))
    by_data, by_model = recorded_game(data) if data else {}, model_settings(init) if init else {}
    for key in by_data.keys() & by_model.keys():
        if by_data[key] != by_model[key]:
            raise MuZeroError(
                f"{key} is {by_data[key]!r} in {data}, but {by_model[key]!r} in {init}"
            )
    return {**by_data, **by_model}


def _convert(settings: Mapping[str, Any]) -> Config:
    try:
        typed = {key: _typed(key, value) for key, value in settings.items()}
        return msgspec.convert(typed, Config, strict=False)
    except msgspec.ValidationError as error:
        raise _explain(error, settings) from error


def parse_overrides(assignments: Iterable[str]) -> dict[str, str]:
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise MuZeroError(f"--set takes key=value, not {assignment!r}")
        overrides[key.strip()] = value.strip()
    return overrides


def _typed(key: str, value: Any) -> Any:
    """Reads a number as people type it: 1_000, .5, 1e6. Anything else is left to be validated."""
    if isinstance(value, str) and _schemas()[key].get("type") in ("integer", "number"):
        with contextlib.suppress(ValueError):
            return float(value)
    return value


def _read_source(source: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """What a preset says, and what the user's own file says."""
    if source.lower().endswith(".toml"):
        return _read_file(Path(source).expanduser())
    if source in PRESETS:
        return preset_settings(source), {}
    if title := atari_name(source):
        return {**preset_settings("atari"), "game": title}, {}
    if ":" not in source and source not in BUILT_IN:
        from ..envs.gymnasium_game import registered_ids

        if source not in (ids := registered_ids()):
            raise unknown("preset or game", source, [*PRESETS, *BUILT_IN, *SCORES, *ids])
    return {"game": source}, {}


def preset_settings(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    base, own = _read_file(PRESETS[name])
    return {**base, **own}


def _read_file(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise MuZeroError(f"cannot read {path}: {error.strerror}") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise MuZeroError(f"{path} is not valid UTF-8 TOML: {error}") from error
    return preset_settings(str(settings.pop("preset"))) if "preset" in settings else {}, settings


def _explain(error: msgspec.ValidationError, settings: Mapping[str, Any]) -> MuZeroError:
    _, _, where = str(error).rpartition(" - at ")
    key = where.strip("`$.")
    return MuZeroError(f"bad {key} {settings[key]!r}: expected {allowed_values(key)}")


@functools.cache
def _schemas() -> dict[str, dict[str, Any]]:
    return msgspec.json.schema(Config)["$defs"]["Config"]["properties"]


def meaning(key: str) -> str:
    return _schemas()[key]["description"]


def allowed_values(key: str) -> str:
    """A setting's type and range, in words."""
    schema = _schemas()[key]
    if "enum" in schema:
        return " or ".join(schema["enum"])
    if schema["type"] == "string":
        return meaning(key)
    words = {"integer": "a whole number", "number": "a number", "boolean": "true or false"}
    bounds = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}
    limits = [f"{word} {schema[bound]:,.15g}" for bound, word in bounds.items() if bound in schema]
    return " ".join([words[schema["type"]], *limits])


def _check_against_game(config: Config, game: Game) -> None:
    spec = game.spec
    if config.value_prefix and spec.players == 2:
        raise MuZeroError(f"value_prefix is for one-player games, not {spec.name}")
    if (config.off_policy_correction or config.search_value_age < 1) and not config.reanalyze:
        raise MuZeroError("off_policy_correction and search_value_age need reanalyze above 0")
    if spec.controls and not config.samples:
        raise MuZeroError(f"{spec.name}'s actions cannot be listed, so samples must be above 0")
    if config.chance_codes and (config.samples or config.value_prefix or not config.unroll_steps):
        raise MuZeroError("chance_codes needs an unroll, and neither samples nor value_prefix")
    if config.samples and config.planner == "rules":
        raise MuZeroError("samples is for the learned planner")
    if not spec.atari and config.atari != AtariOptions():
        raise MuZeroError(f"the Atari settings do not apply to {spec.name}")
    if "rules" in (config.planner, config.play_planner):
        check_has_rules(game)
    if not config.unroll_steps and (
        config.reanalyze or "learned" in (config.planner, config.play_planner)
    ):
        raise MuZeroError(
            "unroll_steps=0 trains no g, which reanalyze and the learned planner need"
        )
    if config.gate_games and (spec.players != 2 or config.data):
        raise MuZeroError("gate_games is for self-play in a two-player game")
    if config.save_games:
        recordable(game)
    if config.convolutional and len(spec.observation_shape) != 3:
        raise MuZeroError(
            f"a tower or a stem needs [height, width, planes] observations; "
            f"{spec.name} has {spec.observation_shape}"
        )
    capacity = replay_capacity(game, config.replay_bytes, config.priority_exponent > 0)
    # Besides steps, the replay holds each piece's overlap and each game's last position.
    lead, rows, _ = Window.of(game, config)
    needed = (config.warmup_steps + config.piece_steps + 1) * (
        2 + (lead + rows - 1) // config.piece_steps
    )
    needed += recorded_rows(game, config) - config.piece_steps
    if capacity < needed:
        raise MuZeroError(
            f"replay_bytes {config.replay_bytes:,} holds {capacity:,} positions of {spec.name}, "
            f"but warmup_steps {config.warmup_steps:,} needs room for {needed:,}"
        )
