"""The demo overlay and the compose file, run as processes."""

import json
import os

import yaml
from demo import binary, on_loopback
from manifests import ROOT, SERVICES
from processes import Processes, free_port, get, get_json


def test_probes_answer_on_every_replica(demo):
    pods = demo.of(*SERVICES)
    assert len(pods) == 5
    for pod in pods:
        assert pod.passes("livenessProbe"), pod.name
        demo.processes.until(pod.name, lambda pod=pod: pod.passes("readinessProbe"))


def test_every_naturalist_knows_the_round_that_the_scorer_graded(demo, graded_round):
    round_id = graded_round["call"]["roundId"]
    assert 0 < graded_round["call"]["probability"] < 1
    for pod in demo.of("naturalist"):
        answer = get_json(pod.url(f"/v1/resolve?round_id={round_id}&wait=5s"))
        assert answer["round"]["state"] == graded_round["state"]


def test_logs_are_json_with_no_password_and_no_unknown_setting(demo, graded_round):
    for pod in demo.of(*SERVICES):
        log = demo.processes.log(pod.name)
        messages = [json.loads(line)["message"] for line in log.splitlines()]
        assert messages, pod.name
        assert pod.env["RIMBA_REDIS_PASSWORD"] not in log
        assert not [name for name in pod.env if name.startswith("RIMBA_") and name in log]


def test_redis_keeps_every_write_and_fills_before_its_container_does(demo):
    (redis,) = demo.of("redis")

    def setting(name):
        return redis.run(["redis-cli", "-p", "6379", "config", "get", name]).stdout.split()[1]

    assert [setting("appendonly"), setting("appendfsync")] == ["yes", "always"]
    assert setting("maxmemory-policy") == "noeviction"
    limit = redis.spec["resources"]["limits"]["memory"]
    limit = int(limit[:-2]) << {"Mi": 20, "Gi": 30}[limit[-2:]]
    assert 0 < int(setting("maxmemory")) <= 0.75 * limit


def test_redis_asks_for_its_password(demo):
    (redis,) = demo.of("redis")
    probe = redis.spec["readinessProbe"]["exec"]["command"]
    refused = redis.run(["env", "-u", "REDISCLI_AUTH", *probe])
    assert refused.returncode != 0
    assert "NOAUTH" in refused.stdout + refused.stderr


def test_compose_services_make_a_call_and_stop_cleanly(tmp_path):
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    assert "--demo" in services["ingest"]["command"]
    redis, http = free_port(), {}
    with Processes(tmp_path) as processes:
        for name in ["redis", *SERVICES]:
            service, http[name] = services[name], free_port()
            ports = {6379: redis, 50051: free_port(), 8080: http[name]}
            env = {key: on_loopback(value, ports) for key, value in service["environment"].items()}
            command = [on_loopback(word, ports) for word in service["command"]]
            command = [binary(), *command] if name in SERVICES else command
            processes.start(name, command, env | {"PATH": os.environ["PATH"]})
        for name in SERVICES:
            processes.until(name, lambda name=name: get(f"http://127.0.0.1:{http[name]}/readyz"))
        rounds = f"http://127.0.0.1:{http['scorer']}/v1/rounds"
        processes.until("a call", lambda: get_json(rounds).get("rounds"))
        for name in SERVICES:
            grace = int(services[name]["stop_grace_period"].removesuffix("s"))
            assert processes.stop(name, grace) == 0, processes.log(name)
