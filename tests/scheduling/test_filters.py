"""Which nodes each filter leaves, by version."""

import pytest

from tests.support import HOSTNAME, REQUIRED, ZONE, expression, judge, node, node_affinity, obj, pod, pod_affinity

NODES = [node("a", {ZONE: "east", "cores": "8"}), node("b", {ZONE: "east", "cores": "16"}), node("c", {"cores": ""})]
ANYTHING = [{"operator": "Exists"}]


def nodes_for(spec, *others, version="1.34", nodes=NODES):
    result = judge(pod(**spec), cluster=[*nodes, *others], kube_version=version)
    assert result.verdict == ("fits" if result.nodes else "pending")
    return "".join(result.nodes)


def container(name="app", **fields):
    return {"name": name, "image": "app", **fields}


def with_port(name="app", **port):
    return container(name, ports=[{"containerPort": 80, "hostPort": 80, **port}])


def with_cpu(name, cpu, **fields):
    return container(name, resources={"requests": {"cpu": cpu}}, **fields)


def spread(key=HOSTNAME, **fields):
    selector = {"matchLabels": {"app": "app"}}
    constraint = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}
    return {"topologySpreadConstraints": [constraint | fields]}


def twin(on, **spec):
    return pod(f"twin-{on}", labels={"app": "app"}, nodeName=on, **spec)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        pytest.param({"nodeSelector": {"cores": ""}}, "c", id="an empty value needs the label"),
        pytest.param({"affinity": node_affinity([expression(ZONE, "NotIn", "east")])}, "c", id="NotIn needs no label"),
        pytest.param({"affinity": node_affinity([expression("cores", "Gt", "9")])}, "b", id="Gt is numeric"),
        pytest.param({"affinity": node_affinity([expression("cores", "Lt", "x")])}, "", id="a non-number never holds"),
        pytest.param({"affinity": node_affinity([])}, "", id="an empty term matches nothing"),
        pytest.param({"affinity": node_affinity([], [expression(ZONE, "Exists")])}, "ab", id="any term will do"),
        pytest.param({"nodeName": "b"}, "b", id="nodeName"),
    ],
)
def test_node_affinity(spec, expected):
    assert nodes_for(spec) == expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        pytest.param({}, "c", id="PreferNoSchedule never filters"),
        pytest.param({"tolerations": [{"key": "k", "value": "v"}]}, "abc", id="no effect means every effect"),
        pytest.param({"tolerations": [{"key": "k", "value": "w"}]}, "c", id="the value must match"),
        pytest.param({"tolerations": ANYTHING}, "abcd", id="tolerating everything passes a cordon"),
        pytest.param({"nodeName": "a"}, "a", id="a kubelet ignores NoSchedule"),
        pytest.param({"nodeName": "b"}, "", id="a kubelet minds NoExecute"),
        pytest.param({"nodeName": "d"}, "d", id="a kubelet ignores a cordon"),
    ],
)
def test_taints_and_cordons(spec, expected):
    effects = zip("abc", ("NoSchedule", "NoExecute", "PreferNoSchedule"), strict=True)
    nodes = [*(node(name, taints=[f"k=v:{effect}"]) for name, effect in effects), node("d", unschedulable=True)]
    assert nodes_for(spec, nodes=nodes) == expected


SIDECAR_THEN_INIT = {"initContainers": [with_cpu("s", 2, restartPolicy="Always"), with_cpu("i", 2)]}


@pytest.mark.parametrize(
    ("spec", "version", "expected"),
    [
        pytest.param({"requests": {"cpu": 3}}, "1.34", "bc", id="an exact fit"),
        pytest.param({"requests": {"cpu": "3.0001"}}, "1.34", "c", id="quantities round up"),
        pytest.param({"containers": [container(resources={"limits": {"cpu": 4}})]}, "1.34", "c", id="a limit requests"),
        pytest.param(SIDECAR_THEN_INIT, "1.34", "c", id="an init container runs beside earlier sidecars"),
        pytest.param(SIDECAR_THEN_INIT, "1.25", "bc", id="a sidecar was a plain init container"),
        pytest.param({"resources": {"requests": {"cpu": 4}}}, "1.34", "c", id="pod-level requests"),
        pytest.param({"resources": {"requests": {"cpu": 4}}}, "1.29", "abc", id="pod-level requests were dropped"),
        pytest.param({"requests": {"memory": "1Gi"}}, "1.29", "abc", id="only what is requested is checked"),
        pytest.param({"requests": {"memory": "1Gi"}}, "1.25", "bc", id="any request once checked CPU too"),
        pytest.param({}, "1.25", "abc", id="no request never did"),
    ],
)
def test_resources(spec, version, expected):
    running = [pod("over", nodeName="a", requests={"cpu": 5}), pod("some", nodeName="b", requests={"cpu": 1})]
    finished = pod("done", nodeName="c", requests={"cpu": 4}) | {"status": {"phase": "Succeeded"}}
    assert nodes_for(spec, *running, finished, version=version) == expected


def test_a_node_takes_no_more_than_its_pod_count():
    assert nodes_for({}, twin("a"), nodes=[node("a", pods="1"), node("b", pods="1")]) == "b"


SIDECAR_PORT = {"initContainers": [with_port("sidecar") | {"restartPolicy": "Always"}]}
HOST_NETWORK = {"hostNetwork": True, "containers": [container(ports=[{"containerPort": 80}])]}


