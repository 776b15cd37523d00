"""`nodemolt report`."""

from typing import Annotated

import typer

from nodemolt.cli.options import ContextOption, KubeconfigOption, PoolArgument


def report(
    out: Annotated[
        str, typer.Option("--out", metavar="FILE", help="Where to write it. - is stdout.")
    ],
    pool: PoolArgument = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Write an HTML page on a pool's current or last rollout."""
    from nodemolt.cli.connection import connect
    from nodemolt.cli.report.page import write_report
    from nodemolt.clock import SystemClock

    write_report(connect(kubeconfig, context), pool, out, SystemClock().now())
