"""Strict server-side dry runs on a real kube-apiserver."""

import manifests
import pytest

DRY_RUN = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]


@pytest.fixture(scope="module")
def kubectl(api_server):
    # A dry run makes no namespace, and the profile comes from the overlay's own.
    for overlay in manifests.OVERLAYS:
        namespaces = manifests.of_kind(manifests.render(overlay), "Namespace")
        made = api_server.kubectl("apply", objects=list(namespaces.values()))
        assert made.returncode == 0, made.stderr
    return api_server.kubectl


@pytest.mark.parametrize("overlay", manifests.OVERLAYS)
def test_overlay_passes_under_the_restricted_profile(kubectl, overlay):
    objects = manifests.render(overlay)
    result = kubectl(*DRY_RUN, objects=objects)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("(server dry run)") == len(objects)


@pytest.mark.parametrize("overlay", manifests.OVERLAYS)
def test_alerts_component_passes_under_the_restricted_profile(kubectl, overlay):
    result = kubectl(*DRY_RUN, objects=manifests.render_with(overlay, "alerts"))
    assert result.returncode == 0, result.stderr
    assert "statefulset.apps/alerts created (server dry run)" in result.stdout


@pytest.mark.parametrize(
    ("overlay", "name"),
    [*((overlay, "scorer") for overlay in manifests.OVERLAYS), ("demo", "redis"), ("mainnet", "redis")],
)
def test_pod_that_breaks_the_restricted_profile_fails(kubectl, overlay, name):
    workload = manifests.workloads(manifests.render(overlay))[name]
    del manifests.container(workload)["securityContext"]["capabilities"]
    result = kubectl(*DRY_RUN, objects=[workload])
    assert result.returncode != 0
    assert 'would violate PodSecurity "restricted' in result.stderr


def test_misspelt_field_fails(kubectl):
    workload = manifests.workloads(manifests.render("demo"))["scorer"]
    manifests.pod(workload)["enableServiceLink"] = False
    result = kubectl(*DRY_RUN, objects=[workload])
    assert result.returncode != 0
    assert 'unknown field "spec.template.spec.enableServiceLink"' in result.stderr
