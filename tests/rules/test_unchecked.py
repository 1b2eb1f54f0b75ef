import pytest

from tests.support import check, node, obj, pod, rules, workload

CLAIM = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


@pytest.mark.parametrize(
    ("spec", "other", "verdict"),
    [
        ({"runtimeClassName": "x"}, obj("node.k8s.io/v1", "RuntimeClass", "other"), "rejected"),
        ({"priorityClassName": "x"}, obj("scheduling.k8s.io/v1", "PriorityClass", "other", value=1), "rejected"),
        (CLAIM, obj("v1", "PersistentVolumeClaim", "other"), "pending"),
    ],
)
def test_a_named_object_is_missing_for_certain_only_among_others_of_its_kind(spec, other, verdict):
    unshown = check(pod(**spec), cluster=[node("node")])
    assert (unshown.workloads[0].verdict, rules(unshown), unshown.exit_code()) == ("unknown", ["unverified"], 0)
    assert check(pod(**spec), cluster=[node("node"), other]).workloads[0].verdict == verdict


@pytest.mark.parametrize(
    ("spec", "topic"),
    [
        ({"schedulerName": "volcano"}, "another scheduler"),
        ({"resourceClaims": [{"name": "gpu"}]}, "DRA"),
        ({"priorityClassName": "system-node-critical", "requests": {"cpu": "2"}}, "preemption"),
    ],
)
def test_what_is_not_modelled_is_named(spec, topic):
    report = check(pod(**spec), cluster=[node("node"), pod("big", nodeName="node", requests={"cpu": "3"})])
    assert report.workloads[0].verdict == "unknown"
    assert any(each.startswith(topic) for each in report.unchecked)


def test_running_pods_are_unchecked_until_some_are_shown():
    def mentions_pods(cluster):
        return any("running pods" in each for each in check(pod(), cluster=cluster).unchecked)

    assert (mentions_pods([node("node")]), mentions_pods([node("node"), pod("other", nodeName="node")])) == (
        True,
        False,
    )


def test_a_field_that_the_version_drops_is_reported_only_if_that_changes_placement():
    def findings(cpu):
        sidecar = {"name": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": cpu}}}
        return rules(
            check(pod(requests={"cpu": "1"}, initContainers=[sidecar]), cluster=[node("node")], kube_version="1.25")
        )

    assert (findings("3500m"), findings("100m")) == (["ineffective-setting"], [])


@pytest.mark.parametrize(("keys", "named"), [(["zone"], False), (["zone", "rack"], True)])
def test_replicas_under_limits_that_interact_are_not_vouched_for(keys, named):
    spread = [
        {
            "maxSkew": 1,
            "topologyKey": key,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": {"app": "app"}},
        }
        for key in keys
    ]
    report = check(
        workload(controller={"replicas": 2}, topologySpreadConstraints=spread),
        cluster=[node("a", dict.fromkeys(keys, "x"))],
    )
    assert any("order of placement" in each for each in report.unchecked) is named
