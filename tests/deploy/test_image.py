"""Builds the image with buildah, which needs no engine, and runs it as a pod would."""

import json
import os
import shutil
import ssl
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import pytest

from tests.support.services import CACHE, free_port, wait_until

# buildah cannot make a root read-only. The mounts are private to the process, and end with it.
CONFINE = """
root=$1 user=$2 folder=$3; shift 3
mount --bind -o ro "$root" "$root"
mount -t tmpfs -o noexec tmpfs "$root/tmp"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
exec chroot --userspec "$user" "$root" env --ignore-environment --chdir "$folder" "$@"
"""


@dataclass
class Image:
    root: Path
    config: dict

    def command(self, *words, **variables):
        """Return what runs `words` as the image's user, with nothing to write to but /tmp."""
        place = [self.root, self.config["User"], self.config["WorkingDir"]]
        environment = [*self.config["Env"], *(f"{k}={v}" for k, v in variables.items())]
        return ["unshare", "--mount", "sh", "-ec", CONFINE, "sh", *place, *environment, *words]

    def run(self, *words, **variables):
        return subprocess.run(self.command(*words, **variables), capture_output=True, text=True)


@pytest.fixture(scope="module")
def debian(run):
    """Debian with Python and no compiler, as in the default base. It needs no image registry."""
    if os.geteuid():
        pytest.fail("The image is checked only as root, for debootstrap and chroot.", pytrace=False)
    root = CACHE / "debian-bookworm"
    if not root.exists():
        unfinished = root.with_suffix(".partial")
        shutil.rmtree(unfinished, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        packages = "--include=python3,python3-venv,ca-certificates"
        run("debootstrap", "--variant=minbase", packages, "bookworm", unfinished)
        unfinished.rename(root)
    return root


@pytest.fixture(scope="module")
def image(run, debian, tmp_path_factory):
    storage = tmp_path_factory.mktemp("images")
    folders = ["--root", storage / "root", "--runroot", storage / "run"]
    buildah = partial(run, "buildah", "--storage-driver=vfs", *folders)
    try:
        base = buildah("from", "scratch").strip()
        buildah("add", base, debian, "/")
        buildah("commit", "--rm", base, "base")
        options = ["--isolation=chroot", "--pull-never", "--build-arg=BASE=localhost/base"]
        if authorities := ssl.get_default_verify_paths().cafile:  # trust what this machine does
            options.append(f"--secret=id=ca,src={authorities}")
        buildah("build", *options, "--tag=newsvec", ".")
        container = buildah("from", "--pull-never", "localhost/newsvec").strip()
        config = json.loads(buildah("inspect", container))["OCIv1"]["config"]
        yield Image(Path(buildah("mount", container).strip()), config)
    finally:
        shutil.rmtree(storage)


@contextmanager
def started(command, log):
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as child:
        try:
            yield child
        finally:
            child.kill()


def stories(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/api/stories").raise_for_status().json()["stories"]


def test_the_demo_forms_stories_without_compiling_and_stops_on_sigterm(image, tmp_path):
    port, log = free_port(), tmp_path / "demo.log"
    url = f"http://127.0.0.1:{port}"
    command = image.command(
        *image.config["Entrypoint"],
        *image.config["Cmd"],
        NEWSVEC_HOST="127.0.0.1",
        NEWSVEC_PORT=port,
        NUMBA_DEBUG_CACHE=1,
    )
    with started(command, log) as demo:
        wait_until(lambda: demo.poll() is not None or stories(url), "a story")
        assert demo.poll() is None, log.read_text()
        for path in ("/", "/healthz", "/metrics"):
            assert httpx.get(url + path).status_code == 200
        demo.terminate()
        assert demo.wait(60) == 0, log.read_text()
    assert "[cache] data loaded" in log.read_text()
    assert "[cache] data saved" not in log.read_text()


def test_it_was_run_as_a_user_on_a_read_only_root(image):
    assert image.run("id", "-un").stdout == "newsvec\n"
    assert "Read-only file system" in image.run("touch", "in-the-data-folder").stderr


def test_the_kernels_do_not_depend_on_the_builders_cpu(image):
    code = (
        "from numba.core.registry import cpu_target\n"
        "print(cpu_target.target_context.codegen().magic_tuple()[1:])"  # part of the cache's key
    )
    assert image.run("python", "-c", code).stdout == "('generic', '')\n"


def test_every_package_is_at_its_pinned_version(image, pytestconfig):
    lines = (pytestconfig.rootpath / "constraints.txt").read_text().splitlines()
    folders = image.root.glob("opt/newsvec/lib/*/site-packages/*.dist-info")
    installed = {folder.stem.lower().replace("-", "==").replace("_", "-") for folder in folders}
    unpinned = installed - {line.split()[0] for line in lines}
    assert [package.partition("==")[0] for package in unpinned] == ["newsvec"]
