"""`nodemolt host`."""

from pathlib import Path
from typing import Annotated

import typer

from nodemolt.cli.endings import exit_at_once_on_signals


def host(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Where events arrive, on loopback. 0 picks one.")
    ] = 7071,
    folder: Annotated[
        Path | None,
        typer.Option("--app", metavar="DIR", help="A Function App's folder. Default: nodemolt's."),
    ] = None,
) -> None:
    """Run the Function App on this machine, for development."""
    exit_at_once_on_signals()

    from nodemolt.host.serve import serve

    serve(port, folder)
