"""A Uniform scale set, where a new VM may get the id, and so the Node, of one that has gone."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pool import Instance
from nodemolt.rules.ledger.fingerprints import fingerprint, fingerprints
from nodemolt.rules.ledger.intents import LATEST_ARRIVAL, Unanswered
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Deleting, Spare
from nodemolt.rules.ledger.surge import Surge
from nodemolt.rules.pool_kinds.counted import READ_LAG, Counted
from nodemolt.rules.record import replace

_JUST_READ = timedelta(seconds=3)


class ReusingIds(Counted):
    def surge_of(self, count: int) -> Surge:
        boots = fingerprints(node.boot for node in self._snapshot.nodes)
        return replace(super().surge_of(count), boots=boots)

    def may_be_unlisted(self, spare: Spare) -> bool:
        """A read by its id can find a new VM before any list has it."""
        return not spare.boot and self._snapshot.pool_read_at < spare.since + READ_LAG

    def delete_again_at(self, victim: Deleting) -> datetime:
        """A second send would free the id, and the first could then hit a VM that another adds."""
        if isinstance(victim.intent, Unanswered):
            return victim.intent.at + LATEST_ARRIVAL
        return super().delete_again_at(victim)

    def after_lost_delete(self, ledger: Ledger, victim: Deleting) -> Ledger:
        """A delete cannot be fenced, so no surge may reuse its id while it may be on its way."""
        if not isinstance(victim.intent, Unanswered):
            return ledger
        arrived = self.delete_again_at(victim)
        return replace(ledger, surge_after=max(arrived, ledger.surge_after or arrived))

    @cached_property
    def inherited_nodes(self) -> Sequence[Node]:
        """An image is trusted to report its VM's uid only if one of its Nodes does."""
        return [node for node, vm in self._strangers if vm.image in self._trusted_images]

    def new_leftovers(self, ledger: Ledger) -> Iterable[Node]:
        pool, read_at = self._pool, self._snapshot.pool_read_at
        # With an older or a torn list, a Node may belong to a VM that we have yet to see.
        just_read = self._snapshot.now - read_at < _JUST_READ
        list_is_whole = just_read and len(pool.instances) >= pool.capacity
        in_use = {instance.provider_id for instance in pool.instances}
        inherited = self._inherited_by_our_surge() | self._silent_under_another_vm(ledger)
        inherited -= {each.boot for each in ledger.leftovers}
        for node in self._snapshot.nodes:
            has_no_vm = node.provider_id and node.provider_id not in in_use
            predates_list = node.created < read_at - _JUST_READ
            if node.boot in inherited or (list_is_whole and has_no_vm and predates_list):
                yield node

    def _inherited_by_our_surge(self) -> set[str]:
        """The boots of the Nodes whose VM went, and whose id we reused, between two reads."""
        surge = self._snapshot.ledger.surge
        if surge is None or not surge.boots:
            return set()
        born = {instance.provider_id for instance in self.newborn(surge)}
        earlier = set(surge.boots.split())
        boots = (node.boot for node in self._snapshot.nodes if node.provider_id in born)
        return {boot for boot in boots if fingerprint(boot) in earlier}

    def _silent_under_another_vm(self, ledger: Ledger) -> set[str]:
        """The same for ids that others reused. It needs a pool whose Ready Nodes show their uid.

        A VM with no Node is left alone unless it is ours, so only ours need a trusted image.
        """
        trusted = self._trusted_images
        if not trusted or any(node.ready for node, _ in self._strangers):
            return set()
        ours = {each.uid for each in ledger.tracked()}
        return {
            node.boot
            for node, vm in self._strangers
            if node.ready is None and (vm.image in trusted or vm.uid not in ours)
        }

    @cached_property
    def _trusted_images(self) -> set[str | None]:
        return {vm.image for node, vm in self._with_a_uuid if node.shows_uid(vm.uid)}

    @cached_property
    def _strangers(self) -> list[tuple[Node, Instance]]:
        return [(node, vm) for node, vm in self._with_a_uuid if not node.shows_uid(vm.uid)]

    @cached_property
    def _with_a_uuid(self) -> list[tuple[Node, Instance]]:
        vms = {instance.provider_id: instance for instance in self._pool.instances}
        nodes = (n for n in self._snapshot.nodes if n.system_uuid and n.provider_id in vms)
        return [(node, vms[node.provider_id]) for node in nodes]
