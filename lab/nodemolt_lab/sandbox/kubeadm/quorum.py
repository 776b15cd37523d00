"""Tells the witness of real etcd's members, from its own list and from which processes run."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from nodemolt_lab.audit.quorum import EtcdState, Member
from nodemolt_lab.clouds.compute.state import Vm
from nodemolt_lab.plumbing.process import SandboxError
from nodemolt_lab.sandbox.kubeadm.etcd_cluster import EtcdCluster, EtcdMember
from nodemolt_lab.sandbox.witness import Witness


class QuorumWatch:
    """etcd does not say who removed a member, so every removal is held against nodemolt."""

    def __init__(
        self, etcd: EtcdCluster, hosts: Callable[[], Mapping[EtcdMember, Vm]], witness: Witness
    ) -> None:
        self._etcd = etcd
        self._hosts = hosts
        self._witness = witness
        self._listed = etcd.listed()
        self._state = EtcdState()
        self._looking = threading.Lock()
        self.look()
        # Polling alone could put a member's removal after the deletion of its VM.
        witness.before_cloud_write.append(self.look)

    def look(self) -> None:
        with self._looking:
            # A VM that got the address of a listed member is not that member's host.
            known = sorted(self._hosts().items(), key=lambda each: bool(each[0].id))
            hosts = {m.peer_url: (vm, m.running) for m, vm in known}
            with suppress(SandboxError):  # With a quorum, this brings the list up to date.
                self._etcd.ask("/v3/maintenance/alarm", {"action": "GET"})
            with suppress(SandboxError):
                self._listed = self._etcd.listed()
            members = tuple(
                Member(each["ID"], host[0].vm_id, host[0].node_name, "isLearner" in each, host[1])
                for each in self._listed
                if (host := hosts.get(each["peerURLs"][0]))
            )
            if members != self._state.members:
                removed = {each.id for each in self._state.members} - {each.id for each in members}
                self._state = EtcdState(members)
                self._witness.etcd_changed(self._state, by_product=bool(removed))
