"""The checks of `make check-deploy`. A missing program fails them: none is skipped."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.services import CACHE

CONDA_FORGE = {
    "docker-compose": "docker-compose",
    "etcd": "etcd",
    "kube-apiserver": "kubernetes-server=1.34",
    "kubectl": "kubernetes-client=1.34",
}
UNPACKED = {"promtool": "prometheus"}  # installing the package would start its server
TOOLS = CACHE / "deploy-tools"


@cache
def find(name):
    """Return a program's path, fetching it if it can: from conda-forge, or else from Debian."""
    folder = TOOLS / "bin"
    if name in CONDA_FORGE:
        if not (folder / name).exists() and shutil.which("micromamba"):
            create = ["micromamba", "create", "-q", "-y", "-p", TOOLS, "-c", "conda-forge"]
            subprocess.run([*create, *CONDA_FORGE.values()], check=True)
        advice = "Install it, or micromamba to fetch it."
    elif name in UNPACKED:
        folder = CACHE / f"debian-{UNPACKED[name]}" / "usr/bin"
        if not (folder / name).exists() and not shutil.which(name) and shutil.which("apt-get"):
            if os.geteuid() == 0:
                subprocess.run(["apt-get", "update", "-qq"], check=True)
            with TemporaryDirectory() as downloads:
                subprocess.run(["apt-get", "download", UNPACKED[name]], cwd=downloads, check=True)
                (package,) = Path(downloads).glob("*.deb")
                subprocess.run(["dpkg-deb", "-x", package, folder.parents[1]], check=True)
        advice = f"It is in Debian's package {UNPACKED[name]}."
    else:
        if not shutil.which(name) and shutil.which("apt-get") and os.geteuid() == 0:
            subprocess.run(["apt-get", "update", "-qq"], check=True)
            subprocess.run(["apt-get", "install", "-y", "-qq", name], check=True)
        advice = "Install Debian's package of that name."
    path = shutil.which(name, path=folder) or shutil.which(name)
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
