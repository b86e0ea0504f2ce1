"""The addresses outside any pod that each pod may reach, worked out from the policies. Nothing is dialled."""

from ipaddress import ip_address, ip_network

import manifests
import pytest
from manifests import SERVICES, of_kind, render, render_with, selected, workloads

# Cloud DNS on GKE, and NodeLocal DNSCache.
RESOLVERS = ["169.254.169.254", "169.254.20.10"]
EKS_AGENT = ("169.254.170.23", 80)
METADATA = ("169.254.169.254", 80)
GKE_METADATA = ("169.254.169.252", 988)
IDENTITIES = {"production-eks": {EKS_AGENT}, "production-gke": {METADATA, GKE_METADATA}}


def covers(peer, address):
    block, address = peer.get("ipBlock"), ip_address(address)
    if not block or any(address in ip_network(hole) for hole in block.get("except", [])):
        return False
    return address in ip_network(block["cidr"])


def reaching(objects, address, port, protocol="TCP"):
    """The workloads that may connect there."""
    confined, allowed = set(), set()
    for policy in of_kind(objects, "NetworkPolicy").values():
        pods = selected(objects, policy["spec"]["podSelector"])
        if "Egress" in policy["spec"]["policyTypes"]:
            confined |= pods
        for rule in policy["spec"].get("egress", []):
            ports = [(item["port"], item.get("protocol", "TCP")) for item in rule.get("ports", [])]
            has_address = not rule.get("to") or any(covers(peer, address) for peer in rule["to"])
            if has_address and (not ports or (port, protocol) in ports):
                allowed |= pods
    return allowed | (set(workloads(objects)) - confined)


@pytest.mark.parametrize("overlay", manifests.OVERLAYS)
def test_every_pod_but_redis_reaches_a_resolver_that_is_not_a_pod(overlay):
    objects = render_with(overlay, "alerts")
    for resolver in RESOLVERS:
        for protocol in ["UDP", "TCP"]:
            assert reaching(objects, resolver, 53, protocol) == {*SERVICES, "alerts"}


@pytest.mark.parametrize("overlay", manifests.OVERLAYS)
def test_a_clouds_credentials_are_reached_only_by_the_services_of_its_own_overlay(overlay):
    objects = render_with(overlay, "alerts")
    for source in [EKS_AGENT, METADATA, GKE_METADATA]:
        expected = set(SERVICES) if source in IDENTITIES.get(overlay, []) else set()
        assert reaching(objects, *source) == expected, source


@pytest.mark.parametrize("overlay", IDENTITIES)
def test_identity_replaces_the_buckets_keys_and_changes_nothing_else(overlay):
    expected, objects = render("production"), render(overlay)
    for workload in workloads(expected).values():
        manifests.pod(workload)["serviceAccountName"] = "rimba"
        spec = manifests.container(workload)
        spec["env"] = [item for item in spec["env"] if "ACCESS_KEY" not in item["name"]]
    added = [(item["kind"], item["metadata"]["name"]) for item in objects if item not in expected]
    assert sorted(added) == [("NetworkPolicy", "identity"), ("ServiceAccount", "rimba")]
    assert len(objects) == len(expected) + 2
    assert {item["metadata"].get("namespace", "rimba") for item in objects} == {"rimba"}
