"""One change of image patches three pools in two clusters, and a bad one stops in the first."""

import json
from collections.abc import Mapping
from pathlib import Path

from nodemolt.cluster.api import NAMESPACE
from nodemolt.plain_json import Json
from nodemolt_lab.demo.stage import NEW_IMAGE, OLD_IMAGE, SPARE_IMAGE, Stage
from nodemolt_lab.sandbox.cluster import CONTEXT
from nodemolt_lab.sandbox.control_plane import ControlPlane
from nodemolt_lab.sandbox.kubelets import Behaviour
from nodemolt_lab.sandbox.pool import Pool
from nodemolt_lab.sandbox.sandbox import Sandbox

_OTHER = "production"
_SOAK = "5s"


def rings(stage: Stage) -> None:
    first, logs = stage.sandbox, stage.sandbox.product.log.parent / _OTHER
    logs.mkdir()
    stage.say(f"Starting a second control plane, {_OTHER}.")
    with ControlPlane() as plane, Sandbox(plane, first.azurite, logs, beside=first) as second:
        follows: Json = {"pools": [{"context": CONTEXT, "name": stage.pool.name}], "soak": _SOAK}
        staging = second.add_pool("Staging", 2, image=OLD_IMAGE, spec={"follows": follows})
        follows = {"pools": [{"name": staging.name}], "soak": _SOAK, "approval": True}
        prod = second.add_pool("Prod", 2, image=OLD_IMAGE, spec={"follows": follows})
        second.workloads.deployment("shop", 2, pool="prod")
        stage.say(
            f"There, staging follows {stage.pool.name}, and prod follows staging with approval."
        )
        stage.set_spec()
        first.init()
        second.init()
        planes = {CONTEXT: first.control_plane, _OTHER: plane}
        accounts = {
            c: p.kubeconfig_for_service_account(NAMESPACE, "nodemolt") for c, p in planes.items()
        }
        first.product.settings |= {
            "NODEMOLT_KUBECONFIG": str(_merged(accounts, plane.folder / "app.kubeconfig")),
            "NODEMOLT_CLUSTERS": ",".join(planes),
        }
        people = {context: each.kubeconfig for context, each in planes.items()}
        _play(stage, staging, prod, _merged(people, plane.folder / "fleet.kubeconfig"))
        broken = second.witness.replay().violations
        stage.expect(
            not broken, f"promises broken in {_OTHER}: {', '.join(map(str, broken)) or 'none'}"
        )


def _play(stage: Stage, staging: Pool, prod: Pool, kubeconfig: Path) -> None:
    dev = stage.pool

    def run(*arguments: str) -> None:
        stage.say(f"$ nodemolt {' '.join(arguments)}")
        printed = stage.sandbox.product.run(*arguments, "--kubeconfig", str(kubeconfig))
        for line in printed.rpartition("== rings ==")[2].strip().splitlines():
            stage.say(f"  {line}")

    def runs(pool: Pool, image: str) -> bool:
        return pool.is_rolled() and {vm.image_name for vm in pool.vms} == {image}

    def ring_says(pool: Pool, reason: str) -> bool:
        return bool(pool.status.get("ring", {}).get("reason") == reason)

    stage.start_product()
    stage.expect(dev.rollout and dev.rollout["spec"]["canary"]["nodes"], f"{dev.name} has a canary")
    stage.change_image()
    stage.wait_for(lambda: ring_says(prod, "AwaitingApproval"), "prod to ask for approval")
    run("status", "--all-contexts")
    stage.expect(
        runs(dev, NEW_IMAGE) and runs(staging, NEW_IMAGE), f"staging took {NEW_IMAGE} by itself"
    )
    stage.expect(runs(prod, OLD_IMAGE), "prod waited for approval")
    run("approve", prod.name, NEW_IMAGE, "--context", _OTHER)
    stage.wait_for(lambda: runs(prod, NEW_IMAGE), "prod to roll")
    stage.expect(ring_says(prod, "InStep"), f"prod then took {NEW_IMAGE}")

    stage.say(f"Changing {dev.name} to {SPARE_IMAGE}, whose VMs never join.")
    stage.sandbox.kubelets.by_image[SPARE_IMAGE] = Behaviour(joins=False)
    dev.edit({"joinTimeout": "15s", "failureLimit": 1})
    dev.set_image(SPARE_IMAGE)
    stage.wait_for(lambda: dev.phase == "Halted", "the first ring to halt")
    stage.wait_for(lambda: ring_says(staging, "ImagePassedOver"), "staging to hear of it")
    run("status", "--all-contexts")
    stage.expect(
        runs(staging, NEW_IMAGE) and runs(prod, NEW_IMAGE), f"{SPARE_IMAGE} went no further"
    )


def _merged(kubeconfigs: Mapping[str, Path], out: Path) -> Path:
    """Each has one cluster and one user, which get the name of their context."""
    merged: Json = {"clusters": [], "users": [], "contexts": [], "current-context": CONTEXT}
    for name, path in kubeconfigs.items():
        own = json.loads(path.read_text())
        own["contexts"] = [{"context": {"cluster": name, "user": name}}]
        for section in ("clusters", "users", "contexts"):
            merged[section].append(own[section][0] | {"name": name})
    out.write_text(json.dumps(merged))
    return out
