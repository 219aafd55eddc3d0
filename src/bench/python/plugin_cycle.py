"""Measures how long one cycle of a plug-in holds the serving thread and the interpreter lock, at DeepSeek-V3's size.

It counts CPU time on the leading rank, from the summed counters to the shared verdict, against a stub server in
another process. Compressing releases the lock, and is left out. The same steps as JSON numbers are the baseline.
"""

import argparse
import gzip
import json
import logging
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from unittest import mock

import numpy
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

from ballast_client._plugin.cycle import Cycle, Measured
from ballast_client._plugin.deployment import Deployment
from ballast_client._plugin.loads import by_expert, loads_of, on_host
from ballast_client._plugin.meter import Meter
from ballast_client._plugin.ranks import Ranks
from ballast_client._plugin.replica import Replica
from ballast_client._plugin.round import Round
from ballast_client._plugin.settings import Settings

LAYERS, EXPERTS, RANKS, SLOTS, PICKS, STEPS, BATCH = 58, 256, 32, 288, 8, 64, 4096
HELD = torch.arange(SLOTS).repeat(LAYERS, 1) % EXPERTS
DEPLOYMENT = Deployment("vllm", "v3", "DECODE", "H100", "deepep_v2", 7168, 2048, 1, PICKS, "EVEN", "PER_RANK", True)
UNCHANGED = {"shadow": False, "reason": "", "changedLayers": []}
MOVED = UNCHANGED | {
    "changedLayers": list(range(LAYERS)),
    "placement": HELD.tolist(),
    "tableId": "new",
    "routes": [[{"expert": expert, "slots": [expert] * RANKS} for expert in range(SLOTS - EXPERTS)]] * LAYERS,
}


class Stub(BaseHTTPRequestHandler):
    """The job named `moved` gets a plan for every layer."""

    def do_PUT(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.dumps(MOVED if "/moved/" in self.path else UNCHANGED, separators=(",", ":")).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT

    def log_message(self, *_: Any) -> None:
        pass


def milliseconds(action: Callable[[], object], repeats: int) -> tuple[float, float]:
    """Medians of the CPU time of this thread, and of all threads without compressing."""
    compress, times = gzip.compress, []

    def compress_untimed(*args: Any, **kwargs: Any) -> bytes:
        began = time.thread_time()
        data = compress(*args, **kwargs)
        compressing.append(time.thread_time() - began)
        return data

    with mock.patch("gzip.compress", compress_untimed):
        for _ in range(repeats):
            compressing: list[float] = []
            thread, process = time.thread_time(), time.process_time()
            action()
            times.append((time.thread_time() - thread, time.process_time() - process - sum(compressing)))
    return 1000 * statistics.median(each[0] for each in times), 1000 * statistics.median(each[1] for each in times)


def measure(repeats: int) -> None:
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    ranks, log, random = Ranks.of(torch.distributed.group.WORLD), logging.getLogger(), numpy.random.default_rng(0)
    means = random.lognormal(size=(LAYERS, SLOTS))
    by_slot = torch.tensor(random.poisson(means / means.mean() * BATCH * PICKS / SLOTS, (STEPS, LAYERS, SLOTS))).int()
    # An engine does this much on its device.
    total = by_slot.sum(0)
    counts, steps = by_expert(total, HELD, EXPERTS), by_expert(by_slot, HELD, EXPERTS)
    routing = random.integers(EXPERTS, size=(2048, LAYERS, PICKS), dtype=numpy.int16)

    def describe() -> list[Cycle]:
        cycle = Cycle(DEPLOYMENT, on_host(HELD), EXPERTS, RANKS, SLOTS // RANKS, nodes=4)
        return [replace(cycle, loads=loads_of(counts, steps, total, RANKS))]

    def cycle_of(job: str, measured: Measured) -> Callable[[], None]:
        replica, meter = Replica(Settings(job, "a", False, 60), job, log), Meter(HELD.device, log)
        mock.patch.object(meter, "take", return_value=measured).start()

        def run() -> None:
            (verdict,) = Round(ranks, [replica], meter, describe).wait()
            if verdict.own_balancer or bool(verdict.plan) != (job == "moved"):
                raise RuntimeError("the cycle failed")

        return run

    cases: dict[str, Callable[[], object]] = {
        "The steps as JSON numbers": lambda: json.dumps(steps.tolist(), separators=(",", ":")),
        "Nothing changes": cycle_of("unchanged", Measured()),
        "Every layer gets a placement and a table": cycle_of("moved", Measured()),
        "Nothing changes, and it sends a sample of routing": cycle_of("unchanged", Measured(routing=routing)),
    }
    print("| Cycle | Serving thread | All threads |")
    for name, action in cases.items():
        print("| {} | {:.1f} ms | {:.1f} ms |".format(name, *milliseconds(action, repeats)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=15)
    repeats = parser.parse_args().repeats
    with HTTPServer(("127.0.0.1", 0), Stub) as server:
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
        process.start()
        with mock.patch.dict("os.environ", BALLAST_URL=f"127.0.0.1:{server.server_port}", BALLAST_TOKEN=""):
            measure(repeats)


if __name__ == "__main__":
    main()
