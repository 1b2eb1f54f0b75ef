"""The API server's validation of resources, ports and replica counts (pkg/apis/{core,apps}/validation)."""

from __future__ import annotations

import re
from collections.abc import Iterator

from berth.model.labels import key_problem
from berth.model.pod import Container, Pod
from berth.model.quantity import CPU, EPHEMERAL_STORAGE, MEMORY, UNIT, format_quantity, is_extended, parse_quantity
from berth.model.wording import nearest
from berth.model.workload import Fault, Workload

_STANDARD = (CPU, MEMORY, EPHEMERAL_STORAGE)
_PROTOCOLS = ("TCP", "UDP", "SCTP")


def resource_faults(pod: Pod) -> Iterator[Fault]:
    for container in pod.containers + pod.init_containers:
        yield from _amounts(container)
    if own := pod.resources:
        yield from _amounts(own)
        for name, amount in (own.limits | own.requests).items():
            if name not in (CPU, MEMORY) and not name.startswith("hugepages-"):
                yield Fault("only cpu, memory and hugepages may be set for a whole pod", amount.origin)
        for name, total in pod.container_requests().items():
            if (whole := own.requests.get(name)) and whole.milli < total.milli:
                yield Fault(f"the containers request more {name}: {format_quantity(name, total.milli)}", whole.origin)
        for container in pod.containers:
            for name, limit in container.limits.items():
                if (whole := own.limits.get(name)) and whole.milli < limit.milli:
                    yield Fault(
                        f"this is above the whole pod's limit of {format_quantity(name, whole.milli)}", limit.origin
                    )


def port_faults(pod: Pod) -> Iterator[Fault]:
    yield from _ports(pod.containers, pod.host_network)
    for container in pod.init_containers:  # they run one at a time, so they may share a port
        yield from _ports((container,), False)


def _ports(containers: tuple[Container, ...], host_network: bool) -> Iterator[Fault]:
    taken = set()
    for port in (port for container in containers for port in container.ports):
        if not 0 <= port.host_port <= 65535:
            yield Fault("a port must be from 1 to 65535", port.origin)
        elif port.protocol not in _PROTOCOLS:
            meant = nearest(port.protocol, _PROTOCOLS)
            message = f"a port's protocol must be TCP, UDP or SCTP, not {port.protocol!r}"
            yield Fault(message, port.origin, f"write `{meant}`" if meant else "")
        elif host_network and port.host_port != port.container_port:
            yield Fault("with hostNetwork, hostPort must equal containerPort", port.origin, "remove hostPort")
        elif port.host_port and (held := (port.host_ip, port.protocol, port.host_port)) in taken:
            yield Fault(f"the pod takes host port {port.host_port}/{port.protocol} twice", port.origin)
        elif port.host_port:
            taken.add(held)


def controller_faults(workload: Workload) -> Iterator[Fault]:
    if workload.replicas < 0:
        yield Fault("replicas cannot be negative", workload.origin.at("spec", "replicas"))
    if update := workload.rolling_update:
        limits = {"maxSurge": update.max_surge, "maxUnavailable": update.max_unavailable}
        for name, limit in limits.items():
            if limit < 0 if isinstance(limit, int) else not re.fullmatch(r"[0-9]{1,9}%", limit):
                yield Fault(
                    f"{name} must be a number of pods, unquoted, or a percentage such as 25%", update.origin.at(name)
                )
        if all(limit in (0, "0%") for limit in limits.values()):
            yield Fault("maxSurge and maxUnavailable cannot both be 0", update.origin, "set one of them to 1")


def _amounts(container: Container) -> Iterator[Fault]:
    for name, amount in (container.limits | container.requests).items():
        limit, huge = container.limits.get(name), name.startswith("hugepages-")
        if amount.milli < 0:
            yield Fault("a quantity cannot be negative", amount.origin)
        elif limit and amount.milli > limit.milli:
            whose = f"{limit.origin.via}'s default" if limit.origin.via else "its"
            yield Fault(
                f"the {name} request is above {whose} limit of {format_quantity(name, limit.milli)}",
                amount.origin,
                "raise the limit to the request",
            )
        elif name in _STANDARD:
            continue
        elif "/" not in name and not huge:
            meant = nearest(name, _STANDARD)
            yield Fault(
                f"{name!r} is not a resource",
                amount.origin,
                f"write `{meant}`" if meant else "give its domain, as in nvidia.com/gpu",
            )
        elif problem := key_problem(name):
            yield Fault(problem, amount.origin)
        elif name.startswith("requests.") and "kubernetes.io/" not in name:
            yield Fault("only a ResourceQuota puts `requests.` before a resource's name", amount.origin, "remove it")
        elif huge and not _is_whole_pages(name, amount.milli):
            yield Fault(f"this is not a whole number of pages of {name.removeprefix('hugepages-')}", amount.origin)
        elif (huge or is_extended(name)) and (not limit or limit.milli != amount.milli):
            yield Fault(f"{name} cannot be overcommitted, so it needs a limit equal to its request", amount.origin)
        elif is_extended(name) and amount.milli % UNIT:
            yield Fault(f"{name} must be a whole number", amount.origin)
        elif huge and not {CPU, MEMORY} & (container.requests | container.limits).keys():
            yield Fault("huge pages need a cpu or memory request beside them", amount.origin)


def _is_whole_pages(resource: str, milli: int) -> bool:
    try:
        page = parse_quantity(resource.removeprefix("hugepages-"))
    except ValueError:
        return False
    return page > 0 and milli % page == 0
