"""The deployment's files name only what exists. `make check-deploy` tries the files themselves."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from prometheus_client import REGISTRY

import newsvec.workers.metrics  # noqa: F401 (it registers them)
from newsvec.cli import main

ROOT = Path(__file__).parents[1]
PATTERNS = ["Dockerfile", "compose.yaml", "k8s/**/*.yaml", "monitoring/*", "docs/deployment.md"]
TEXT = "\n".join(path.read_text() for pattern in PATTERNS for path in ROOT.glob(pattern))


def test_every_variable_is_a_setting():
    known = {option.envvar for command in main.commands.values() for option in command.params}
    used = set(re.findall(r"\bNEWSVEC_[A-Z_]+", TEXT))
    assert used
    assert used - known == set()


def test_every_metric_is_exported():
    endings = {"counter": ["_total"], "histogram": ["_bucket", "_count", "_sum"]}
    known = {m.name + end for m in REGISTRY.collect() for end in endings.get(m.type, [""])}
    used = set(re.findall(r"(?<![\w:])newsvec_\w+", TEXT))  # a recorded series has colons
    assert used
    assert used - known == set()


def test_every_metric_is_in_the_docs():
    names = {metric.name for metric in REGISTRY.collect() if metric.name.startswith("newsvec_")}
    assert not {name for name in names if f"`{name}" not in TEXT}


def command_lines():
    yield json.loads(re.search(r"^CMD (.*)", (ROOT / "Dockerfile").read_text(), re.M)[1])
    for service in yaml.safe_load((ROOT / "compose.yaml").read_text())["services"].values():
        if "build" in service:
            yield service["command"]
    for path in sorted(ROOT.glob("k8s/base/*.yaml")):
        yield from map(yaml.safe_load, re.findall(r"args: (.*)", path.read_text()))


@pytest.mark.parametrize("line", list(command_lines()), ids=" ".join)
def test_every_command_line_parses(line):
    name, *arguments = line
    assert main.commands[name].make_context(name, arguments).args == []


def test_redis_refuses_writes_well_before_its_container_is_killed():
    service = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["redis"]
    _, workload = yaml.safe_load_all((ROOT / "k8s/overlays/single-node/redis.yaml").read_text())
    [container] = workload["spec"]["template"]["spec"]["containers"]
    options = dict(zip(container["args"][1::2], container["args"][2::2], strict=True))
    limit = int(container["resources"]["limits"]["memory"].removesuffix("Gi"))
    assert (service["command"], service["mem_limit"]) == (container["args"], f"{limit}g")
    assert options["--maxmemory-policy"] == "noeviction"
    assert 0 < int(options["--maxmemory"].removesuffix("gb")) <= limit * 2 / 3


def test_every_module_that_is_run_exists():
    modules = re.findall(r"python -m (newsvec[\w.]*)", TEXT)
    assert modules
    assert all(map(find_spec, modules))
