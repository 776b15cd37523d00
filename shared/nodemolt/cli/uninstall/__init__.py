"""`nodemolt uninstall`."""

from datetime import timedelta
from typing import Annotated

import typer

from nodemolt.cli.options import ContextOption, KubeconfigOption, YesOption, duration


def uninstall(
    leave_spares: Annotated[
        bool, typer.Option("--leave-spares", help="Do not wait for spare VMs to go; list them.")
    ] = False,
    timeout: Annotated[
        timedelta | None,
        typer.Option(parser=duration, metavar="DURATION", help="For the unwinding. Default: 30m."),
    ] = None,
    yes: YesOption = False,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Unwind every rollout, and remove nodemolt from the cluster."""
    from nodemolt.cli.connection import reach
    from nodemolt.cli.uninstall.remove import remove

    limit = timedelta(minutes=30) if timeout is None else timeout
    raise typer.Exit(remove(*reach(kubeconfig, context), limit, leave_spares=leave_spares, yes=yes))
