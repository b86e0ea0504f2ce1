"""The production overlay's Ingresses, read by a real Traefik that stands in front of the demo's processes."""

import base64
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from manifests import ROOT, of_kind, render
from processes import Processes, free_port

HTTP_HOST, GRPC_HOST = "rimba.example", "grpc.rimba.example"


@dataclass
class Front:
    port: int
    certificate: Path

    def curl(self, path, *options, scheme="https"):
        command = ["curl", "--silent", "--noproxy", "*", "--max-time", "30", "--cacert", self.certificate]
        command += ["--connect-to", f"::127.0.0.1:{self.port}", *options, f"{scheme}://{HTTP_HOST}{path}"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def status(self, path, scheme="https"):
        return self.curl(path, "--output", "/dev/null", "--write-out", "%{http_code}", scheme=scheme).communicate()[0]

    def grpcurl(self, method, request):
        command = ["grpcurl", "-max-time", "30", "-cacert", self.certificate, "-authority", GRPC_HOST]
        command += ["-import-path", ROOT / "proto", "-proto", "rimba/v1/naturalist.proto"]
        command += ["-proto", "rimba/v1/scorer.proto", "-d", json.dumps(request)]
        return subprocess.Popen([*command, f"127.0.0.1:{self.port}", method], stdout=subprocess.PIPE, text=True)

    def call(self, method, request):
        return json.loads(self.grpcurl(method, request).communicate()[0])


def tls_secret(certificate, key):
    names = f"subjectAltName=DNS:{HTTP_HOST},DNS:{GRPC_HOST}"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=rimba", "-addext", names]
    subprocess.run([*command, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    files = {"tls.crt": certificate, "tls.key": key}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "kubernetes.io/tls",
        "metadata": {"name": "rimba-tls", "namespace": "rimba"},
        "data": {name: base64.b64encode(file.read_bytes()).decode() for name, file in files.items()},
    }


def leading_to(service, pod):
    """With no nodes a Service has no endpoints, so it names the process instead. Its annotations stay."""
    ports = [{"name": port["name"], "port": pod.port(port["targetPort"])} for port in service["spec"]["ports"]]
    return service | {"spec": {"type": "ExternalName", "externalName": "localhost", "ports": ports}}


@pytest.fixture(scope="module")
def front(api_server, demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("traefik")
    front = Front(free_port(), folder / "tls.crt")
    production = render("production")
    objects = [item for item in production if item["kind"] in ("Namespace", "Ingress")]
    objects.append(tls_secret(front.certificate, folder / "tls.key"))
    for name in ["naturalist", "scorer"]:
        objects.append(leading_to(of_kind(production, "Service")[name], demo.of(name)[0]))
    applied = api_server.kubectl("apply", objects=objects)
    assert applied.returncode == 0, applied.stderr
    command = [
        "traefik",
        "--global.checkNewVersion=false",
        "--global.sendAnonymousUsage=false",
        f"--entryPoints.front.address=127.0.0.1:{front.port}",
        f"--providers.kubernetesIngress.endpoint={api_server.url}",
        f"--providers.kubernetesIngress.token={api_server.token}",
        f"--providers.kubernetesIngress.certAuthFilePath={api_server.certificate}",
        "--providers.kubernetesIngress.allowExternalNameServices=true",
    ]
    with Processes(folder) as processes:
        # Without the variables, so that inside a cluster Traefik does not choose that cluster's API server.
        processes.start("traefik", command, {"PATH": os.environ["PATH"]})
        processes.until("the page", lambda: front.status("/") == "200")
        yield front


def test_one_grpc_address_reaches_both_services(front, graded_round):
    round_id = graded_round["call"]["roundId"]
    resolved = front.call("rimba.v1.NaturalistService/Resolve", {"roundId": round_id, "wait": "5s"})
    assert resolved["round"]["state"] == graded_round["state"]
    assert front.call("rimba.v1.ScorerService/GetStatus", {})["rounds"] > 0


def test_json_routes_reach_both_services(front, graded_round):
    assert front.status(f"/v1/resolve?round_id={graded_round['call']['roundId']}") == "200"
    assert front.status("/v1/scorecard") == "200"


def test_metrics_and_plain_http_are_not_served(front):
    assert front.status("/metrics") == "404"
    assert front.status("/v1/scorecard", scheme="http") == "404"


def test_events_arrive_while_their_stream_is_open(front):
    events = front.curl("/v1/calls", "--no-buffer")
    messages = front.grpcurl("rimba.v1.NaturalistService/SubscribeCalls", {})
    for client in [events, messages]:
        with client:
            assert any("roundId" in line for line in client.stdout)
            assert client.poll() is None
            client.terminate()
