"""NodePorts."""

from __future__ import annotations

from collections.abc import Iterator

from berth.model.node import Node
from berth.model.pod import ANY_ADDRESS, Pod, Port
from berth.scheduling.constraint import Constraint, Context
from berth.scheduling.nodes import mask_of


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
    for port in pod.host_ports():
        held = context.obstacles.ports.get((port.protocol, port.host_port), {}).items()
        taken = mask_of(
            position
            for (ip, position), pods in held
            if pods and (ip == port.host_ip or ANY_ADDRESS in (ip, port.host_ip))
        )
        yield FreePort(port.origin, context.nodes.everywhere.without(taken), port)
