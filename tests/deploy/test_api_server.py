"""Strict server-side dry runs on a real kube-apiserver."""

import secrets
import subprocess

import manifests
import pytest
import yaml
from processes import Processes, free_port

DRY_RUN = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, key = free_port(), secrets.token_hex(), folder / "account.key"
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    (folder / "kubeconfig").touch()
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)

    def run(*arguments, objects=None):
        return subprocess.run(
            [
                "kubectl",
                f"--kubeconfig={folder}/kubeconfig",
                f"--cache-dir={folder}/cache",
                f"--server=https://127.0.0.1:{port}",
                f"--certificate-authority={folder}/apiserver.crt",
                f"--token={token}",
                *arguments,
                *(["--filename=-"] if objects else []),
            ],
            input=yaml.safe_dump_all(objects or []),
            capture_output=True,
            text=True,
            check=False,
        )

    with Processes(folder) as processes:
        processes.start(
            "etcd",
            [
                "etcd",
                f"--listen-client-urls={etcd}",
                f"--advertise-client-urls={etcd}",
                f"--listen-peer-urls={peer}",
                f"--initial-advertise-peer-urls={peer}",
                f"--initial-cluster=default={peer}",
            ],
        )
        processes.start(
            "kube-apiserver",
            [
                "kube-apiserver",
                f"--etcd-servers={etcd}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                f"--secure-port={port}",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.96.0.0/24",
                f"--cert-dir={folder}",
                f"--token-auth-file={folder}/tokens.csv",
                "--service-account-issuer=rimba-test",
                f"--service-account-key-file={key}",
                f"--service-account-signing-key-file={key}",
            ],
        )
        processes.until("the API server", lambda: run("get", "--raw=/readyz").returncode == 0)
        # A dry run makes no namespace, and the profile comes from the overlay's own.
        for overlay in manifests.OVERLAYS:
            namespaces = manifests.of_kind(manifests.render(overlay), "Namespace")
            made = run("apply", objects=list(namespaces.values()))
            assert made.returncode == 0, made.stderr
        yield run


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
