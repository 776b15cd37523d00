"""`init` gives one pool no second NodeRollout under another context's name."""

import pytest

from nodemolt.cli.init.second_context import refuse_second_context
from nodemolt.cluster.pool_spec import AZURE, MachineGroup
from nodemolt.errors import Problem
from nodemolt.rules.facts.pool import PoolRef


def pool(context, namespace="shop", name="workers", kind="MachineDeployment"):
    return MachineGroup(namespace, name, kind, context).ref


@pytest.mark.parametrize(
    ("old", "new", "fix"),
    [
        ("hub", "admin@hub", "with --management-context hub."),
        ("team/hub", "", "with --management-context team/hub."),
        ("", "hub", "without --management-context."),
    ],
)
def test_the_refusal_names_the_noderollout_and_the_context_to_use(old, new, fix):
    with pytest.raises(Problem, match=r"NodeRollout web already has .* shop/workers") as refusal:
        refuse_second_context([pool(new)], {"web": pool(old)})
    assert fix in refusal.value.message


def test_other_pools_pass_and_so_does_one_that_has_its_noderollout():
    scale_set = PoolRef(AZURE, "id")
    existing = {"web": pool("hub"), "twin": pool("alias"), "vms": scale_set}
    others = [pool("b", namespace="lab"), pool("b", name="db"), pool("b", kind="MachineSet")]
    assert refuse_second_context([pool("hub"), scale_set, *others], existing) is None
