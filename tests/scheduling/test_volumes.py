"""Where claims let a pod run."""

import pytest

from conformance.differential.generate.common import BETA_ZONE, node_terms
from conformance.differential.generate.storage import allowed_topology, bound_claim, claim_spec, storage_class, volume
from tests.support import HOSTNAME, ZONE, expression, judge, node, obj, pod, pod_affinity, workload

NODES = [node("a", {ZONE: "east"}), node("b", {ZONE: "west"}), node("c")]
LOCAL = storage_class("local", "kubernetes.io/no-provisioner")


def mounting(*claims, **spec):
    return pod(volumes=[{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in claims], **spec)


def on(*names):
    return {"required": node_terms(expression(HOSTNAME, "In", *names))}


def waiting(name, class_name="local", size="10Gi", annotations=None):
    spec = claim_spec(size, storageClassName=class_name)
    return obj("v1", "PersistentVolumeClaim", name, {"annotations": annotations or {}}, spec=spec)


def free(name, where, size="10Gi", **spec):
    return volume(name, "Available", size=size, storageClassName="local", nodeAffinity=on(*where), **spec)


BY_NAME = {"required": {"nodeSelectorTerms": [{"matchFields": [expression("metadata.name", "In", "a")]}]}}
ZONAL = storage_class("zonal", allowedTopologies=[allowed_topology({ZONE: ["west"]})])
SELECTED = {"volume.kubernetes.io/selected-node": "a"}
RESERVED = {"namespace": "default", "name": "x"}


@pytest.mark.parametrize(
    ("objects", "version", "expected"),
    [
        pytest.param(bound_claim("x", "default", nodeAffinity=on("b")), "1.34", "b", id="a volume's affinity"),
        pytest.param(bound_claim("x", "default", nodeAffinity=BY_NAME), "1.34", "abc", id="matchFields always holds"),
        pytest.param(bound_claim("x", "default", {ZONE: "west__north"}), "1.34", "bc", id="a volume's zones"),
        pytest.param(bound_claim("x", "default", {BETA_ZONE: "west"}), "1.34", "bc", id="the beta label is translated"),
        pytest.param(bound_claim("x", "default", {BETA_ZONE: "west"}), "1.25", "c", id="but once was not"),
        pytest.param(bound_claim("other", "default"), "1.34", "", id="a missing claim"),
        pytest.param([ZONAL, waiting("x", "zonal")], "1.34", "b", id="allowed topologies"),
        pytest.param([LOCAL, waiting("x"), free("v", "a"), free("w", "b", "1Gi")], "1.34", "a", id="a free volume"),
        pytest.param(
            [LOCAL, waiting("x"), free("v", "a"), free("w", "b", claimRef=RESERVED)], "1.34", "b", id="a reserved one"
        ),
        pytest.param(
            [storage_class("any"), waiting("x", "any", annotations=SELECTED)], "1.34", "a", id="a chosen node"
        ),
        pytest.param(
            [LOCAL, waiting("x", annotations=SELECTED), free("v", "a")], "1.34", "", id="which must provision"
        ),
    ],
)
def test_one_claim(objects, version, expected):
    assert "".join(judge(mounting("x"), cluster=NODES + objects, kube_version=version).nodes) == expected


def test_two_claims_need_two_volumes():
    volumes = [free("only", "a", "50Gi"), free("large", "b", "50Gi"), free("small", "b")]
    cluster = [*NODES, LOCAL, waiting("x", size="50Gi"), waiting("other"), *volumes]
    assert list(judge(mounting("x", "other"), cluster=cluster).nodes) == ["b"]


@pytest.mark.parametrize(("mode", "verdict"), [("ReadWriteOncePod", "pending"), ("ReadWriteOnce", "fits")])
def test_a_claim_for_one_pod_is_held_by_its_user(mode, verdict):
    cluster = [*NODES, *bound_claim("x", "default", modes=[mode]), mounting("x", name="user", nodeName="a")]
    assert judge(mounting("x"), cluster=cluster).verdict == verdict


@pytest.mark.parametrize(
    ("places", "policy", "placed"),
    [
        pytest.param(["a", "b", "c"], "OrderedReady", 3, id="each ordinal has its own node"),
        pytest.param(["a", "z", "c"], "OrderedReady", 1, id="a stuck pod holds up the rest"),
        pytest.param(["a", "z", "c"], "Parallel", 2, id="unless they start in parallel"),
        pytest.param(["a", "a", "c"], "Parallel", 2, id="two volumes on one node"),
        pytest.param(["a", "b", "ab"], "OrderedReady", 2, id="earlier pods fill a later one's nodes"),
        pytest.param(["ab", "ab", "a"], "OrderedReady", 2, id="a later pod needs one of the earlier ones' nodes"),
    ],
)
def test_a_stateful_set_follows_the_claim_of_each_ordinal(places, policy, placed):
    claims = [
        o for i, each in enumerate(places) for o in bound_claim(f"data-app-{i}", "default", nodeAffinity=on(*each))
    ]
    templates = [{"metadata": {"name": "data"}, "spec": claim_spec()}]
    controller = {"replicas": 3, "podManagementPolicy": policy, "volumeClaimTemplates": templates}
    subject = workload("StatefulSet", controller=controller, affinity=pod_affinity("podAntiAffinity", "app"))
    result = judge(subject, cluster=NODES + claims)
    assert result.verdict == "fits" if placed == 3 else f"only {placed} of its 3" in result.message
