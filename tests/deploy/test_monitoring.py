"""The metrics, alerts and dashboard, against a real Prometheus that scrapes the demo."""

import json
import re
import subprocess
from urllib.parse import urlencode

import pytest
import yaml
from manifests import ROOT, SERVICES
from processes import Processes, free_port, get, get_json

ALERTS = ROOT / "config/alerts.yaml"
VARIABLES = {"$namespace": "rimba-demo", "$data": "development", "$__rate_interval": "1m"}


def alerts():
    groups = yaml.safe_load(ALERTS.read_text())["groups"]
    return {rule["alert"]: rule["expr"] for group in groups for rule in group["rules"]}


def dashboard_queries():
    panels = json.loads((ROOT / "config/dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", [])]
    return [re.sub(r"\$\w+", lambda found: VARIABLES[found[0]], query) for query in queries]


def promtool(*arguments, text=None):
    result = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def pods(demo, graded_round):
    """The demo's services, once they have the series that start with a first score or request."""
    scores = demo.of("scorer")[0].url("/metrics")
    for subset in ["never_seen", "seen_before"]:
        series = re.compile(rf'rimba_brier{{.*subset="{subset}"')
        demo.processes.until(subset, lambda found=series.search: found(get(scores)))
    request = json.dumps({"round_id": graded_round["call"]["roundId"]})
    for service, method in [("naturalist", "NaturalistService/Resolve"), ("scorer", "ScorerService/GetRound")]:
        address = demo.of(service)[0].address("grpc")
        command = ["grpcurl", "-plaintext", "-d", request, address, f"rimba.v1.{method}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return demo.of(*SERVICES)


@pytest.fixture(scope="module")
def query(pods, tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("monitoring"), f"127.0.0.1:{free_port()}"
    targets = {
        "targets": [pod.address("http") for pod in pods],
        "labels": {"namespace": VARIABLES["$namespace"]},
    }
    config = {
        "global": {"scrape_interval": "2s", "evaluation_interval": "1s"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "rimba", "static_configs": [targets]}],
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))

    def ask(expression):
        answer = get_json(f"http://{address}/api/v1/query?{urlencode({'query': expression})}")
        assert answer.get("status") == "success", expression
        return answer["data"]["result"]

    with Processes(folder) as processes:
        flags = [f"--config.file={folder}/config.yaml", f"--storage.tsdb.path={folder}/data"]
        processes.start("prometheus", ["prometheus", f"--web.listen-address={address}", *flags])
        processes.until("Prometheus", lambda: get(f"http://{address}/-/ready"))
        # A rate needs two samples.
        scraped = "sum_over_time(up[1m]) >= 2"
        processes.until("two scrapes of each", lambda: len(ask(scraped)) == len(pods))
        yield ask


def test_prometheus_scrapes_every_replica_of_every_service(pods, query):
    scraped = {series["metric"]["instance"] for series in query("rimba_store_up == 1")}
    assert scraped == {pod.address("http") for pod in pods}


@pytest.mark.parametrize("service", SERVICES)
def test_promtool_passes_the_metrics(pods, service):
    pod = next(pod for pod in pods if pod.service == service)
    text = get(pod.url("/metrics"))
    assert "rimba_store_up 1" in text
    promtool("check", "metrics", text=text)


def test_promtool_passes_the_rules_and_sees_each_one_fire():
    tests = ROOT / "config/alerts-test.yaml"
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", tests)
    cases = [case for test in yaml.safe_load(tests.read_text())["tests"] for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == set(alerts())


def test_every_metric_and_label_in_the_alerts_and_dashboard_exists(query):
    selectors = set()
    for expression in [*alerts().values(), *dashboard_queries()]:
        query(expression)
        for name, matchers in re.findall(r"\b(rimba_\w+)(?:\{(.*?)\})?", expression):
            # A pattern or an exclusion may rightly match nothing, but its label must exist.
            matchers = re.sub(r'(?:=~|!=)".*?"', '!=""', matchers)
            selectors.add(f"{name}{{{matchers}}}")
    assert len(selectors) > 30
    assert [selector for selector in sorted(selectors) if not query(selector)] == []


def test_dashboard_legends_name_labels_that_their_queries_return(query):
    panels = json.loads((ROOT / "config/dashboard.json").read_text())["panels"]
    legends = [target["legendFormat"] for panel in panels for target in panel.get("targets", [])]
    for legend, expression in zip(legends, dashboard_queries(), strict=True):
        # The demo has no headline, and need not have refused anything.
        if "headline" not in expression and 'code!="OK"' not in expression:
            found = query(expression)
            assert found, expression
            assert set(re.findall(r"\{\{(\w+)", legend)) == set(found[0]["metric"]), expression


def test_healthy_demo_is_neither_down_nor_stalled(query):
    for name, expression in alerts().items():
        if name.endswith(("Absent", "Down", "Stalled", "MemoryHigh", "CreditsLow")):
            assert query(expression) == [], name


def test_docs_list_exactly_the_metrics_and_alerts_that_exist(pods):
    page = (ROOT / "docs/monitoring.md").read_text()
    served = set()
    for pod in pods:
        for name in re.findall(r"# TYPE (\w+)", get(pod.url("/metrics"))):
            served.add(name)
    assert set(re.findall(r"`(rimba_\w+)[`{]", page)) == served
    assert set(re.findall(r"`(Rimba\w+)`", page)) == set(alerts())
