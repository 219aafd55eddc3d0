"""Takes a real DDP job of 2 to 3 nodes through a crash, a straggler, a pre-emption, a hang and a lost node.

On default settings, it prints how long training stood still, whom Ballast named, and the goodput by the job's own log
of steps. The package must be installed, and Ballast must run at BALLAST_URL.
It fails if Ballast names the wrong node.
"""

import argparse
import contextlib
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ballast_client import Client
from ballast_client.client import job_path

WORKER = Path(__file__).resolve().with_name("ddp_worker.py")
QUIET_SECONDS, SLOW_SECONDS, GRACE_SECONDS, PATIENCE_SECONDS = 30, 30, 30, 1200


class Step(NamedTuple):
    at: float
    number: int
    pid: int


class Job:
    def __init__(self, launcher: str, folder: Path) -> None:
        self.launcher, self.folder = launcher, folder
        self.name, self.client = f"faults-{uuid.uuid4().hex[:6]}", Client()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.store_port = free.getsockname()[1]
        self.nodes = {node: self.start(node) for node in "abc"}

    def start(self, node: str) -> "subprocess.Popen[bytes]":
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2:3", "--max-restarts=9"]
        torchrun += [f"--rdzv-id={self.name}", "--local-addr=127.0.0.1"]
        ballast_run = [sys.executable, "-m", "ballast_client.run", f"--job={self.name}", "--workers=2:3", "--restart"]
        command = {
            "ballast-run": [*ballast_run, f"--name={node}", "--", sys.executable],
            "torchrun-ballast": [*torchrun, "--rdzv-backend=ballast", f"--rdzv-conf=name={node}"],
            # Its store lives on node a, which is therefore never the one that is lost.
            "torchrun": [
                *torchrun,
                "--rdzv-backend=c10d",
                f"--rdzv-endpoint=127.0.0.1:{self.store_port}",
                f"--rdzv-conf=is_host={int(node == 'a')}",
            ],
        }[self.launcher]
        env = {**os.environ, "NODE": node, "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
        if self.launcher == "torchrun":
            # In the store that it shares by default, restarted Gloo workers find their dead peers' addresses, and fail.
            env["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
        with (self.folder / f"log-{node}").open("a") as log:
            return subprocess.Popen([*command, str(WORKER)], cwd=self.folder, env=env, stdout=log, stderr=log)

    def steps(self) -> list[Step]:
        path = self.folder / "steps"
        rows = [line.split() for line in path.read_text().split("\n")[:-1]] if path.exists() else []
        return [Step(float(at), int(number), int(pid)) for at, number, pid in rows]

    def await_start(self, after: list[Step]) -> Step:
        """The first step of a process that made none of those."""
        known, deadline = {step.pid for step in after}, time.monotonic() + PATIENCE_SECONDS
        while not (fresh := [step for step in self.steps() if step.pid not in known]):
            if time.monotonic() > deadline or all(node.poll() is not None for node in self.nodes.values()):
                raise SystemExit(f"training did not go on; the logs are in {self.folder}")
            time.sleep(1)
        return fresh[0]

    def kill_program(self, node: str) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int((self.folder / f"pid-{node}").read_text()), signal.SIGKILL)

    def lose(self, node: str) -> None:
        self.nodes[node].kill()
        self.kill_program(node)

    def preempt(self, node: str) -> None:
        """As Kubernetes does it."""
        self.nodes[node].terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.nodes[node].wait(GRACE_SECONDS)
        if self.nodes[node].returncode is None:
            self.lose(node)

    def bring_back(self, node: str) -> None:
        self.nodes[node] = self.start(node)

    def latest_incident(self) -> tuple[str | None, str] | None:
        if self.launcher == "torchrun":
            return None
        latest = self.client.call("GET", job_path(self.name, "roster", "incidents"))["items"][0]
        return latest["member"], latest["cause"]

    def status(self) -> dict[str, Any]:
        return {} if self.launcher == "torchrun" else self.client.call("GET", job_path(self.name, "roster"))

    def stop(self) -> None:
        for node in self.nodes.values():
            node.terminate()
        for node in self.nodes.values():
            node.wait()


def run(job: Job) -> bool:
    verdicts = []

    def note(fault: str, cost: str, named: object, expected: object) -> None:
        verdicts.append(job.launcher == "torchrun" or named == expected)
        print(f"{fault:11} {cost}; named {named or 'nobody'}", flush=True)
        time.sleep(QUIET_SECONDS)

    def interrupt(fault: str, cause: str, node: str, inject: Callable[[str], object]) -> None:
        before = job.steps()
        inject(node)
        first = job.await_start(before)
        last = next(step for step in reversed(job.steps()) if step.pid == before[-1].pid)
        cost = f"stood still for {first.at - last.at:.1f} s, and did {last.number + 1 - first.number} steps twice"
        note(fault, cost, job.latest_incident(), (None if cause == "REGROUP" else node, cause))

    job.await_start([])
    time.sleep(QUIET_SECONDS)
    step_seconds = statistics.median(later.at - step.at for step, later in pairwise(job.steps()))
    interrupt("crash", "CRASH", "c", job.kill_program)
    (job.folder / "slow-b").touch()
    time.sleep(SLOW_SECONDS)
    stragglers = job.status().get("stragglers")
    (job.folder / "slow-b").unlink()
    note("straggler", f"slow for {SLOW_SECONDS} s", stragglers, ["b"])
    interrupt("pre-emption", "PREEMPTED", "b", job.preempt)
    interrupt("its return", "REGROUP", "b", job.bring_back)
    interrupt("hang", "HANG", "a", lambda node: (job.folder / f"hang-{node}").touch())
    interrupt("lost node", "LOST_MEMBER", "c", job.lose)
    steps = job.steps()
    trained, seconds = (steps[-1].number - steps[0].number) * step_seconds, steps[-1].at - steps[0].at
    print(f"goodput     {trained:.0f} s of {seconds:.0f} s, {trained / seconds:.1%}")
    if goodput := job.status().get("goodput"):
        print(f"by Ballast  {goodput}")
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launcher", choices=["ballast-run", "torchrun-ballast", "torchrun"])
    folder = Path(tempfile.mkdtemp(prefix="training-faults-"))
    with contextlib.ExitStack() as cleanup:
        job = Job(parser.parse_args().launcher, folder)
        cleanup.callback(job.stop)
        if not run(job):
            sys.exit(f"Ballast named the wrong node; the logs are in {folder}")


if __name__ == "__main__":
    main()
