"""The checks of `make check-deploy`. A missing program fails them: none is skipped."""

import os
import shutil
import subprocess
from functools import cache

import pytest

from tests.support.services import CACHE

CONDA_FORGE = {
    "docker-compose": "docker-compose",
    "etcd": "etcd",
    "kube-apiserver": "kubernetes-server=1.34",
    "kubectl": "kubernetes-client=1.34",
    "promtool": "prometheus",
}
TOOLS = CACHE / "deploy-tools"


@cache
def find(name):
    """Return a program's path, fetching it if it can: from conda-forge, or else from Debian."""
    if name in CONDA_FORGE:
        if not (TOOLS / "bin" / name).exists() and shutil.which("micromamba"):
            create = ["micromamba", "create", "-q", "-y", "-p", TOOLS, "-c", "conda-forge"]
            subprocess.run([*create, *CONDA_FORGE.values()], check=True)
        advice = "Install it, or micromamba to fetch it."
    else:
        if not shutil.which(name) and shutil.which("apt-get") and os.geteuid() == 0:
            subprocess.run(["apt-get", "update", "-qq"], check=True)
            subprocess.run(["apt-get", "install", "-y", "-qq", name], check=True)
        advice = "Install Debian's package of that name."
    path = shutil.which(name, path=TOOLS / "bin") or shutil.which(name)
    return path or pytest.fail(f"{name} is missing. {advice}", pytrace=False)


@pytest.fixture(scope="session")
def program():
    return find


@pytest.fixture(scope="session")
def run(pytestconfig):
    """Run a program in the checkout, and return its output. If it fails, so does the test."""

    def run(name, *arguments, **options):
        done = subprocess.run(
            [find(name), *arguments],
            cwd=pytestconfig.rootpath,
            capture_output=True,
            text=True,
            **options,
        )
        if done.returncode:
            pytest.fail(f"{name} failed:\n{(done.stdout + done.stderr)[-5000:]}", pytrace=False)
        return done.stdout

    return run