@pytest.mark.parametrize(
    ("one", "other", "version", "clash"),
    [
        ({"containers": [with_port()]}, {"containers": [with_port(hostIP="10.0.0.1")]}, "1.34", True),
        ({"containers": [with_port(hostIP="0.0.0.0")]}, {"containers": [with_port(hostIP="10.0.0.1")]}, "1.34", True),
        ({"containers": [with_port(hostIP="10.0.0.2")]}, {"containers": [with_port(hostIP="10.0.0.1")]}, "1.34", False),
        ({"containers": [with_port()]}, {"containers": [with_port(protocol="UDP")]}, "1.34", False),
        ({"containers": [with_port()]}, HOST_NETWORK, "1.34", True),
        ({"containers": [with_port()]}, {"initContainers": [with_port("init")]}, "1.34", False),
        ({"containers": [with_port()]}, SIDECAR_PORT, "1.34", True),
        ({"containers": [with_port()]}, SIDECAR_PORT, "1.29", False),
    ],
)
def test_host_ports_clash_whichever_pod_came_first(one, other, version, clash):
    for new, running in ((one, other), (other, one)):
        assert nodes_for(new, twin("a", **running), version=version) == ("bc" if clash else "abc")


@pytest.mark.parametrize(
    ("spec", "running", "version", "expected"),
    [
        pytest.param(spread(), "a", "1.34", "bc", id="the fullest node waits"),
        pytest.param(spread(ZONE), "", "1.34", "ab", id="a node needs the key"),
        pytest.param(spread(whenUnsatisfiable="ScheduleAnyway"), "a", "1.34", "abc", id="a soft one never filters"),
        pytest.param(spread(ZONE, minDomains=2), "a", "1.34", "", id="too few domains"),
        pytest.param(spread(ZONE, minDomains=2), "a", "1.25", "ab", id="minDomains was dropped"),
        pytest.param(spread() | {"nodeSelector": {ZONE: "east"}}, "ab", "1.34", "ab", id="unselected nodes are out"),
        pytest.param(
            spread(nodeAffinityPolicy="Ignore") | {"nodeSelector": {ZONE: "east"}}, "ab", "1.34", "", id="or are in"
        ),
        pytest.param(spread(labelSelector={}), "a", "1.34", "abc", id="an empty selector counts nothing"),
        pytest.param(spread(labelSelector={}), "a", "1.25", "bc", id="an empty selector counted everything"),
        pytest.param(spread(labelSelector={"matchLabels": {"a": "b c"}}), "", "1.25", "", id="an unparsable selector"),
    ],
)
def test_topology_spread(spec, running, version, expected):
    assert nodes_for(spec, *map(twin, running), version=version) == expected


@pytest.mark.parametrize(("version", "expected"), [("1.23", "a"), ("1.25", "ab")])
def test_a_node_without_the_key_once_counted_as_the_empty_domain(version, expected):
    nodes = [node("a", {"disk": "ssd"}), node("b", {"disk": ""}), node("c")]
    assert nodes_for(spread("disk"), twin("c"), nodes=nodes, version=version) == expected


@pytest.mark.parametrize(
    ("affinity", "version", "expected"),
    [
        pytest.param(pod_affinity("podAffinity", "db", ZONE), "1.34", "ab", id="affinity covers the domain"),
        pytest.param(pod_affinity("podAffinity", "app", ZONE), "1.34", "ab", id="the first needs only the key"),
        pytest.param(pod_affinity("podAffinity", "db", namespaces=["x"]), "1.34", "", id="another namespace"),
        pytest.param(pod_affinity("podAntiAffinity", "db", ZONE), "1.34", "c", id="anti-affinity needs no key"),
        pytest.param(pod_affinity("podAntiAffinity", "db", mismatchLabelKeys=["app"]), "1.34", "bc", id="label keys"),
        pytest.param(
            {
                "podAntiAffinity": {
                    REQUIRED: [
                        {"topologyKey": ZONE, "labelSelector": {"matchExpressions": [expression("a", "In", "*")]}}
                    ]
                }
            },
            "1.25",
            "",
            id="a value that is admitted but cannot be parsed",
        ),
    ],
)
def test_pod_affinity(affinity, version, expected):
    running = pod("db", nodeName="a"), pod("other", "x", nodeName="a")
    assert nodes_for({"affinity": affinity}, *running, version=version) == expected


@pytest.mark.parametrize(("namespace", "expected"), [("default", "c"), ("other", "abc")])
def test_running_pods_repel_within_their_namespace(namespace, expected):
    repels = pod("db", namespace, nodeName="a", affinity=pod_affinity("podAntiAffinity", "app", ZONE))
    assert nodes_for({}, repels) == expected


@pytest.mark.parametrize(("version", "verdict"), [("1.29", "fits"), ("1.34", "unknown")])
def test_a_negative_namespace_selector_can_hinge_on_the_patch_release(version, verdict):
    others = {"matchExpressions": [expression("team", "NotIn", "red")]}
    subject = pod(affinity=pod_affinity("podAntiAffinity", "db", namespaceSelector=others))
    cluster = [node("a"), obj("v1", "Namespace", "red", {"labels": {"team": "red"}}), pod("db", "red", nodeName="a")]
    result = judge(subject, cluster=cluster, kube_version=version)
    assert result.verdict == verdict
    assert ("patch release" in (result.message or "")) == (verdict == "unknown")
