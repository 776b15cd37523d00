"""`nodemolt doctor`. It changes nothing."""

from typing import Annotated

import typer

from nodemolt.cli.options import ContextOption, KubeconfigOption, OutputOption, printable


def doctor(
    identity: Annotated[
        str | None,
        typer.Option(
            metavar="USER",
            parser=printable,
            help="Check this user's rights in the cluster. Default: the ServiceAccount's, and "
            "those of the user that `init --identity` bound.",
        ),
    ] = None,
    output: OutputOption = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Check the installation, and give the fix for each fault.

    Exits with 1 if it finds an error, and with 6 if it finds only warnings.
    """
    from nodemolt.cli.connection import reach
    from nodemolt.cli.doctor.examine import examine

    raise typer.Exit(examine(*reach(kubeconfig, context), identity, output))
