"""`nodemolt init`."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from nodemolt.cli.options import ContextOption, KubeconfigOption, duration, printable

_SHORTEST_LIFETIME, _DEFAULT_LIFETIME = timedelta(minutes=10), timedelta(days=365)


def init(
    apply: Annotated[
        bool, typer.Option("--apply", help="Apply them. Existing NodeRollouts are left alone.")
    ] = False,
    from_ducklett: Annotated[
        bool, typer.Option("--from-ducklett", help="Take the pools and policies from ducklett.")
    ] = False,
    identity: Annotated[
        str | None,
        typer.Option(
            metavar="USER",
            parser=printable,
            help="Give the same roles to this Entra identity, named as the apiserver names it: "
            "its object id, after the apiserver's user name prefix if there is one.",
        ),
    ] = None,
    write_kubeconfig: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Add this cluster to the Function App's kubeconfig: with a new token of the "
            "ServiceAccount or, with --identity, with no secret.",
        ),
    ] = None,
    lifetime: Annotated[
        timedelta | None,
        typer.Option(metavar="DURATION", parser=duration, help="The token's. Default: 8760h."),
    ] = None,
    server_id: Annotated[
        str | None,
        typer.Option(
            metavar="APP_ID",
            parser=printable,
            help="The audience of the Entra tokens that the apiserver takes.",
        ),
    ] = None,
    management_context: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            parser=printable,
            help="The context of the Cluster API management cluster that has the Machines.",
        ),
    ] = None,
    discovery: Annotated[
        list[str] | None,
        typer.Option(
            "--node-group-auto-discovery",
            metavar="clusterapi:TERMS",
            help="Take only the Cluster API pools that match, as the autoscaler does. Repeatable.",
        ),
    ] = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Print the CRD, RBAC and a paused NodeRollout for each pool."""
    if from_ducklett and (management_context or discovery):
        raise typer.BadParameter("--from-ducklett finds only Azure scale sets, not Cluster API's.")
    if write_kubeconfig and not apply:
        raise typer.BadParameter("--write-kubeconfig needs --apply.")
    if bool(server_id) != bool(identity and write_kubeconfig):
        raise typer.BadParameter(
            "--server-id, the apiserver's Entra application id, goes with --identity and "
            "--write-kubeconfig, and those two together need it."
        )
    if lifetime is not None and (identity or not write_kubeconfig):
        raise typer.BadParameter("--lifetime goes with --write-kubeconfig and without --identity.")
    if lifetime is not None and lifetime < _SHORTEST_LIFETIME:
        raise typer.BadParameter("--lifetime must be at least 10m. 2160h is 90 days.")

    from nodemolt.cli.connection import load_kubeconfig, reach
    from nodemolt.cli.discovery import find_pools
    from nodemolt.cli.init import app_kubeconfig
    from nodemolt.cli.init.from_ducklett import ducklett_policies
    from nodemolt.cli.init.install import (
        apply_management,
        apply_manifests,
        print_management,
        print_manifests,
    )
    from nodemolt.clouds.provider import Search

    api, clouds = reach(kubeconfig, context)
    search = Search(management_context or "", discovery or ())
    management = clouds.contexts(search.context) if search.context else None
    file = app_kubeconfig.AppKubeconfig(write_kubeconfig) if write_kubeconfig else None
    if file and management:
        file.check_alias(search.context, management)
    if from_ducklett:
        pools = ducklett_policies(api, clouds)
    else:
        pools = {pool: {} for pool in find_pools(api, clouds, search)}
    if not apply:
        print_manifests(api, clouds, pools, identity)
        if management:
            print_management(pools, search.context, identity)
        return
    apply_manifests(api, clouds, pools, identity)
    is_managed = management and apply_management(api, management, search.context, identity)
    if file:
        config, lifetime = load_kubeconfig(kubeconfig), lifetime or _DEFAULT_LIFETIME
        app_kubeconfig.add_cluster(file, config, context, server_id, lifetime)
        if is_managed:
            app_kubeconfig.add_cluster(
                file, config, search.context, server_id, lifetime, is_management=True
            )
        app_kubeconfig.tell_how_to_store(file)
