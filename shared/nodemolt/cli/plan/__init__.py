"""`nodemolt plan`."""

from typing import Annotated

import typer

from nodemolt.cli.options import ContextOption, KubeconfigOption, OutputOption, PoolArgument


def plan(
    pool: PoolArgument = None,
    image: Annotated[
        str | None,
        typer.Option("--image", metavar="IMAGE", help="As if the pool had this image."),
    ] = None,
    output: OutputOption = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Show what a rollout would do, and what would hold it up. It writes nothing."""
    from nodemolt.cli.connection import reach
    from nodemolt.cli.plan.show import show_plans

    raise typer.Exit(show_plans(*reach(kubeconfig, context), pool, image, output))
