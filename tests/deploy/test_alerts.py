"""The optional component that posts calls to a webhook."""

import base64

import manifests
import pytest
from demo import binary
from manifests import ROOT, container, of_kind, render_with, selected, workloads
from processes import Processes
from receiver import Receiver

every_overlay = pytest.mark.parametrize("overlay", manifests.OVERLAYS)


@every_overlay
def test_component_adds_one_pod_of_the_overlays_image_and_changes_nothing_else(overlay):
    before, after = manifests.render(overlay), render_with(overlay, "alerts")
    added = [item for item in after if item not in before]
    assert sorted(item["kind"] for item in added) == ["NetworkPolicy", "StatefulSet"]
    assert len(after) == len(before) + 2
    assert {item["metadata"]["namespace"] for item in added} == set(of_kind(before, "Namespace"))
    assert manifests.replicas(after, "alerts") == 1
    assert container(workloads(after)["alerts"])["image"] == container(workloads(after)["naturalist"])["image"]


def test_pod_gets_only_its_own_secret_and_the_comment_makes_each_key():
    workload = workloads(render_with("mainnet", "alerts"))["alerts"]
    variables = container(workload)["env"]
    secrets = {item["name"]: item["valueFrom"]["secretKeyRef"] for item in variables if "valueFrom" in item}
    assert set(secrets) == {"RIMBA_WEBHOOK_URL", "RIMBA_WEBHOOK_SECRET", "RIMBA_API_KEY"}
    assert [name for name, reference in secrets.items() if not reference.get("optional")] == ["RIMBA_WEBHOOK_URL"]
    assert manifests.pod(workload)["automountServiceAccountToken"] is False
    comment = (ROOT / "k8s/components/alerts/kustomization.yaml").read_text()
    for name, reference in secrets.items():
        assert f"create secret generic {reference['name']} " in comment
        assert f'--from-literal={reference["key"]}="${name}"' in comment


@every_overlay
def test_pod_reaches_only_the_naturalist_dns_and_public_https(overlay):
    objects = render_with(overlay, "alerts")
    policies = of_kind(objects, "NetworkPolicy").values()
    (policy,) = [item["spec"] for item in policies if "alerts" in selected(objects, item["spec"]["podSelector"])]
    assert selected(objects, policy["podSelector"]) == {"alerts"}
    assert policy["policyTypes"] == ["Ingress", "Egress"]
    assert "ingress" not in policy
    assert [rule["ports"] for rule in policy["egress"] if "to" not in rule] == [manifests.DNS_PORTS]
    peers = {port["port"]: peer for rule in policy["egress"] for port in rule["ports"] for peer in rule.get("to", [])}
    assert set(peers) == {50051, 443}
    assert selected(objects, peers[50051]["podSelector"]) == {"naturalist"}
    internet = of_kind(manifests.render("mainnet"), "NetworkPolicy")["internet"]
    assert [peers[443]] == internet["spec"]["egress"][0]["to"]


def test_pod_posts_signed_calls_and_keeps_its_cursor_on_its_volume(demo, tmp_path):
    objects = render_with("demo", "alerts")
    workload = workloads(objects)["alerts"]
    spec = container(workload)
    (mount,), (claim,) = spec["volumeMounts"], workload["spec"]["volumeClaimTemplates"]
    assert mount["name"] == claim["metadata"]["name"]
    volume = tmp_path / "volume"
    volume.mkdir()
    command = [binary(), *(word.replace(mount["mountPath"], str(volume)) for word in spec["args"])]

    (grpc,) = [port for port in of_kind(objects, "Service")["naturalist"]["spec"]["ports"] if port["name"] == "grpc"]
    assert {"name": "RIMBA_SERVER", "value": f"http://naturalist:{grpc['port']}"} in spec["env"]
    with Receiver() as receiver, Processes(tmp_path) as processes:
        env = {
            "RIMBA_SERVER": f"http://{demo.of('naturalist')[0].address('grpc')}",
            "RIMBA_WEBHOOK_URL": receiver.url,
            "RIMBA_WEBHOOK_SECRET": f"whsec_{base64.b64encode(b'a secret for the tests only').decode()}",
        }
        processes.start("alerts", command, env)
        post = processes.until("a post", lambda: receiver.posts)[0]
        assert post.json["call"]["roundId"]
        assert post.headers["webhook-signature"].startswith("v1,")
        processes.until("a cursor on the volume", lambda: list(volume.glob("*.cursor")))
        assert "a-secret-path" not in processes.log("alerts")
