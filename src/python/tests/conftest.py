"""One real server for each pytest worker, and the package installed from its own wheel."""

import contextlib
import os
import random
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from ballast_client import BallastError, Client

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE.parents[1]
UNTRIED_PORTS = iter(random.sample(range(20_000, 32_000), 12_000))
# They go first, so that the workers end together.
LONGEST_FILES = ["whole_engines", "trainer", "live_engines", "mindie", "paddle_ps", "torchrun", "supervision"]


def pytest_collection_modifyitems(items):
    places = {f"test_{name}": place for place, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


def free_port():
    """Below the range of outgoing connections, one of which could take it before its server does."""
    for port in UNTRIED_PORTS:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    pytest.fail("no port is free")


class Server:
    def __init__(self, folder):
        self.folder, self.port, self.paddle_port = folder, free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        flags = [
            f"--server.port={self.port}",
            f"--ballast.paddle.port={self.paddle_port}",
            f"--ballast.data-dir={self.folder}/data",
        ]
        log = self.folder / "server.log"
        quick_start = {**os.environ, "JAVA_OPTS": "@src/test/jvm.options"}
        with log.open("a") as out:
            self.process = subprocess.Popen(
                [ROOT / "ballast", "serve", *flags], stdout=out, stderr=out, env=quick_start, cwd=ROOT
            )
        deadline = time.monotonic() + 500
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                Client(self.url, patience=0).call("GET", "/jobs")
                return
            except BallastError:
                time.sleep(0.2)
        self.kill()
        pytest.fail(f"the server did not start:\n{log.read_text()[-3000:]}")

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A test that kills it starts it again."""
    server = Server(tmp_path_factory.mktemp("server"))
    server.start()
    yield server
    server.kill()


@pytest.fixture
def client(server):
    return Client(server.url)


@pytest.fixture
def job():
    return f"job-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The environment for a child process that has the package's commands and entry points."""
    folder = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, PACKAGE], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "site", *folder.glob("*.whl")], check=True)
    return {**os.environ, "PYTHONPATH": str(folder / "site"), "PATH": f"{folder}/site/bin:{os.environ['PATH']}"}


@pytest.fixture(scope="session")
def recorded_data():
    folder = Path(os.environ.get("BALLAST_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent; set BALLAST_TEST_DATA to the folder of recordings")
    return folder
