"""Whole rollouts in the simulation, with the auditor watching."""

from itertools import count

import pytest

from nodemolt.cluster.api import NODES, PODS
from nodemolt.cluster.history import read_history
from nodemolt.cluster.rollouts import get_rollout
from nodemolt_lab.clouds.compute.state import Actor
from nodemolt_lab.memory import add_replica_set, add_stateful_set, writing_to
from nodemolt_lab.simulation import Mishap, Simulation, Trouble
from nodemolt_lab.simulation.images import Flaw

SURGE = {"maxSurge": 1}
IN_PLACE = {"maxSurge": 0, "maxUnavailable": 1}
QUICK = {"minReady": "0s", "canary": {"nodes": 1, "soak": "0s"}, "joinTimeout": "2m"}


class Google(Simulation):
    def __init__(self):
        super().__init__(cloud="gce")
        self.groups = self.front.groups
        self.made = []
        """The name of each VM that nodemolt made."""
        self.model.on_write.append(
            lambda write: self.made.extend(
                v.name for v in write.created if write.by is Actor.PRODUCT
            )
        )

    def start(self, policy, size=3, zones=()):
        self.add_pool(size=size, policy=QUICK | policy, zones=zones)
        add_replica_set(self.api, "web", size, budget={"maxUnavailable": 1})
        self.run(20)
        return sorted(self.nodes)

    def is_rolled(self):
        template = self.groups.template_path(self.pool.reference["id"].rpartition("/")[2])
        return (self.phase, self.status.get("currentImage")) == ("UpToDate", template)

    def complete(self):
        self.run_until(self.is_rolled)
        self.settle()
        assert {vm.image for vm in self.vms} == {self.model.target_image(self.pool)}
        assert sorted(self.nodes) == sorted(vm.name for vm in self.vms)
        assert not self.cordoned()

    def sent(self, verb):
        return [each for each in self.front.api.served if each.path.endswith(f"/{verb}")]

    def befall(self, subject, *mishaps):
        left = list(mishaps)
        self.host.mishap = lambda call: left.pop(0) if left and call.subject == subject else None

    def ask_to_replace(self, name):
        body = {"metadata": {"annotations": {"ducklett-status": "upgradeReady"}}}
        self.api.patch(NODES, name, body)

    def away_while_recreating(self, seconds):
        """The recreate applies, its reply is never heard, and nothing runs for a while."""
        self.befall("recreateInstances", Mishap(Trouble.DIES_AFTER))
        self.run_until(lambda: self.made)
        self.host.mishap = lambda call: Mishap(Trouble.DIES_BEFORE)
        self.run(seconds)
        self.host.mishap = lambda call: None


@pytest.fixture
def sim():
    with Google() as running:
        yield running


@pytest.mark.parametrize("zones", [(), ("1", "2", "3")])
def test_the_sweep_finds_a_new_template_and_named_spares_replace_each_node(sim, zones):
    old = sim.start({"maxSurge": 2}, size=4, zones=zones)
    sim.set_image(2)
    sim.complete()
    assert len(sim.vms) == 4
    assert not set(old) & set(sim.nodes)
    assert not sim.sent("recreateInstances")


def test_a_lost_surge_is_sent_again_as_recorded_and_its_late_copy_adds_nothing(sim):
    sim.start(SURGE)
    sim.befall("createInstances", Mishap(Trouble.ARRIVES_LATE, 400))
    sim.set_image(2)
    sim.run_until(lambda: sim.status["ledger"].get("surge"))
    batch = sim.status["ledger"]["surge"]["batch"]
    assert not sim.sent("createInstances")
    sim.complete()
    sim.run(400)
    sim.complete()

    copies = [
        e.body for e in sim.sent("createInstances") if e.query["requestId"] == batch["request"]
    ]
    assert copies == [{"instances": [{"name": batch["names"][0]}]}] * 2
    assert len(sim.made) == 3


def test_anothers_vm_is_never_taken_for_our_lost_surge(sim):
    sim.start(SURGE)
    sim.befall("createInstances", Mishap(Trouble.REQUEST_LOST))
    sim.set_image(2)
    sim.run_until(lambda: sim.status["ledger"].get("surge"))
    sim.model.set_capacity(sim.pool, 4)
    sim.complete()
    assert len(sim.vms) == 4


