"""The slow way to berth's answer: load a real control plane, and let it schedule."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import yaml

from conformance.harness.controlplane import ControlPlane
from conformance.harness.programs import program

_CLIENTS = 8
_PATIENCE = 1800


def pending_on_real_control_plane(folder):
    """The Deployments that are left with Pending pods, and the seconds from a ready API server to that answer."""
    objects = [_as_new(each) for each in json.loads((folder / "cluster.json").read_text())["items"]]
    deployments = list(yaml.load_all((folder / "workloads.yaml").read_text(), yaml.CSafeLoader))
    expected = sum(each["spec"]["replicas"] for each in deployments)
    program("kube-scheduler")
    with ControlPlane() as cluster, ThreadPoolExecutor(_CLIENTS) as pool:
        started = time.perf_counter()
        for kind in ("Namespace", "Node", "Pod"):
            list(pool.map(cluster.create, [each for each in objects if each["kind"] == kind]))
        cluster.start_scheduler()
        cluster.start_controllers(["deployment", "replicaset"])
        list(pool.map(cluster.create, deployments))

        def settled():
            pods = cluster.list("v1", "Pod", labelSelector="pod-template-hash!=7d9f")
            return len(pods) == expected and all(each["status"].get("conditions") for each in pods) and pods

        pods = cluster.wait_until(settled, "the scheduler to try every pod", _PATIENCE, interval=2)
        seconds = time.perf_counter() - started
    return {each["metadata"]["labels"]["app"] for each in pods if not each["spec"].get("nodeName")}, seconds


def _as_new(stored):
    """A bound pod takes its room whatever its status, so the extra call that would set one is spared."""
    metadata = {key: value for key, value in stored["metadata"].items() if key not in ("resourceVersion", "uid")}
    return {**stored, "metadata": metadata, "status": stored["status"] if stored["kind"] == "Node" else {}}
