"""DaemonSets, rollouts, and failures that are not certain."""

import pytest

from tests.support import judge, node, obj, pod, pod_affinity, rules, workload

NODES = [node("a", {"disk": "ssd"}), node("b"), node("c")]
APART = {"affinity": pod_affinity("podAntiAffinity", "app")}
PORT = {"containers": [{"name": "app", "image": "app", "ports": [{"containerPort": 80, "hostPort": 80}]}]}
FULL = pod("full", nodeName="a", requests={"cpu": 4})


def rolling(surge, unavailable):
    return {"strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}


@pytest.mark.parametrize(
    ("spec", "controller", "stuck"),
    [
        pytest.param(APART, {}, True, id="a quarter of three rounds down to none"),
        pytest.param(PORT, {}, True, id="a host port"),
        pytest.param({"requests": {"cpu": 3}}, {}, True, id="full nodes"),
        pytest.param(APART, {"replicas": 2}, False, id="a spare node"),
        pytest.param(APART, rolling(1, 1), False, id="one may be unavailable"),
        pytest.param(APART, rolling("0%", "10%"), False, id="both rounding to none lets one go"),
        pytest.param(APART, {"strategy": {"type": "Recreate"}}, False, id="Recreate"),
        pytest.param(
            {"affinity": pod_affinity("podAntiAffinity", "app", matchLabelKeys=["pod-template-hash"])},
            {},
            False,
            id="only pods of one revision repel each other",
        ),
    ],
)
def test_a_rollout_needs_room_for_its_surge(spec, controller, stuck):
    result = judge(workload(controller={"replicas": 3, **controller}, **spec), cluster=NODES)
    assert (result.verdict, rules(result)) == ("fits", ["rollout-deadlock"] if stuck else [])


@pytest.mark.parametrize(
    ("spec", "stuck"), [(PORT, True), ({"requests": {"cpu": 3}}, True), ({"requests": {"cpu": 2}}, False)]
)
def test_a_daemon_set_that_surges_needs_room_for_two_on_each_node(spec, stuck):
    subject = workload("DaemonSet", controller={"updateStrategy": rolling(1, 0)["strategy"]}, **spec)
    assert rules(judge(subject, cluster=NODES)) == (["rollout-deadlock"] if stuck else [])


@pytest.mark.parametrize(
    ("spec", "other", "stuck"),
    [
        pytest.param({"requests": {"cpu": 3}}, {"requests": {"cpu": 2}}, False, id="it can evict for room"),
        pytest.param(PORT, PORT, False, id="it can evict for a port"),
        pytest.param({"requests": {"cpu": 3}, "nodeSelector": {"disk": "ssd"}}, {}, True, id="evicting is no help"),
    ],
)
def test_a_surge_pod_may_preempt(spec, other, stuck):
    subject = workload(priorityClassName="system-node-critical", **spec)
    result = judge(subject, cluster=[*NODES[:2], pod("other", nodeName="b", **other)])
    assert rules(result) == (["rollout-deadlock"] if stuck else [])


def test_a_workloads_own_pods_are_not_in_its_way():
    own = pod("app-0", labels={"app": "app"}, owner=("StatefulSet", "app"), nodeName="a", **APART)
    assert judge(workload("StatefulSet", controller={"replicas": 3}, **APART), cluster=[*NODES, own]).verdict == "fits"


@pytest.mark.parametrize(("host_network", "expected"), [(False, ["cordoned"]), (True, ["cordoned", "no-network"])])
def test_daemons_tolerate_a_nodes_conditions_and_nothing_else(host_network, expected):
    nodes = [
        node("cordoned", unschedulable=True),
        node("no-network", taints=["node.kubernetes.io/network-unavailable:NoSchedule"]),
        node("tainted", taints=["dedicated:NoSchedule"]),
    ]
    result = judge(workload("DaemonSet", hostNetwork=host_network), cluster=nodes)
    assert (result.verdict, list(result.nodes)) == ("fits", expected)


SSD = obj("v1", "Namespace", "default", {"annotations": {"scheduler.alpha.kubernetes.io/node-selector": "disk=ssd"}})


@pytest.mark.parametrize(
    ("spec", "other", "runs"),
    [
        pytest.param({}, SSD, ["a"], id="an injected selector"),
        pytest.param({"requests": {"cpu": 1}}, FULL, ["b", "c"], id="resources"),
        pytest.param(PORT, pod("other", nodeName="b", **PORT), ["a", "c"], id="a host port"),
    ],
)
def test_daemons_are_stranded_by_what_their_controller_does_not_see(spec, other, runs):
    result = judge(workload("DaemonSet", **spec), cluster=[*NODES, other], enable_admission_plugins="PodNodeSelector")
    assert (result.verdict, list(result.nodes), rules(result)) == ("partial", runs, ["daemonset-stranded"])


@pytest.mark.parametrize(
    ("spec", "verdict"),
    [
        pytest.param({"requests": {"cpu": 1}}, "pending", id="equal priority"),
        pytest.param({"requests": {"cpu": 1}, "priorityClassName": "system-node-critical"}, "unknown", id="preemption"),
        pytest.param({"requests": {"cpu": 5}, "priorityClassName": "system-node-critical"}, "pending", id="in vain"),
        pytest.param({"schedulerName": "other"}, "unknown", id="another scheduler"),
        pytest.param({"schedulingGates": [{"name": "quota"}]}, "unknown", id="a scheduling gate"),
    ],
)
def test_what_is_not_modelled_is_unknown(spec, verdict):
    assert judge(pod(**spec), cluster=[NODES[0], FULL]).verdict == verdict