def test_a_surge_whose_operation_fails_counts_as_a_failure(sim):
    sim.start(SURGE | {"failureLimit": 1})
    sim.front.api.next_operation_fails = "IP_SPACE_EXHAUSTED"
    sim.groups.quirks.operation_seconds = 50
    sim.set_image(2)
    sim.run_until_phase("Halted")
    assert "IP_SPACE_EXHAUSTED" in sim.status["message"]


def test_a_vm_that_the_group_tries_for_ever_to_create_is_given_up(sim):
    old = sim.start(SURGE | {"failureLimit": 2})
    sim.set_image(2, Flaw.FAILS)
    sim.run_until_phase("Halted")
    sim.settle()
    assert "ZONE_RESOURCE_POOL_EXHAUSTED" in sim.status["message"]
    assert sorted(vm.name for vm in sim.vms) == old


def test_a_proactive_group_is_left_alone_until_it_is_mended(sim):
    sim.start(SURGE)
    fields = sim.groups.settings[sim.pool.id].fields
    fields["updatePolicy"] = {"type": "PROACTIVE"}
    sim.set_image(2)
    sim.run(200)
    assert (sim.phase, sim.made, sim.cordoned()) == ("Blocked", [], [])
    assert "--update-policy-type=opportunistic" in sim.status["message"]
    fields.clear()
    sim.complete()


@pytest.mark.parametrize("keeps_id", [False, True])
@pytest.mark.parametrize("unavailable", [1, 2])
def test_with_no_surge_each_node_is_recreated_in_place_once(sim, keeps_id, unavailable):
    sim.groups.quirks.recreation_keeps_id = keeps_id
    old = sim.start(IN_PLACE | {"maxUnavailable": unavailable}, size=4, zones=("1", "2"))
    sim.set_image(2)
    sim.complete()
    assert sorted(sim.made) == sorted(sim.nodes) == old
    assert not sim.sent("createInstances") + sim.sent("deleteInstances")
    [record] = read_history(sim.api, get_rollout(sim.api, sim.name))
    for name in old:
        phases = [step.phase for step in record.nodes[name]]
        assert phases.count("Deleted") == 1
        assert phases.index("Deleted") < phases.index("Joining")


def test_the_old_node_goes_only_once_its_vm_has_stopped(sim):
    sim.groups.quirks.stopping_seconds = 20
    sim.start(IN_PLACE)
    sim.set_image(2)
    sim.run_until(lambda: sim.made)
    sim.model.boot_seconds = lambda vm: 60
    sim.run(19)
    assert sim.cordoned() == sim.made
    sim.run(10)
    assert sim.made[0] not in sim.nodes
    sim.complete()


def test_a_canary_that_was_recreated_soaks_before_the_next_node_goes(sim):
    sim.start(IN_PLACE | {"canary": {"nodes": 1, "soak": "5m"}})
    sim.set_image(2)
    sim.run_until(lambda: sim.made)
    sim.run(300)
    assert (len(sim.made), sim.cordoned()) == (1, [])
    sim.run(150)
    assert len(sim.made) == 2, "its pods went to an old node, so the next is a canary too"
    sim.complete()


@pytest.mark.parametrize("keeps_id", [False, True])
@pytest.mark.parametrize("asked", [False, True], ids=["new template", "same template"])
def test_a_node_that_outlives_its_vm_loses_the_old_cordon_and_is_not_recreated_again(
    sim, asked, keeps_id
):
    sim.groups.quirks.request_memory = 0
    sim.groups.quirks.recreation_keeps_id = keeps_id
    old = sim.start(IN_PLACE)
    uids = {name: node["metadata"]["uid"] for name, node in sim.nodes.items()}
    sim.ask_to_replace(old[0]) if asked else sim.set_image(2)
    sim.away_while_recreating(300)
    [first] = sim.cordoned()
    sim.run(200)
    sim.complete()

    assert sorted(sim.made) == (old[:1] if asked else old)
    assert sim.nodes[first]["metadata"]["uid"] == uids[first]
    assert "ducklett-status" not in sim.nodes[first]["metadata"].get("annotations", {})


