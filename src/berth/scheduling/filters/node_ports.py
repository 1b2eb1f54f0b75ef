"""NodePorts."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from berth.model.node import Node
from berth.model.pod import ANY_ADDRESS, Pod, Port
from berth.model.version import Feature
from berth.scheduling.constraint import Constraint, Context
from berth.scheduling.nodes import mask_of

_EVERY_ADDRESS = ("", ANY_ADDRESS)


class FreePort(Constraint, frozen=True):
    plugin = "NodePorts"

    port: Port

    def need(self) -> str:
        return f"host port {self.port.host_port}/{self.port.protocol}"

    def lack(self, node: Node) -> str:
        return f"{self.need()} is taken"

    def cure(self, node: Node) -> str:
        return "use another host port, or none"


def constraints(pod: Pod, context: Context) -> Iterator[Constraint]:
    sidecars_count = context.cluster.version.has(Feature.SIDECARS_HOLD_PORTS)
    if pod.init_containers and not sidecars_count:
        pod = replace(pod, init_containers=())
    for port in pod.host_ports():
        held = context.obstacles.ports.get((port.protocol, port.host_port), {}).items()
        taken = mask_of(
            position
            for (ip, of_sidecar, position), pods in held
            if pods and (sidecars_count or not of_sidecar) and _overlap(ip, port.host_ip)
        )
        yield FreePort(port.origin, context.nodes.everywhere.without(taken), port)


def _overlap(one: str, other: str) -> bool:
    return one == other or one in _EVERY_ADDRESS or other in _EVERY_ADDRESS
