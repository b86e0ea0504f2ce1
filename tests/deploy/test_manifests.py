"""What an API server accepts without judging: who gets which secret, and who reaches whom."""

import re

import manifests
import pytest
import yaml
from manifests import ROOT, SERVICES, container, of_kind, render, selected, workloads

ARCHIVE_KEYS = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}
SECRETS = {
    "demo": {
        "ingest": {"RIMBA_REDIS_PASSWORD"},
        "naturalist": {"RIMBA_REDIS_PASSWORD"},
        "scorer": {"RIMBA_REDIS_PASSWORD"},
        "redis": {"REDISCLI_AUTH"},
    },
    "mainnet": {
        "ingest": {"RIMBA_REDIS_PASSWORD", "TATUM_API_KEY"},
        "naturalist": {
            "RIMBA_REDIS_PASSWORD",
            "RIMBA_API_KEYS",
            "MEMWAL_DELEGATE_KEY",
            "MEMWAL_ACCOUNT_ID",
        },
        "scorer": {"RIMBA_REDIS_PASSWORD", "RIMBA_API_KEYS"},
        "redis": {"REDISCLI_AUTH"},
    },
}
SECRETS["production"] = {name: SECRETS["mainnet"][name] | ARCHIVE_KEYS for name in SERVICES}
for overlay in ["production-eks", "production-gke"]:
    SECRETS[overlay] = {name: SECRETS["mainnet"][name] for name in SERVICES}
on_mainnet = pytest.mark.parametrize("overlay", [name for name in manifests.OVERLAYS if name != "demo"])
every_overlay = pytest.mark.parametrize("overlay", manifests.OVERLAYS)


def secret_references(workload):
    variables = [item for item in container(workload)["env"] if "valueFrom" in item]
    return {item["name"]: item["valueFrom"]["secretKeyRef"] for item in variables}


@every_overlay
def test_each_service_gets_only_the_secrets_that_it_needs(overlay):
    given = {}
    for name, workload in workloads(render(overlay)).items():
        given[name] = set(secret_references(workload))
        pod = manifests.pod(workload)
        assert "envFrom" not in container(workload)
        assert all("configMap" in volume for volume in pod.get("volumes", []))
        assert pod["automountServiceAccountToken"] is False
    assert given == SECRETS[overlay]


@on_mainnet
def test_mainnet_holds_no_secret_and_the_docs_make_each_that_it_names(overlay):
    objects = render(overlay)
    assert not of_kind(objects, "Secret")
    commands = (ROOT / "docs/deployment.md").read_text().replace("\\\n", "").splitlines()
    for workload in workloads(objects).values():
        for reference in secret_references(workload).values():
            (command,) = [line for line in commands if f"generic {reference['name']} " in line]
            assert f"--from-literal={reference['key']}=" in command


@on_mainnet
def test_mainnet_lets_nobody_read_the_ledger_without_a_key(overlay):
    anonymous = {
        name
        for name, workload in workloads(render(overlay)).items()
        if any(item["name"] == "RIMBA_ACCESS_ANONYMOUS" for item in container(workload)["env"])
    }
    assert anonymous == {"ingest"}


def test_production_runs_no_redis_of_its_own():
    objects = render("production")
    assert "redis" not in {item["metadata"]["name"] for item in objects}
    for workload in workloads(objects).values():
        (url,) = [item["value"] for item in container(workload)["env"] if item["name"] == "RIMBA_REDIS_URL"]
        assert url.startswith("rediss://")


def test_production_routes_each_method_to_its_service_over_tls_and_hides_the_metrics():
    ingresses = of_kind(render("production"), "Ingress")

    def backend(port, path):
        """The service of the longest rule that matches, as the Ingress specification has it."""
        spec = ingresses[port]["spec"]
        (rule,), (tls,) = spec["rules"], spec["tls"]
        assert tls["hosts"] == [rule["host"]]
        found = None
        for route in sorted(rule["http"]["paths"], key=lambda route: len(route["path"])):
            is_under = route["pathType"] != "Exact" and path.startswith(route["path"].rstrip("/") + "/")
            if path == route["path"] or is_under:
                assert route["backend"]["service"]["port"] == {"name": port}
                found = route["backend"]["service"]["name"]
        return found

    for service in ["naturalist", "scorer"]:
        proto = (ROOT / f"proto/rimba/v1/{service}.proto").read_text()
        assert backend("grpc", f"/rimba.v1.{service.title()}Service/Method") == service
        routes = set(re.findall(r"(?:GET|POST) (/v1/[\w.]*\w)", proto))
        # Both services stream calls, and the scorer's stream is the one that the page uses.
        assert {backend("http", route) for route in routes - {"/v1/calls"}} == {service}
    assert {backend("http", path) for path in ["/", "/page/main.js", "/v1/calls"]} == {"scorer"}
    assert backend("http", "/metrics") is None


