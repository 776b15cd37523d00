"""What the simulated rollouts of a MachineDeployment share."""

from collections import Counter

from nodemolt_lab.clouds.clusterapi.kinds import DELETE_FIRST
from nodemolt_lab.memory import add_replica_set

BRISK = {"maxSurge": 1, "canary": {"nodes": 0}, "joinTimeout": "2m", "failureLimit": 2}


def start(sim, size=3, tags=None, **policy):
    sim.add_pool(size=size, policy=BRISK | policy, tags=tags)
    add_replica_set(sim.api, "web", 2, budget={"maxUnavailable": 1})
    sim.run(20)
    return names(sim)


def names(sim):
    return {vm.name for vm in sim.vms}


def deployment(sim):
    return sim.front.controllers.get("MachineDeployment", "workers")


def ends_on(sim, image, size=3):
    sim.run_until(lambda: sim.phase == "UpToDate" and {vm.image for vm in sim.vms} == {image})
    sim.settle()
    assert len(sim.vms) == deployment(sim)["spec"]["replicas"] == size
    machines = sim.front.controllers.selected("Machine", deployment(sim))
    assert not any(DELETE_FIRST in each["metadata"].get("annotations", ()) for each in machines)


def halts(sim):
    sim.run_until_phase("Halted")
    sim.run(130)
    sim.settle()
    assert sim.phase == "Halted"
    return sim.status["message"]


def ever_made(sim):
    return Counter(each.vm.image for each in sim.auditor.pools[sim.pool.id.lower()].vms.values())
