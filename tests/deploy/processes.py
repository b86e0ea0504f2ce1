"""Servers on loopback that end with their test."""

import contextlib
import json
import socket
import subprocess
import time
import urllib.request

PATIENCE_SECONDS = 100
_given_ports = set()


def free_port():
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def get(url):
    """The body of a 200, or None."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=10) as response:
            return response.read().decode()
    except OSError:
        return None


def get_json(url):
    return json.loads(get(url) or "{}")


class Processes(contextlib.AbstractContextManager):
    def __init__(self, folder):
        self.folder = folder
        self.running = {}

    def start(self, name, command, env=None):
        home = self.folder / name
        home.mkdir(exist_ok=True)
        with (self.folder / f"{name}.log").open("w") as log:
            self.running[name] = subprocess.Popen(command, env=env, cwd=home, stdout=log, stderr=log)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def stop(self, name, seconds):
        """Sends SIGTERM, and returns the exit status."""
        self.running[name].terminate()
        status = self.running[name].wait(seconds)
        del self.running[name]
        return status

    def kill(self, name):
        """Sends SIGKILL, and waits for the process to end."""
        process = self.running.pop(name)
        assert process.poll() is None, f"{name} had exited:\n{self.log(name)}"
        process.kill()
        process.wait()

    def until(self, what, condition):
        """The condition's first true value. Fails at once if a server exits."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            for name, process in self.running.items():
                assert process.poll() is None, f"{name} exited:\n{self.log(name)}"
            if time.monotonic() > deadline:
                logs = [f"{name}:\n{self.log(name)[-1500:]}" for name in self.running]
                raise TimeoutError("\n".join([f"still waiting for {what}", *logs]))
            time.sleep(0.2)
        return value

    def __exit__(self, *_):
        for process in self.running.values():
            process.kill()
            process.wait()
