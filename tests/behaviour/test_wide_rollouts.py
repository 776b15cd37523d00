"""Many slots at once: what is put off to keep the pace must still be done."""

from nodemolt_lab.clouds.compute.state import Call
from nodemolt_lab.memory import add_stateful_set
from tests.behaviour.bed import PROTECTED, annotations, names


def test_a_blocker_that_appears_far_back_in_line_is_found_before_its_cordon(sim):
    sim.start(24, maxSurge=24)
    last = list(sim.nodes)[-1]
    sim.new_image()
    sim.run_until(lambda: sim.surges)
    sim.run(10)
    add_stateful_set(sim.api, "db", local_nodes=[last])
    sim.run_until_phase("Blocked")
    sim.settle()
    assert len(set(names(sim.deletes)) & set(names(sim.joins)[:24])) == 23
    assert last not in names(sim.cordons)
    assert "default/db" in sim.message
    assert len(sim.vms) == 25, "a blocked node keeps one spare"


def test_a_decision_reads_the_pods_of_the_head_of_the_line_only(sim):
    sim.model.boot_seconds = lambda vm: 600
    sim.start(40, maxSurge=30)
    sim.new_image()
    sim.run(100)
    sim.calls.clear()
    sim.run(120)
    lists = [each.what.subject for each in sim.calls if each.what.verb == "pages"]
    # Two lists more are of the pods that have no node, and of those that are handed over.
    assert 0 < lists.count("pods") <= (10 + 2) * lists.count("nodes")
    assert 0 < lists.count("persistentvolumes") <= lists.count("nodes")


def test_reads_for_writes_leave_a_third_of_the_bucket(sim):
    left = []

    def note(served):
        header = sim.rest.buckets.headers(Call.LIST_INSTANCES, sim.pool.id)
        left.append(int(header["x-ms-ratelimit-remaining-resource"].rpartition(";")[2]))

    sim.model.boot_seconds = sim.model.delete_seconds = lambda vm: 2
    sim.start(20, minReady="0s", maxSurge=2)
    sim.model.on_request.append(note)
    sim.roll()
    assert 30 / 3 <= min(left) < 30 / 2 - 1


def test_new_nodes_are_unmarked_while_the_last_vm_is_deleted(sim):
    sim.start(2)
    sim.new_image()
    sim.run_until(lambda: len(sim.deletes) == 2)
    sim.run(5)
    first, last = (annotations(sim.nodes[name]) for name in names(sim.added))
    assert (PROTECTED in first, PROTECTED in last) == (False, True)
    sim.complete(2)
