"""Whatever is wrong with a manifest or a cluster, the answer is a report or an InputError, never a crash."""

import copy
import json
import random

import pytest
import yaml

import berth
from berth.report.explain import render_explanation
from berth.report.json import render_json
from berth.report.text import render_text
from tests.support import HOSTNAME, MASTER, ZONE, expression, node, node_affinity, obj, pod, pod_affinity, workload

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    10**30,
    1.5,
    "",
    "x",
    "25%",
    "\u00e9\n",
    [],
    [None],
    [[]],
    ["x"],
    [{}],
    {},
    {"x": None},
    {"x": {}},
]
ODD_TEXT = [*"\t\n:-[]{}'\"&*!|>#%\\", "---\n", "<<: ", "? ", "\ufeff", "\x85", "\\ud800", "{{ x }}"]

SPEC = {
    "requests": {"cpu": "1"},
    "nodeSelector": {"pool": "a"},
    "tolerations": [{"key": MASTER, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}],
    "affinity": node_affinity([expression("gen", "Gt", "1")])
    | pod_affinity("podAntiAffinity", "app")
    | pod_affinity("podAffinity", "db", ZONE),
    "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}
    ],
    "initContainers": [{"name": "i", "restartPolicy": "Always", "ports": [{"containerPort": 1, "hostPort": 1}]}],
    "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}],
    "runtimeClassName": "r",
}
STRATEGY = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
MANIFESTS = [
    workload(controller={"replicas": 2, "strategy": STRATEGY}, **SPEC),
    workload("DaemonSet", controller={"updateStrategy": STRATEGY}, **SPEC),
    workload("StatefulSet", controller={"replicas": 3, "volumeClaimTemplates": [{"metadata": {"name": "d"}}]}, **SPEC),
    obj("argoproj.io/v1alpha1", "Rollout", "app", spec=workload(**SPEC)["spec"]),
]
TERMS = {"nodeSelectorTerms": [{"matchExpressions": [expression(ZONE, "In", "z")]}]}
CLUSTER = [
    *(node(name, {"pool": "a", "gen": "2", ZONE: "z"}, ["t:PreferNoSchedule"]) for name in ("a", "b")),
    pod(
        "db",
        owner=("ReplicaSet", "db-1"),
        nodeName="a",
        requests={"cpu": "1"},
        affinity=pod_affinity("podAntiAffinity", "x"),
    ),
    obj("v1", "Namespace", "default", {"annotations": {"scheduler.alpha.kubernetes.io/defaultTolerations": "[]"}}),
    obj("v1", "LimitRange", "l", spec={"limits": [{"type": "Container", "max": {"cpu": "2"}}]}),
    obj("v1", "PersistentVolumeClaim", "c", spec={"volumeName": "pv"}),
    obj("v1", "PersistentVolume", "pv", spec={"nodeAffinity": {"required": TERMS}}),
    obj("node.k8s.io/v1", "RuntimeClass", "r", overhead={"podFixed": {"cpu": "1m"}}),
]


def with_odd_value(data, rng):
    data = copy.deepcopy(data)
    places = [(data, key) for key in data]
    for holder, key in places:
        child = holder[key]
        places += [
            (child, step)
            for step in (child if isinstance(child, dict) else range(len(child)) if isinstance(child, list) else ())
        ]
    holder, key = rng.choice(places)
    holder[key] = rng.choice(ODD_VALUES)
    return data


def with_odd_text(text, rng):
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(ODD_TEXT) + text[at + rng.randrange(3) :]


def outcome(seed, folder):
    rng = random.Random(seed)
    kind = (manifest := rng.choice(MANIFESTS))["kind"]
    inputs = [manifest, {"apiVersion": "v1", "kind": "List", "items": CLUSTER}]
    victim, spoil_text = rng.randrange(2), rng.random() < 0.3
    paths = folder / "app.yaml", folder / "cluster.yaml"
    for index, (data, path) in enumerate(zip(inputs, paths, strict=True)):
        data = with_odd_value(data, rng) if index == victim and not spoil_text else data
        text = json.dumps(data, indent=1) if rng.random() < 0.5 else yaml.dump(data, Dumper=yaml.CSafeDumper)
        path.write_text(with_odd_text(text, rng) if index == victim and spoil_text else text, encoding="utf-8")
    options = {
        "cluster": paths[1],
        "enable_admission_plugins": "PodTolerationRestriction",
        "kube_version": rng.choice(["1.21", "1.34"]),
    }
    try:
        report = berth.check(paths[0], **options)
        assert render_text(report).replace("\n", "").isprintable()
        json.loads(render_json(report))
        render_explanation(berth.explain(f"{kind}/app", paths[0], **options))
    except berth.InputError:
        return "refused"
    return report.workloads[0].verdict


def test_spoilt_input_is_judged_or_refused(tmp_path):
    outcomes = set()
    for seed in range(250):
        try:
            outcomes.add(outcome(seed, tmp_path))
        except Exception as error:
            pytest.fail(f"seed {seed}: {error!r}")
    assert outcomes >= {"fits", "pending", "rejected", "refused"}
