"""What a workload's own pods, its siblings and its controller mean for its verdict."""

import pytest

from tests.support import HOSTNAME, REQUIRED, check, judge, node, obj, pod, pod_affinity, pod_spec, rules, workload

PORT = [{"name": "app", "ports": [{"containerPort": 80, "hostPort": 80}]}]
APART = {"affinity": pod_affinity("podAntiAffinity", "db")}


def near(**labels):
    return {"podAffinity": {REQUIRED: [{"labelSelector": {"matchLabels": labels}, "topologyKey": HOSTNAME}]}}


def mounting(claim):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]


def stateful(replicas=1, **claim):
    templates = [{"metadata": {"name": "data"}, "spec": claim}]
    return workload("StatefulSet", "db", controller={"replicas": replicas, "volumeClaimTemplates": templates})


def volume(name, **spec):
    return obj("v1", "PersistentVolume", name, spec={"storageClassName": "local", **spec})


@pytest.mark.parametrize(
    ("manifest", "running"),
    [
        pytest.param(
            obj("monitoring.coreos.com/v1", "Prometheus", "k8s", spec=APART),
            pod("prometheus-k8s-0", labels={"app": "db"}, owner=("StatefulSet", "prometheus-k8s"), nodeName="a"),
            id="an operator's",
        ),
        pytest.param(
            pod("web-1-x", owner=("ReplicaSet", "web-1"), containers=PORT),
            pod("web-1-x", owner=("ReplicaSet", "web-1"), containers=PORT, nodeName="a"),
            id="the pod itself",
        ),
        pytest.param(
            workload("Job", "migrate-20261225", containers=PORT),
            pod("migrate-20261225-x", owner=("Job", "migrate-20261225"), containers=PORT, nodeName="a"),
            id="a Job's that is named like a CronJob's",
        ),
    ],
)
def test_own_pods_do_not_count_against_it(manifest, running):
    stranger = {**running, "metadata": {"name": "stranger", "labels": running["metadata"]["labels"]}}
    assert [judge(manifest, cluster=[node("a"), each]).verdict for each in (running, stranger)] == ["fits", "pending"]


@pytest.mark.parametrize(
    ("labels", "sibling", "verdict"),
    [
        ({"job-name": "app"}, pod("other"), "fits"),
        ({"statefulset.kubernetes.io/pod-name": "db-0"}, stateful(), "fits"),
        ({"statefulset.kubernetes.io/pod-name": "db-1"}, stateful(), "pending"),
        ({"app": "db"}, workload(name="db", controller={"replicas": 0}), "pending"),
        ({"prometheus": "k8s"}, obj("monitoring.coreos.com/v1", "Prometheus", "k8s", spec=APART), "unknown"),
    ],
)
def test_affinity_is_met_by_the_labels_that_controllers_give_pods(labels, sibling, verdict):
    cluster = [node("a"), pod("running", nodeName="a")]
    assert judge(workload("Job", affinity=near(**labels)), sibling, cluster=cluster).verdict == verdict


def test_affinity_into_a_namespace_of_which_nothing_was_shown_is_open():
    manifest, cluster = (
        pod(affinity=pod_affinity("podAffinity", "db", namespaces=["data"])),
        [node("a"), pod("x", nodeName="a")],
    )
    assert judge(manifest, cluster=cluster).verdict == "unknown"
    assert judge(manifest, cluster=[*cluster, obj("v1", "Namespace", "data")]).verdict == "pending"


def test_pods_that_were_shown_without_their_nodes_decide_nothing():
    report = check(pod(affinity=near(app="db")), cluster=[pod("db", nodeName="a")])
    assert report.workloads[0].verdict == "fits"
    assert any("no running pods" in each for each in report.unchecked)


def test_a_claim_that_a_sibling_will_make_is_not_missing():
    cluster = [node("a"), obj("v1", "PersistentVolumeClaim", "other")]
    verdicts = [
        judge(pod(volumes=mounting(name)), stateful(), cluster=cluster).verdict for name in ("data-db-0", "data-x-0")
    ]
    assert verdicts == ["fits", "pending"]


def test_the_newest_default_storage_class_is_the_default():
    def default(name, year, provisioner):
        metadata = {
            "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
            "creationTimestamp": f"{year}-01-01T00:00:00Z",
        }
        return obj("storage.k8s.io/v1", "StorageClass", name, metadata, provisioner=provisioner)

    def verdict(year):
        classes = default("a", 2024, "kubernetes.io/no-provisioner"), default("b", year, "csi")
        return judge(stateful(), cluster=[node("a"), volume("unrelated"), *classes]).verdict

    assert (verdict(2025), verdict(2023)) == ("fits", "pending")


