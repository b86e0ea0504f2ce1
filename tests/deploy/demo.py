"""Does a kubelet's work for the demo overlay, changing only hosts, ports and mount points, and adding an archive."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import manifests
from processes import free_port, get


def binary():
    return str(Path(os.environ["RIMBA_BIN"]).resolve())


def on_loopback(text, ports):
    """`ports` maps a container's own ports, and Redis's, to free ones."""
    text = re.sub(r"^0\.0\.0\.0\b|(?<=//)redis(?=:)", "127.0.0.1", text)
    for inside, outside in ports.items():
        text = re.sub(rf"(^|:){inside}$", rf"\g<1>{outside}", text)
    return text


@dataclass
class Pod:
    name: str
    service: str
    spec: dict
    env: dict
    ports: dict

    def port(self, name):
        named = {port["name"]: port["containerPort"] for port in self.spec["ports"]}
        return self.ports[named[name]]

    def address(self, port):
        return f"127.0.0.1:{self.port(port)}"

    def url(self, path):
        return f"http://{self.address('http')}{path}"

    def run(self, command):
        command = [on_loopback(word, self.ports) for word in command]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)

    def passes(self, probe):
        if request := self.spec[probe].get("httpGet"):
            url = f"http://{self.address(request['port'])}{request['path']}"
            return get(url) is not None
        return self.run(self.spec[probe]["exec"]["command"]).returncode == 0


class Demo:
    def __init__(self, processes):
        self.processes = processes
        self.objects = manifests.render("demo")
        self.pods = []
        self.shared_ports = {}
        workloads = manifests.workloads(self.objects)
        assert "--demo" in manifests.container(workloads["ingest"])["args"]
        (redis,) = manifests.of_kind(self.objects, "Service")["redis"]["spec"]["ports"]
        self.shared_ports[redis["port"]] = free_port()
        # Redis comes last, as it may on a cluster.
        for service in [*manifests.SERVICES, "redis"]:
            for number in range(manifests.replicas(self.objects, service)):
                self.start(f"{service}-{number}", service, workloads[service])
        for pod in self.pods:
            processes.until(pod.name, lambda pod=pod: pod.passes("readinessProbe"))

    def of(self, *services):
        return [pod for pod in self.pods if pod.service in services]

    def start(self, name, service, workload):
        spec = manifests.container(workload)
        assert "envFrom" not in spec
        ports = {port["containerPort"]: free_port() for port in spec["ports"]}
        ports |= self.shared_ports
        env = {item["name"]: on_loopback(manifests.value(self.objects, item), ports) for item in spec["env"]}
        mounts = self.mount(name, workload)

        def argument(word):
            word = re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], word)
            for inside, outside in mounts.items():
                word = word.replace(inside, outside)
            return on_loopback(word, ports)

        command = spec.get("command", [binary()]) + [argument(word) for word in spec["args"]]
        env["PATH"] = os.environ["PATH"]
        # The overlay has no archive, and the archive's metrics exist only where there is one.
        env["RIMBA_ARCHIVE_URL"] = (self.processes.folder / "archive").as_uri()
        self.processes.start(name, command, env)
        self.pods.append(Pod(name, service, spec, env, ports))

    def mount(self, name, workload):
        """Writes out each ConfigMap, and maps its mount point to that folder."""
        points = manifests.container(workload)["volumeMounts"]
        points = {point["name"]: point["mountPath"] for point in points}
        config_maps = manifests.of_kind(self.objects, "ConfigMap")
        mounts = {}
        for volume in manifests.pod(workload).get("volumes", []):
            folder = self.processes.folder / f"{name}-{volume['name']}"
            folder.mkdir()
            for file, text in config_maps[volume["configMap"]["name"]]["data"].items():
                (folder / file).write_text(text)
            mounts[points[volume["name"]]] = str(folder)
        return mounts
