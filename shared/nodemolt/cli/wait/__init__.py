"""`nodemolt wait`."""

from datetime import timedelta
from typing import Annotated

import typer

from nodemolt.cli.options import (
    ContextOption,
    KubeconfigOption,
    OutputOption,
    PoolArgument,
    duration,
)


def wait(
    pool: PoolArgument = None,
    image: Annotated[
        str | None,
        typer.Option("--image", metavar="IMAGE", help="Done only once every node runs this image."),
    ] = None,
    timeout: Annotated[
        timedelta | None,
        typer.Option(
            parser=duration, metavar="DURATION", help="Such as 1h30m; 0 looks once. Default: none."
        ),
    ] = None,
    output: OutputOption = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Wait until a pool is up to date, for pipelines.

    Exits with 0 when it is done, 3 if the rollout halted or was rolled back, and 4 on a timeout.
    """
    from nodemolt.cli.connection import reach
    from nodemolt.cli.wait.follow import await_pool

    raise typer.Exit(await_pool(*reach(kubeconfig, context), pool, image, timeout, output))
