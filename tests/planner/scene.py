"""A snapshot built by hand: a pool, its Nodes, their pods and a ledger. No test bed is needed."""

from datetime import timedelta

from nodemolt.rules.drain.record import DrainRecord
from nodemolt.rules.facts import nodes
from nodemolt.rules.facts.nodes import Phase
from nodemolt.rules.facts.pods import Workload
from nodemolt.rules.facts.policy import parse_policy
from nodemolt.rules.facts.pool import Instance, Pool
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.ledger.attempt import Attempt
from nodemolt.rules.ledger.ledger import FORMAT, Ledger
from nodemolt.rules.ledger.states import Leaving, Replacement, Usable
from nodemolt.rules.planner.decide import decide
from nodemolt.rules.planner.replies import Outcome, Reply, after_reply
from nodemolt.rules.record import replace
from tests.rules import builders
from tests.rules.builders import NOW

LONG_AGO = NOW - timedelta(days=1)


def ago(seconds):
    return NOW - timedelta(seconds=seconds)


def tracked(state, name, **fields):
    usual = {"uid": name, "name": name, "provider_id": f"vm://{name}", "since": ago(30)}
    return state(**usual | {"boot": f"boot of {name}"} | fields)


def victim(state, name="a", **fields):
    return tracked(state, name, **{"why": Leaving.STALE} | fields)


def spare(state=Usable, name="s", **fields):
    return tracked(state, name, **fields)


class Scene:
    """It starts as the stale nodes a, b and c, in that order. Each VM is known by its name."""

    def __init__(self):
        self.spec = {"maxSurge": 1, "canary": {"nodes": 0}, "minReady": "0s"}
        self.ledger = Ledger(format=FORMAT, attempt=Attempt(image="new", since=LONG_AGO))
        self.now = NOW
        self.instances, self.nodes, self.pods = {}, {}, []
        self.pool, self.snapshot = {}, {}
        """These override the fields of the `Pool` and of the `Snapshot`."""
        for name in "abc":
            self.add(name, image="old")

    # Setting it up

    def add(self, name, image="new", node=True, **fields):
        ids = {"uid": name, "handle": name, "name": name, "provider_id": f"vm://{name}"}
        self.instances[name] = Instance(**ids | {"image": image} | fields)
        if node:
            born = LONG_AGO if image == "old" else ago(20)
            self.nodes[name] = builders.node(
                name=name,
                uid=name,
                provider_id=f"vm://{name}",
                boot=f"boot of {name}",
                created=born,
                ready_changed=born,
            )

    def vm(self, name, **fields):
        self.instances[name] = replace(self.instances[name], **fields)

    def node(self, name, **fields):
        self.nodes[name] = replace(self.nodes[name], **fields)

    def cordon(self, name, phase=Phase.DRAINING, **record):
        drain = DrainRecord(**{"progress_at": ago(5)} | record)
        ours = f'{{"pool":"pool","previous":{{"cordon":null,"annotation:{nodes.PHASE}":null}}}}'
        marks = {nodes.PHASE: str(phase), nodes.DRAIN: drain.text(), nodes.MARKS: ours}
        self.node(name, cordoned=True, annotations=marks)

    def pod(self, node, **fields):
        self.pods.append(builders.pod(**{"node": node, "ready": True} | fields))

    def remember(self, old=None, new=None, proof=None, **fields):
        """Adds a Replacement if it has a side, and sets any other fields of the ledger."""
        added = (Replacement(old=old, new=new, proof=proof),) if old or new else ()
        replacements = (*self.ledger.replacements, *added)
        self.ledger = replace(self.ledger, replacements=replacements, started_at=ago(60), **fields)

    def replacing(self, old, proof=None):
        """The victim has the usable spare s."""
        self.add("s")
        self.remember(old, spare(), proof)

    def attempt(self, **fields):
        self.ledger = replace(self.ledger, attempt=replace(self.ledger.current, **fields))

    # Deciding

    def decide(self):
        staying = sum(each.lifecycle != "Deleting" for each in self.instances.values())
        pool = {"name": "pool", "capacity": staying, "version": "1", "maximum": 100}
        pool |= {"image": "new", "image_name": "new", "provider_id_prefix": "vm://"}
        self.plan = decide(
            Snapshot(
                now=self.now,
                name="pool",
                policy=parse_policy(self.spec),
                ledger=self.ledger,
                pool=Pool(instances=tuple(self.instances.values()), **pool | self.pool),
                pool_key="pool",
                pool_read_at=self.now,
                nodes=tuple(self.nodes.values()),
                workloads=self,
                control_plane=self,
                **{"current_image": "old"} | self.snapshot,
            )
        )
        self.ledger = self.plan.ledger
        return self.plan

    def reply(self, outcome, **fields):
        self.ledger = after_reply(self.ledger, self.plan.write, Reply(outcome, **fields), self.now)

    def accept(self):
        self.reply(Outcome.ACCEPTED)

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)

    @property
    def size(self):
        return self.plan.census.bounds.size

    # As `Workloads` and as `ControlPlane`

    def pods_on(self, node):
        return [pod for pod in self.pods if pod.node == node]

    cached_pods_on = pods_on

    def all_nodes(self):
        return list(self.nodes.values())

    def workload(self, namespace, owner):
        return Workload(tuple(self.pods), len(self.pods))

    def _nothing(self, *_):
        return ()

    budgets = daemon_sets = bound_volumes = unscheduled_pods = stateful_pods = _nothing
    components = services = pending = templates = _nothing

    def network_policies(self, namespace):
        return {}

    def _none(self, *_):
        return None

    why_unusable = hook_job = _none
    kubeadm = image_version = certificate_expires = replicas = controller = closed = _none

    def server_version(self):
        return ""
