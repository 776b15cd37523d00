"""`nodemolt set-image` and `nodemolt rollback`."""

from typing import Annotated

import typer

from nodemolt.cli.completion import complete_pool
from nodemolt.cli.options import ContextOption, KubeconfigOption, PoolArgument, YesOption


def set_image(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[POOL...] IMAGE",
            help="IMAGE is an Azure image's id, URN or name, a Google instance template, or a "
            "Cluster API machine template.",
            autocompletion=complete_pool,
        ),
    ],
    yes: YesOption = False,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Point pools at an image, control plane first."""
    from nodemolt.cli.connection import reach
    from nodemolt.cli.set_image.repointing import point_pools

    point_pools(*reach(kubeconfig, context), words[:-1], words[-1], yes=yes)


def rollback(
    pool: PoolArgument = None,
    yes: YesOption = False,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Point a pool back at the last image that every node ran."""
    from nodemolt.cli.connection import reach
    from nodemolt.cli.set_image.repointing import point_back

    point_back(*reach(kubeconfig, context), pool, yes=yes)
