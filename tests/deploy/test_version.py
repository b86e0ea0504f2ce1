"""A node keeps the image that it has under a tag, so each version needs a tag of its own."""

import tomllib

import manifests
import yaml
from manifests import ROOT, SERVICES, container, workloads


def test_every_image_has_the_workspaces_version_as_its_tag():
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    base = list(yaml.safe_load_all(manifests.kustomize(ROOT / "k8s/base")))
    rendered = [base, *(manifests.render_with(overlay, "alerts") for overlay in manifests.OVERLAYS)]
    images = {container(item)["image"] for objects in rendered for item in workloads(objects).values()}
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    images |= {services[name]["image"] for name in SERVICES}
    assert images - {services["redis"]["image"]} == {f"rimba:{version}"}
