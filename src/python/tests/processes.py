"""Child processes for the roster's tests."""

import contextlib
import os
import signal
import subprocess
import time

import pytest


def until(condition, what, seconds=240):
    """Returns the condition's first true value. `what` may be a function, called when time is up."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(what() if callable(what) else what)
        time.sleep(0.1)
    return value


class Child:
    def __init__(self, command, env, folder, number):
        self.log = folder / f"child-{number}.log"
        with self.log.open("w") as out:
            self.process = subprocess.Popen(
                list(map(str, command)), env=env, cwd=folder, stdout=out, stderr=out, start_new_session=True
            )

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def says(self, text):
        until(lambda: text in self.output or self.process.poll() is not None, lambda: f"no {text!r} in:\n{self.output}")
        assert text in self.output

    def exits(self, status=0):
        until(lambda: self.process.poll() is not None, lambda: f"still running:\n{self.output}")
        assert self.process.returncode == status, self.output
        return self.output

    def stop(self):
        """Gently first, as launchers keep their workers in other process groups."""
        if self.process.poll() is None:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@pytest.fixture(name="start")
def start_fixture(installed, server, tmp_path):
    """Starts commands that know the server and have the package, and stops them after the test."""
    children = []
    base = {name: value for name, value in installed.items() if not name.lower().endswith("_proxy")}
    base |= {"BALLAST_URL": server.url, "OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1", "GLOO_SOCKET_IFNAME": "lo"}

    def start(*command, **env):
        children.append(Child(command, base | env, tmp_path, len(children)))
        return children[-1]

    yield start
    for child in children:
        child.stop()
