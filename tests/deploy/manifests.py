"""The overlays as kustomize renders them."""

import base64
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
OVERLAYS = sorted(path.name for path in (ROOT / "k8s/overlays").iterdir())
SERVICES = ["ingest", "naturalist", "scorer"]
DNS_PORTS = [{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}]


@functools.cache
def kustomize(folder):
    return subprocess.check_output(["kubectl", "kustomize", folder], text=True)


def render(overlay):
    """A fresh copy, which the caller may change."""
    return list(yaml.safe_load_all(kustomize(ROOT / "k8s/overlays" / overlay)))


def render_with(overlay, component):
    """The overlay with a component named in its own kustomization, as an operator would turn it on."""
    with tempfile.TemporaryDirectory() as copy:
        folder = shutil.copytree(ROOT / "k8s", Path(copy) / "k8s") / "overlays" / overlay
        with (folder / "kustomization.yaml").open("a") as kustomization:
            kustomization.write(f"components: [../../components/{component}]\n")
        return list(yaml.safe_load_all(kustomize(folder)))


def of_kind(objects, *kinds):
    return {item["metadata"]["name"]: item for item in objects if item["kind"] in kinds}


def workloads(objects):
    return of_kind(objects, "Deployment", "StatefulSet")


def pod(workload):
    return workload["spec"]["template"]["spec"]


def container(workload):
    (only,) = pod(workload)["containers"]
    return only


def value(objects, variable):
    """A container's variable, which may come from one of the overlay's Secrets."""
    if "value" in variable:
        return variable["value"]
    reference = variable["valueFrom"]["secretKeyRef"]
    secret = of_kind(objects, "Secret")[reference["name"]]
    return base64.b64decode(secret["data"][reference["key"]]).decode()


def replicas(objects, name):
    scaler = of_kind(objects, "HorizontalPodAutoscaler").get(name)
    if scaler:
        return scaler["spec"]["minReplicas"]
    return workloads(objects)[name]["spec"]["replicas"]


def selected(objects, selector):
    """The names of the workloads whose pods a label selector picks."""
    wanted = {key: [value] for key, value in selector.get("matchLabels", {}).items()}
    for expression in selector.get("matchExpressions", []):
        assert expression["operator"] == "In"
        wanted[expression["key"]] = expression["values"]
    return {
        name
        for name, workload in workloads(objects).items()
        for labels in [workload["spec"]["template"]["metadata"]["labels"]]
        if all(labels.get(key) in values for key, values in wanted.items())
    }
