"""`muzero presets`"""

import json

import click

from ..training.config import Config
from ..training.settings import PRESETS, allowed_values, load_config, meaning, preset_settings


@click.command("presets")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the presets. With NAME, print all its settings as a TOML file to edit and train."""
    if name is None:
        for preset, path in PRESETS.items():
            text = path.read_text("utf-8")  # Not loaded: its game's extra may not be installed.
            summary = text.splitlines()[0].removeprefix("# ")
            click.echo(f"{preset:<22}{preset_settings(preset)['minutes']:>4g} min  {summary}")
        return
    config = load_config(name)
    for key in Config.__struct_fields__:
        value = getattr(config, key)
        explanation = dict.fromkeys([meaning(key), allowed_values(key)])
        click.echo(f"# {': '.join(explanation)}\n{key} = {json.dumps(value)}")