def test_grpc_ingress_suits_ingress_nginx_which_refuses_a_dot_in_a_prefix():
    ingresses = of_kind(render("production"), "Ingress")
    routes = [route for item in ingresses.values() for rule in item["spec"]["rules"] for route in rule["http"]["paths"]]
    assert {route["pathType"] for route in routes if "." in route["path"]} == {"ImplementationSpecific"}
    assert ingresses["grpc"]["metadata"]["annotations"]["nginx.ingress.kubernetes.io/backend-protocol"] == "GRPC"


@pytest.mark.parametrize(
    ("overlay", "expected"),
    [("demo", set()), ("mainnet", {"ingest", "naturalist"}), ("production", set(SERVICES))],
)
def test_only_services_that_call_out_may_leave_the_cluster(overlay, expected):
    objects = render(overlay)
    confined, let_out = set(), set()
    for policy in of_kind(objects, "NetworkPolicy").values():
        pods = selected(objects, policy["spec"]["podSelector"])
        if "Egress" in policy["spec"]["policyTypes"]:
            confined |= pods
        for rule in policy["spec"].get("egress", []):
            if rule.get("ports") == manifests.DNS_PORTS:
                continue
            if not rule.get("to") or any("ipBlock" in peer for peer in rule["to"]):
                let_out |= pods
    assert confined == set(workloads(objects))
    assert let_out == expected


@every_overlay
def test_services_and_budgets_pick_their_own_pods(overlay):
    objects = render(overlay)
    for name, service in of_kind(objects, "Service").items():
        owner = name.removesuffix("-headless")
        assert selected(objects, {"matchLabels": service["spec"]["selector"]}) == {owner}
        offered = {port["name"] for port in container(workloads(objects)[owner])["ports"]}
        assert {port["targetPort"] for port in service["spec"]["ports"]} <= offered
    budgets = of_kind(objects, "PodDisruptionBudget")
    for name in SERVICES:
        assert selected(objects, budgets[name]["spec"]["selector"]) == {name}


@every_overlay
def test_each_service_has_a_spare_but_the_simulated_chain_never_does(overlay):
    objects = render(overlay)
    for name in SERVICES:
        workload = workloads(objects)[name]
        if "--demo" in container(workload)["args"]:
            assert manifests.replicas(objects, name) == 1
            assert workload["spec"]["strategy"] == {"type": "Recreate"}
        else:
            assert manifests.replicas(objects, name) >= 2


@every_overlay
def test_grace_period_covers_the_sleep_and_a_ten_second_exit(overlay):
    for workload in of_kind(render(overlay), "Deployment").values():
        sleep = container(workload)["lifecycle"]["preStop"]["sleep"]["seconds"]
        assert manifests.pod(workload)["terminationGracePeriodSeconds"] > sleep + 10


@every_overlay
def test_operator_component_scrapes_the_services_with_the_same_rules(overlay):
    objects = manifests.render_with(overlay, "prometheus-operator")
    rules = of_kind(objects, "PrometheusRule")["rimba"]["spec"]
    assert rules == yaml.safe_load((ROOT / "config/alerts.yaml").read_text()), (
        "run k8s/components/prometheus-operator/write-rules"
    )
    monitor = of_kind(objects, "PodMonitor")["rimba"]["spec"]
    assert selected(objects, monitor["selector"]) == set(SERVICES)
    (endpoint,) = monitor["podMetricsEndpoints"]
    for name in SERVICES:
        probe = container(workloads(objects)[name])["readinessProbe"]
        assert endpoint["port"] == probe["httpGet"]["port"]
