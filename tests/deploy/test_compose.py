import json

import pytest

from newsvec.cli.worker import ROLES


def services(run, **variables):
    config = ["--env-file=/dev/null", "config", "--format=json"]
    return json.loads(run("docker-compose", *config, env=variables))["services"]


def test_each_role_is_a_service_that_takes_the_shells_feed(run):
    found = services(run, NEWSVEC_TOKEN="made-up", NEWSVEC_FEED="http://127.0.0.1:9/")
    for role in ROLES:
        assert found[role]["command"][:2] == ["worker", role]
        assert found[role]["environment"]["NEWSVEC_FEED"] == "http://127.0.0.1:9/"


def test_the_matcher_uses_the_shards_and_keeps_its_temporary_file_out_of_memory(run):
    matcher = services(run, NEWSVEC_TOKEN="made-up")["matcher"]
    assert "--sharded" in matcher["command"]
    assert not matcher.get("tmpfs")
    assert [(each["type"], each["target"]) for each in matcher["volumes"]] == [("volume", "/tmp")]


def test_ports_are_published_on_loopback_only(run):
    found = services(run, NEWSVEC_TOKEN="made-up").values()
    assert {port["host_ip"] for each in found for port in each.get("ports", [])} == {"127.0.0.1"}


def test_nothing_starts_without_a_token(run):
    with pytest.raises(pytest.fail.Exception, match="NEWSVEC_TOKEN"):
        services(run)