def test_a_recreate_that_arrives_late_is_not_done_twice(sim):
    old = sim.start(IN_PLACE)
    sim.befall("recreateInstances", Mishap(Trouble.ARRIVES_LATE, 100))
    sim.set_image(2)
    sim.complete()
    assert len(sim.sent("recreateInstances")) == 4
    assert sorted(sim.made) == old


def test_a_recreate_whose_operation_fails_is_reported_and_tried_under_a_new_id(sim):
    old = sim.start(IN_PLACE)
    sim.front.api.next_operation_fails = "INTERNAL_ERROR"
    sim.set_image(2)
    sim.run_until(lambda: "INTERNAL_ERROR" in sim.status["message"])
    sim.complete()
    assert sorted(sim.made) == old


@pytest.mark.parametrize("away", [0, 100])
def test_a_template_that_never_joins_costs_one_node_and_is_rolled_back(sim, away):
    old = sim.start(IN_PLACE | {"failureLimit": 1, "onFailure": "rollback"})
    sim.set_image(2, Flaw.NEVER_JOINS)
    sim.away_while_recreating(away)
    sim.run_until(lambda: sim.status.get("reason") == "RolledBack")
    sim.complete()
    assert (len(sim.vms), len(set(old) & set(sim.nodes))) == (3, 2)


def roll_and_die(pace, trouble, at_write):
    with Google() as sim:
        sim.model.boot_seconds = sim.model.delete_seconds = lambda vm: 8
        sim.groups.quirks.request_memory = 0
        sim.start(pace, size=2)
        writes, fatal = count(), []

        def mishap(attempt):
            if attempt.writes and next(writes) == at_write:
                fatal.append(attempt)
                return Mishap(trouble)
            return None

        sim.set_image(2)
        sim.host.mishap = mishap
        sim.run_until(sim.is_rolled)
        sim.host.mishap = lambda attempt: None
        sim.complete()
        assert len(sim.made) == len(sim.vms) == 2
        return fatal[0] if fatal else None


@pytest.mark.long
@pytest.mark.parametrize("trouble", [Trouble.DIES_BEFORE, Trouble.DIES_AFTER])
@pytest.mark.parametrize(
    ("pace", "call"), [(IN_PLACE, "recreateInstances"), (SURGE, "createInstances")]
)
def test_a_rollout_survives_a_death_at_each_of_its_writes(pace, trouble, call):
    died_at = set()
    for index in count():
        if not (write := roll_and_die(pace, trouble, index)):
            break
        died_at.add(write.subject)
    assert call in died_at


def test_a_vm_on_the_groups_canary_version_stays_and_is_stale_only_without_it(sim):
    sim.start(SURGE, size=1)
    [canary], settings = sim.vms, sim.groups.settings[sim.pool.id]
    template = sim.groups.template_path(canary.image_name)
    settings.canary = {"instanceTemplate": template, "targetSize": {"fixed": 1}}
    sim.set_image(2)
    sim.run_until(sim.is_rolled)
    sim.settle()
    assert sim.vms == [canary]

    settings.canary = None
    sim.refresh_auditor()
    assert [each.check for each in sim.auditor.unsettled(sim.at)] == ["false UpToDate"]


def test_a_recreated_vm_is_not_held_for_a_directory_on_its_old_disk():
    with Google() as sim:
        sim.add_pool(size=2, policy={"minReady": "0s", "canary": {"nodes": 0}} | IN_PLACE)
        sim.run(20)
        add_stateful_set(sim.api, "db", zones=[""], pod=writing_to("/srv/db"))
        sim.run(20)
        for image in (2, 3):
            home = sim.api.get(PODS, "db-0", "default")["spec"]["nodeName"]
            sim.set_image(image)
            sim.run(1800)
            assert [each["name"] for each in sim.status["nodes"]] == [home]
            waiver = {"annotations": {"nodemolt.dev/discard-data": "true"}}
            sim.api.patch(NODES, home, {"metadata": waiver})
            sim.complete()
