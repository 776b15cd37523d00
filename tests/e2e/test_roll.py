"""`nodemolt roll`, with no functions."""

import os
import signal
import time

import pytest

from nodemolt_lab.plumbing.process import SandboxError
from nodemolt_lab.sandbox.azurite import Azurite
from nodemolt_lab.sandbox.control_plane import ControlPlane
from nodemolt_lab.sandbox.kubelets import Behaviour
from nodemolt_lab.sandbox.sandbox import Sandbox


@pytest.fixture
def interruptible():
    """A suite that runs in a shell's background ignores SIGINT, and its children would too."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_after_ctrl_c_it_says_what_stands_and_a_second_run_carries_on(sandbox, begin_roll):
    pool = sandbox.add_pool(size=2, spec={"maxSurge": 1})
    sandbox.workloads.deployment("web", 2)
    sandbox.init()
    sandbox.settle()
    pool.set_image("ubuntu-2")
    with begin_roll("--yes") as first:
        sandbox.wait_for(lambda: pool.status.get("spares"), "a spare")
        os.kill(first.pid, signal.SIGINT)
        with pytest.raises(SandboxError, match="130"):
            first.finish(30)
        sandbox.witness.interrupted()
    assert "To go on, run `nodemolt roll workers` again" in sandbox.product.log.read_text()
    with begin_roll("--yes") as second:
        second.finish(120)
    sandbox.wait_for(pool.is_rolled)
    assert {vm.image_name for vm in pool.vms} == {"ubuntu-2"}
    assert sandbox.witness.replay().finish(time.time()) == []


@pytest.mark.breaks_promises
def test_it_changes_nothing_unasked_and_exits_with_3_on_a_halt(sandbox, begin_roll):
    pool = sandbox.add_pool(size=1, spec={"joinTimeout": "2s", "failureLimit": 1, "paused": True})
    sandbox.kubelets.by_image["ubuntu-2"] = Behaviour(joins=False)
    sandbox.init()
    with sandbox.cloud() as model:
        model.catalog.add_image("ubuntu-2")
    with (
        pytest.raises(SandboxError, match="Add --yes"),
        begin_roll("--image", "ubuntu-2") as unasked,
    ):
        unasked.finish(60)
    assert (pool.scale_set.reference["id"][-1], pool.rollout["spec"]["paused"]) == ("1", True)
    with (
        pytest.raises(SandboxError, match=r"(?s)3.*workers Halted"),
        begin_roll("--image", "ubuntu-2", "-y") as run,
    ):
        run.finish(120)
    # The cloud cannot tell the user's change of image from one by the functions.
    assert (len(pool.vms), [each.check for each in sandbox.verdict()]) == (1, ["image changed"])


@pytest.mark.long
def test_a_first_trial_needs_only_a_kubeconfig_and_a_sign_in(tmp_path):
    """It runs under the default policy, so it waits out the canary's two minutes."""
    with (
        ControlPlane() as plane,
        Azurite() as azurite,
        Sandbox(plane, azurite, tmp_path) as sandbox,
    ):
        pool = sandbox.add_pool(size=2)
        sandbox.workloads.deployment("web", 1)
        sandbox.settle()
        pool.set_image("ubuntu-2")
        with sandbox.product.begin("roll", "--yes", kubeconfig=plane.kubeconfig) as run:
            run.finish(400)
        print(said := sandbox.product.log.read_text())
        assert "Install the NodeRollout CRD" in said
        assert [vm.image_name for vm in pool.vms] == ["ubuntu-2"] * 2
        assert sandbox.workloads.fewest_ready["web"] == 1


@pytest.mark.long
def test_the_policy_can_be_edited_between_init_and_the_first_roll(tmp_path):
    with (
        ControlPlane() as plane,
        Azurite() as azurite,
        Sandbox(plane, azurite, tmp_path) as sandbox,
    ):
        pool = sandbox.add_pool(size=3, opt_in=False)
        with sandbox.cloud() as model:
            model.catalog.add_image("ubuntu-2")
            surges = []
            model.on_write.append(lambda write: write.created and surges.append(len(write.created)))
        sandbox.product.run("init", "--apply")
        policy = '{"spec": {"maxSurge": 3, "minReady": "0s", "canary": {"nodes": 0}}}'
        plane.kubectl("patch", "noderollout", "workers", "--type=merge", "--patch", policy)
        sandbox.product.run("roll", "workers", "--image", "ubuntu-2", "--yes")
        assert ([vm.image_name for vm in pool.vms], surges) == (["ubuntu-2"] * 3, [3])
