"""The demo overlay's pods as containers. scripts/check-pods runs this file, inside the namespace that it makes."""

import os
from pathlib import Path

import pytest
from manifests import SERVICES
from pods import Pods, podman
from processes import get_json

GRADED = {"ROUND_STATE_YES", "ROUND_STATE_NO"}


@pytest.fixture(scope="module")
def pods(tmp_path_factory):
    assert "CHECK_PODS_FOLDER" in os.environ, "run scripts/check-pods"
    return Pods(tmp_path_factory.mktemp("volumes"))


def rounds(scorer):
    """Every round by its id, or None while the scorer cannot say."""
    found, token = {}, ""
    while page := get_json(scorer.url(f"/v1/rounds?page_size=1000&page_token={token}")):
        found |= {item["call"]["roundId"]: item for item in page["rounds"]}
        if not (token := page.get("nextPageToken")):
            return found
    return None


def graded(scorer):
    return {round_id: item for round_id, item in (rounds(scorer) or {}).items() if item["state"] in GRADED}


def test_every_probe_answers(pods):
    assert {pod.service for pod in pods.all} == {*SERVICES, "redis"}
    for pod in pods.all:
        assert pod.passes("livenessProbe"), pod.name
        assert pod.passes("readinessProbe"), pod.name


def test_each_process_has_its_user_and_no_privileges(pods):
    for pod in pods.all:
        lines = Path(f"/proc/{pod.inspect()['State']['Pid']}/status").read_text().splitlines()
        status = {line.split(":")[0]: line.split()[1:] for line in lines}
        wanted = pod.template["securityContext"]
        assert set(status["Uid"]) == {str(wanted["runAsUser"])}, pod.name
        assert set(status["Gid"]) == {str(wanted["runAsGroup"])}, pod.name
        assert int(status["CapBnd"][0], 16) == 0, pod.name
        assert status["NoNewPrivs"] == ["1"], pod.name


def test_each_root_is_read_only(pods):
    for pod in pods.all:
        assert "Read-only file system" in pod.run("touch", "/file").stderr, pod.name


def test_the_kernel_holds_each_to_its_memory_limit(pods):
    for pod in pods.all:
        limit = pod.spec["resources"]["limits"]["memory"]
        limit = int(limit[:-2]) << {"Mi": 20, "Gi": 30}[limit[-2:]]
        # Only one exists, by the version of cgroups.
        held = pod.run("cat", "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
        assert held.stdout.split() == [str(limit)], pod.name


def test_every_naturalist_knows_a_round_that_a_scorer_graded(pods):
    round_id, known = pods.until("a graded round", lambda: graded(pods.of("scorer")[0])).popitem()
    for pod in pods.of("naturalist"):
        assert get_json(pod.url(f"/v1/resolve?round_id={round_id}&wait=5s"))["round"]["state"] == known["state"]


@pytest.mark.parametrize("service", [*SERVICES, "redis"])
def test_killing_each_pod_loses_nothing(pods, service):
    for pod in pods.of(service):
        before = pods.until("the rounds", lambda: rounds(pods.of("scorer")[0]))
        pod.kill_and_replace()
        pods.until_ready()
        restarted = pods.until("the rounds", lambda: rounds(pods.of("scorer")[0]))
        for scorer in pods.of("scorer"):
            pods.until("a new call", lambda scorer=scorer, old=restarted: (rounds(scorer) or {}).keys() - old.keys())
            after = pods.until("the rounds", lambda scorer=scorer: rounds(scorer))
            for round_id, known in before.items():
                assert after[round_id]["call"] == known["call"], pod.name
                assert known["state"] not in GRADED or after[round_id]["state"] == known["state"], pod.name


def test_every_round_that_was_open_is_graded_and_the_ledger_verifies(pods):
    scorer = pods.of("scorer")[0]
    opened = pods.until("the rounds", lambda: rounds(scorer))
    pods.until("their grades", lambda: opened.keys() <= graded(scorer).keys())
    assert get_json(scorer.url("/v1/status"))["gapCount"] == 0
    # A sample of none asks no Sui node.
    verified = scorer.run("rimba", "verify", "--sample=0", "--chain-url=http://127.0.0.1:1")
    assert verified.returncode == 0, verified.stdout + verified.stderr


def test_each_pod_stops_cleanly_within_its_grace_period(pods):
    for pod in pods.all:
        # Kubernetes's default.
        grace = pod.template.get("terminationGracePeriodSeconds", 30)
        podman("stop", f"--time={grace}", pod.container)
        assert pod.inspect()["State"]["ExitCode"] == 0, pod.log()
