"""Runs the demo overlay's pod templates with podman, and does the parts of a kubelet's work that podman leaves out."""

import copy
import json
import os
import re
import socket
import subprocess
import time
from dataclasses import dataclass

import manifests
import yaml
from processes import PATIENCE_SECONDS, get

NETWORK = "rimba"


def podman(*arguments, text=None):
    done = subprocess.run(["podman", *arguments], input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"podman {' '.join(arguments)}:\n{done.stdout}{done.stderr}"
    return done.stdout


@dataclass
class Pod:
    name: str
    service: str
    template: dict
    address: str = ""

    @property
    def spec(self):
        (only,) = self.template["containers"]
        return only

    @property
    def container(self):
        return f"{self.name}-{self.spec['name']}"

    def inspect(self):
        return json.loads(podman("container", "inspect", self.container))[0]

    def find_address(self):
        self.address = self.inspect()["NetworkSettings"]["Networks"][NETWORK]["IPAddress"]

    def kill_and_replace(self):
        """As when a pod is lost: it comes back with its volume, at another address."""
        podman("kill", "--signal=KILL", self.container)
        assert podman("wait", self.container).split() == ["137"]
        podman("pod", "stop", self.name)
        podman("pod", "start", self.name)
        old = self.address
        self.find_address()
        assert self.address != old

    def port(self, name):
        return {port["name"]: port["containerPort"] for port in self.spec["ports"]}[name]

    def url(self, path):
        return f"http://{self.address}:{self.port('http')}{path}"

    def run(self, *command):
        return subprocess.run(["podman", "exec", self.container, *command], capture_output=True, text=True, check=False)

    def log(self):
        command = ["podman", "logs", "--tail=15", self.container]
        return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)

    def passes(self, name):
        probe = self.spec[name]
        if request := probe.get("httpGet"):
            return get(f"http://{self.address}:{self.port(request['port'])}{request['path']}") is not None
        if request := probe.get("tcpSocket"):
            with socket.socket() as connection:
                return connection.connect_ex((self.address, self.port(request["port"]))) == 0
        return self.run(*probe["exec"]["command"]).returncode == 0


class Pods:
    def __init__(self, folder):
        self.folder = folder
        self.objects = manifests.render("demo")
        self.all = []
        podman("network", "create", NETWORK)
        workloads = manifests.workloads(self.objects)
        assert "--demo" in manifests.container(workloads["ingest"])["args"]
        # Redis comes last, as it may on a cluster. podman has no Services, so its pod takes its Service's name.
        for service in manifests.SERVICES:
            for number in range(manifests.replicas(self.objects, service)):
                self.start(f"{service}-{number}", service, workloads[service])
        self.start("redis", "redis", workloads["redis"])
        self.until_ready()

    def of(self, *services):
        return [pod for pod in self.all if pod.service in services]

    def start(self, name, service, workload):
        pod = Pod(name, service, manifests.pod(workload))
        played = copy.deepcopy(pod.template) | {"restartPolicy": "Never"}
        (spec,) = played["containers"]
        env = {item["name"]: manifests.value(self.objects, item) for item in spec["env"]}
        spec["env"] = [{"name": name, "value": value} for name, value in env.items()]
        spec["args"] = [re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], word) for word in spec["args"]]
        spec["imagePullPolicy"] = "Never"
        # podman would publish each port, so replicas would collide, and it would probe with a curl in the image.
        for field in ["ports", "livenessProbe", "readinessProbe"]:
            del spec[field]
        for claim in workload["spec"].get("volumeClaimTemplates", []):
            volume = self.folder / f"{name}-{claim['metadata']['name']}"
            volume.mkdir()
            os.chown(volume, 0, played["securityContext"]["fsGroup"])
            volume.chmod(0o2775)
            played.setdefault("volumes", []).append(
                {"name": claim["metadata"]["name"], "hostPath": {"path": str(volume)}}
            )
        documents = [*manifests.of_kind(self.objects, "ConfigMap").values()]
        documents.append({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": played})
        podman("kube", "play", "--quiet", f"--network={NETWORK}", "-", text=yaml.safe_dump_all(documents))
        pod.find_address()
        self.all.append(pod)

    def until(self, what, condition):
        """The condition's first true value."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            if time.monotonic() > deadline:
                logs = [f"{pod.name}:\n{pod.log()}" for pod in self.all]
                raise TimeoutError("\n".join([f"still waiting for {what}", *logs]))
            time.sleep(0.5)
        return value

    def until_ready(self):
        for pod in self.all:
            self.until(pod.name, lambda pod=pod: pod.passes("readinessProbe"))
