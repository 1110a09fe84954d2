"""`muzero uci`, `muzero usi` and `muzero gtp`, with a flag for each engine option."""

import click

from ..inference.protocols.options import options_of
from ..inference.protocols.session import Session, claim_stdout, serve


def protocol_command(kind: type[Session], summary: str) -> click.Command:
    options = options_of(kind.protocol)
    model = " or ".join(filter(None, ["$MUZERO_MODEL", kind.shipped]))
    flags = [
        click.Option(
            [option.flag, f"option{index}"],
            help=f"{option.help}  [default: {str(option.default).lower() or model}]",
            metavar="|".join(option.choices)
            or {bool: "true|false", int: "N", str: "MODEL"}[type(option.default)],
            envvar="MUZERO_MODEL" if option.name == "Model" else None,
        )
        for index, option in enumerate(options)
    ]

    def run(**given: str | None) -> None:
        session = kind(claim_stdout())
        for index, option in enumerate(options):
            if (text := given[f"option{index}"]) is not None:
                session.set_option(option.name, text)
        serve(session)

    return click.Command(kind.protocol, callback=run, params=[*flags], help=summary)
