import time
from functools import cache
from random import Random

import pytest

from nodemolt_lab.clouds.clusterapi.kinds import DRAIN_RULE, SUBRESOURCES, Dialect
from nodemolt_lab.memory import MemoryCluster
from nodemolt_lab.sandbox.control_plane import ControlPlane
from nodemolt_lab.sandbox.fronts import clusterapi as served
from nodemolt_lab.simulation import Simulation
from tests.clusterapi.bed import Bed, real_definitions
from tests.common import VirtualClock


@pytest.fixture(scope="package")
def plane_serving():
    """An apiserver with Cluster API's own CRDs, at one version at a time."""
    with ControlPlane(controllers=False) as plane:

        @cache
        def definitions(version):
            own = list(real_definitions(only="v1beta1" if version == "v1beta1" else None))
            return own + [
                Dialect(version).definition(kind)
                for kind in SUBRESOURCES
                if kind == DRAIN_RULE or not kind.startswith("Machine")
            ]

        installed = []

        def serve(version):
            if installed:
                served.empty(plane.api, served.install(plane.api))
            if installed != (wanted := definitions(version)):
                for each in installed:
                    plane.api.delete(served.DEFINITIONS, each["metadata"]["name"])
                for each in wanted:
                    while plane.api.get(served.DEFINITIONS, each["metadata"]["name"]):
                        time.sleep(0.05)
                    plane.api.create(served.DEFINITIONS, each)
                installed[:] = wanted
                served.install(plane.api)
            return plane

        yield serve


@pytest.fixture(
    scope="package",
    params=[
        ("memory", "v1beta1"),
        pytest.param(("real", "v1beta2"), marks=pytest.mark.long),
        pytest.param(("real", "v1beta1"), marks=pytest.mark.long),
    ],
    ids="-".join,
)
def where(request):
    return request.param


@pytest.fixture
def bed(where, request):
    clock, dialect = VirtualClock(), Dialect(where[1])
    if where[0] == "real":
        plane = request.getfixturevalue("plane_serving")(dialect.version)
        bed = Bed(plane.api, dialect, clock)
        bed.plane = plane
        return bed
    cluster = MemoryCluster(clock, Random(0))
    for kind, subresources in SUBRESOURCES.items():
        cluster.register(dialect.resource(kind), kind, subresources)
    return Bed(cluster.api("test"), dialect, clock)


@pytest.fixture
def sim():
    with Simulation(cloud="clusterAPI") as sim:
        yield sim
