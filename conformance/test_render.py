"""Rendered configuration in the hands of the programs that it is for."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from berth.api.render import render
from conformance.harness.controlplane import ControlPlane, Refused
from conformance.harness.programs import KUBERNETES, program

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "general-pool"
VARIABLES = """\
admission:
  defaultNodeSelector: "pool: general\\nexample.com/on: 'y'"
  namespaces:
    kube-system: {nodeSelector: {}}
    "no": {nodeSelector: {pool: gpu}, allow: "pool=gpu,disk=ssd", tolerations: ["dedicated=gpu:NoSchedule"]}
workloads:
  - runOnControlPlane: true
    nodeSelector: {"on": "y", size: "1e3", zone: "010", role: ""}
"""
TEMPLATE = """\
apiVersion: v1
kind: Pod
metadata: {name: probe}
spec:
  containers: [{name: app, image: app}]
  {{- toYaml .Values.driver.controller | nindent 2 }}
"""


def pod(namespace, **spec):
    spec["containers"] = [{"name": "app", "image": "app"}]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe", "namespace": namespace}, "spec": spec}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    path = tmp_path_factory.mktemp("render") / "berth.yaml"
    path.write_text(VARIABLES)
    return path


@pytest.mark.parametrize(("wanted", "api"), [("1.30", "v1beta3"), ("1.34", "v1beta4")])
def test_kubeadm_validates_the_configuration_and_gives_the_api_server_its_files(variables, tmp_path, wanted, api):
    fragment = render("kubeadm", vars=variables, kube_version=wanted).text
    assert f"kubeadm.k8s.io/{api}\n" in fragment
    # Left to itself, kubeadm would look up the newest release online and probe this machine's network and runtime.
    init = {
        "apiVersion": f"kubeadm.k8s.io/{api}",
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
        "nodeRegistration": {"name": "cp-1", "criSocket": f"unix://{tmp_path}/none.sock"},
    }
    config = tmp_path / "kubeadm.yaml"
    config.write_text(f"{fragment}kubernetesVersion: v{KUBERNETES['1.34']}\n---\n{yaml.safe_dump(init)}")
    kubeadm = program("kubeadm", "1.34")
    run(kubeadm, "config", "validate", f"--config={config}")

    dry_run = f"KUBEADM_INIT_DRYRUN_DIR={tmp_path}"
    run("env", dry_run, kubeadm, "init", "phase", "control-plane", "apiserver", "--dry-run", f"--config={config}")
    spec = yaml.safe_load(next(tmp_path.rglob("kube-apiserver.yaml")).read_text())["spec"]
    command, folder = spec["containers"][0]["command"], "/etc/kubernetes/admission-controls"
    assert [flag for flag in command if "admission" in flag] == [
        f"--admission-control-config-file={folder}/admission-controls.yaml",
        "--enable-admission-plugins=NodeRestriction,PodNodeSelector,PodTolerationRestriction",
    ]
    assert {"name": "admission-controls", "mountPath": folder, "readOnly": True} in spec["containers"][0][
        "volumeMounts"
    ]
    assert folder in [volume["hostPath"]["path"] for volume in spec["volumes"]]


def test_the_commands_of_the_how_to_print_what_it_shows(tmp_path):
    page = (ROOT / "docs" / "how-to" / "general-pool.md").read_text()
    for shown in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL):
        assert shown in [path.read_text() for path in EXAMPLE.glob("*.yaml")]
    work = shutil.copytree(EXAMPLE, tmp_path / "work")
    config, *_ = written = render("admission", vars=work / "berth.yaml").write(tmp_path / "served")
    steps = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL)).split("$ ")[1:]
    assert len(steps) >= 8

    with ControlPlane(plugins=["NodeRestriction", "PodNodeSelector"], admission_config=config) as cluster:
        path = os.pathsep.join([str(Path(sys.executable).parent), str(program("kubectl").parent), os.defpath])
        environment = {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(cluster.kubeconfig), "LANG": "C.UTF-8"}
        for step in steps:
            command, *shown = step.splitlines()
            done = subprocess.run(
                command,
                shell=True,
                cwd=work,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert done.returncode == (1 if re.search(r"^[Ee]rror", step, re.MULTILINE) else 0), done.stdout
            pattern = ".*".join(re.escape(part.strip()) for part in "\n".join(shown).split("..."))
            assert re.search(pattern, done.stdout, re.DOTALL), f"{command}\n{done.stdout}"
    assert [(work / "admission" / file.name).read_text() for file in written] == [file.read_text() for file in written]


@pytest.fixture(scope="module")
def cluster(variables):
    rendered = render("admission", vars=variables)
    config, _, namespaces = rendered.write(variables.parent / "admission")
    plugins = re.search(r"add (\S+) to its --enable-admission-plugins", rendered.notes[-1])[1].split(",")
    with ControlPlane(plugins=plugins, admission_config=config) as api:
        api.kubectl("apply", "--server-side", "-f", str(namespaces))
        api.wait_until(lambda: "nodeSelector" not in api.dry_run(pod("kube-system"))["spec"], "the exemption")
        yield api


def test_a_bare_pod_gets_the_default_selector(cluster):
    assert cluster.dry_run(pod("default"))["spec"]["nodeSelector"] == {"pool": "general", "example.com/on": "y"}


def test_a_conflicting_pod_is_refused(cluster):
    with pytest.raises(Refused, match="conflicts with its namespace node label selector"):
        cluster.dry_run(pod("default", nodeSelector={"pool": "gpu"}))


def test_a_namespace_gets_its_own_selector_tolerations_and_whitelist(cluster):
    spec = cluster.dry_run(pod("no", nodeSelector={"disk": "ssd"}))["spec"]
    assert spec["nodeSelector"] == {"pool": "gpu", "disk": "ssd"}
    assert {"key": "dedicated", "operator": "Equal", "value": "gpu", "effect": "NoSchedule"} in spec["tolerations"]
    with pytest.raises(Refused, match="namespace whitelist"):
        cluster.dry_run(pod("no", nodeSelector={"disk": "hdd"}))


@pytest.mark.parametrize("helm", ["3", "4"])
def test_helm_hands_the_values_on_to_a_pod_that_the_server_takes(cluster, variables, tmp_path, helm):
    chart = tmp_path / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: chart, version: 1.0.0}")
    (chart / "values.yaml").write_text("driver: {controller: {nodeSelector: {os: linux}}}")
    (chart / "templates" / "pod.yaml").write_text(TEMPLATE)
    (values,) = render("values", vars=variables, key="driver.controller").write(tmp_path / "values.yaml")
    manifest = run(program("helm", helm), "template", f"--kubeconfig={cluster.kubeconfig}", chart, "-f", values)
    created = cluster.kubectl("create", "-n=kube-system", "--dry-run=server", "-o=json", "-f=-", stdin=manifest)
    spec, given = json.loads(created.stdout)["spec"], yaml.safe_load(values.read_text())["driver"]["controller"]
    assert spec["nodeSelector"] == {"os": "linux", "on": "y", "size": "1e3", "zone": "010", "role": ""}
    assert spec["affinity"] == given["affinity"]
    assert spec["tolerations"][:2] == given["tolerations"]