@pytest.mark.parametrize(
    ("objects", "placed"),
    [
        pytest.param(
            [volume(f"pv-{n}", claimRef={"namespace": "default", "name": f"data-db-{n}"}) for n in range(3)],
            None,
            id="each reserved",
        ),
        pytest.param(
            [
                obj("v1", "PersistentVolumeClaim", "data-db-0", spec={"volumeName": "bound"}),
                volume("bound", claimRef={"namespace": "default", "name": "data-db-0"}),
                volume("free"),
            ],
            2,
            id="one bound and one free",
        ),
    ],
)
def test_a_statefulset_needs_a_volume_for_each_new_claim(objects, placed):
    local = obj("storage.k8s.io/v1", "StorageClass", "local", provisioner="kubernetes.io/no-provisioner")
    result = judge(stateful(3, storageClassName="local"), cluster=[node("a"), local, *objects])
    assert [each.message.partition(" can ")[2] for each in result.findings] == (
        [f"place only {placed} of its 3 replicas"] if placed else []
    )


def test_a_pending_pod_with_a_selector_that_its_template_lacks_is_not_passed_over():
    waiting = pod("app-0", owner=("StatefulSet", "app"), nodeSelector={"pool": "general"})
    result = judge(cluster=[node("a"), workload("StatefulSet"), waiting])
    assert (result.verdict, "app-0 is Pending with pool=general" in result.message) == ("unknown", True)


def test_a_stored_pod_among_the_paths_is_judged_as_it_was_submitted():
    term = {"labelSelector": {"matchLabels": {"app": "app"}}, "topologyKey": HOSTNAME, "matchLabelKeys": ["app"]}
    stored = pod(priority=0, affinity={"podAntiAffinity": {REQUIRED: [term]}})
    cluster = [node("a"), obj("scheduling.k8s.io/v1", "PriorityClass", "later", value=5, globalDefault=True)]
    assert judge(stored, cluster=cluster).verdict == "rejected"
    stored["metadata"]["uid"] = "1"
    assert judge(stored, cluster=cluster).verdict == "fits"


@pytest.mark.parametrize(
    ("groups", "verdict"),
    [([3], "unknown"), ([2], "partial"), ([2, 2], "unknown")],
    ids=["room to grow", "at its largest", "groups that cannot be told apart"],
)
def test_a_new_node_may_have_the_labels_that_its_groups_nodes_have(groups, verdict):
    nodes = [node(name, {"pool": "g", "gpu.present": "true"}) for name in "ab"]
    declared = {
        "nodeGroups": [{"name": f"g{n}", "labels": {"pool": "g"}, "maxSize": size} for n, size in enumerate(groups)]
    }
    manifest = workload(controller={"replicas": 3}, nodeSelector={"gpu.present": "true"}, containers=PORT)
    assert judge(manifest, cluster=nodes, variables=declared).verdict == verdict


@pytest.mark.parametrize(
    ("kind", "api_version"), [("Deployment", "apps/v2"), ("Job", "batch/v1beta1"), ("DaemonSet", "extensions/v1beta1")]
)
def test_an_api_version_that_is_not_served_is_refused(kind, api_version):
    assert rules(judge(workload(kind) | {"apiVersion": api_version})) == ["admission-rejected"]


def test_a_hand_written_workload_in_the_cluster_input_is_refused_rather_than_crashed_on():
    broken = workload(controller={"strategy": {"rollingUpdate": {"maxSurge": "one"}}})
    assert judge(cluster=[node("a"), broken]).verdict == "rejected"


def test_a_pod_template_that_leaves_its_containers_to_an_operator_is_read():
    spec = {"nodeSets": [{"podTemplate": {"spec": {"nodeSelector": {"pool": "none"}}}}]}
    assert judge(obj("elastic.example/v1", "Search", "x", spec=spec), cluster=[node("a")]).verdict == "pending"


def test_placement_in_a_kind_that_berth_does_not_know_is_named_as_unchecked():
    unknown = obj("example.com/v1", "Database", "x", spec={"scheduling": {"nodeSelector": pod_spec()}})
    assert any(each.startswith("placement in Database x") for each in check(pod(), unknown).unchecked)


def test_a_number_that_the_api_server_cannot_hold_is_refused():
    assert judge(workload(controller={"replicas": 12345678901234567890})).verdict == "rejected"
