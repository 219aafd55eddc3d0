"""Drives each engine's own balancing code over recorded loads, with and without Ballast's plug-in.

Every rank is a process, and weights really move between them. The rigs are those of the tests, and say what stands in
for an accelerator. It needs a server at BALLAST_URL, and BALLAST_TEST_ENGINES and BALLAST_TEST_DATA as the tests do.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

PACKAGE = Path(__file__).resolve().parents[2] / "python"
sys.path[:0] = [str(PACKAGE), str(PACKAGE / "tests")]

from engines.serving import engines_folder  # noqa: E402
from rigs.engine import STEPS_COUNTED, Engine, Shape  # noqa: E402

from ballast_client import Client  # noqa: E402

ENGINES = ["vllm", "sglang", "vllm_ascend"]


@dataclass(frozen=True)
class Case:
    trace: str
    ranks: int
    slots: int
    nodes: int = 1
    groups: int = 1
    recordings_in_a_window: int = 1


CASES = {
    "v3": Case("deepseek-v3", ranks=32, slots=288, nodes=4),
    "v3-tied": Case("deepseek-v3", ranks=32, slots=288, nodes=4, groups=8),
    "v2-lite": Case("deepseek-v2-lite-requests", ranks=8, slots=72, recordings_in_a_window=5),
}
# The workload, slots, ranks and nodes of single plans for SGLang's static dispatch.
TABLES = [("prefill_in4096", 288, 32, 4), ("decode_in1000out1000", 288, 72, 9), ("prefill_in1024", 320, 16, 2)]


def recorded(trace: str) -> dict[str, Any]:
    file = Path(os.environ["BALLAST_TEST_DATA"], "expert-loads", f"{trace}.json")
    return {step["name"]: torch.tensor(step["load"]) for step in json.loads(file.read_text())["steps"]}


class Benchmark:
    def __init__(self, folder: Path, layer_step: int) -> None:
        self._folder = folder
        self._layer_step = layer_step
        self._client = Client()
        install = ["install", "-q", "--no-deps", "--no-build-isolation", "--target", str(folder), str(PACKAGE)]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True, stdout=sys.stderr)

    def trace(self, name: str, case: Case, job: str) -> tuple[float, int]:
        """The mean balance on the window after each cycle, and the experts that ranks received. No job, no plug-in."""
        loads = torch.stack(list(recorded(case.trace).values()))[:, :: self._layer_step]
        whole = len(loads) // case.recordings_in_a_window
        windows = loads[: whole * case.recordings_in_a_window].unflatten(0, (whole, -1)).sum(1)
        shape = Shape(*windows.shape[1:], case.ranks, case.slots, case.nodes, case.groups)
        if job and case.groups > 1:
            self._tie_groups(name, shape, job)
        balances, transfers = [], 0
        with self._start(name, shape, job) as engine:
            for seen, following in itertools.pairwise(windows):
                # The ranks' steps add up to the recorded counts.
                by_rank = (seen // STEPS_COUNTED + torch.arange(case.ranks)[:, None, None]) // case.ranks
                transfers += engine.cycle(by_rank)
                balances.append(engine.balance(following * 1000))
            if "No plan from Ballast" in engine.log or "still being made" in engine.log:
                raise RuntimeError(f"a cycle went without its plan:\n{engine.log}")
        return statistics.mean(balances), transfers

    def tables(self, load: Any, shape: Any, job: str) -> float:
        with self._start("sglang", replace(shape, ranks=1, nodes=1), job) as engine:
            return float(engine.call("balance_by_tables", shape, load.tolist())[0])

    def _start(self, name: str, shape: Any, job: str) -> Any:
        env = {"BALLAST_URL": self._client.url, "BALLAST_JOB": job, "BALLAST_CYCLE_TIMEOUT": "120"}
        env["BALLAST_TOKEN"] = os.environ.get("BALLAST_TOKEN", "")
        return Engine(name, shape, self._folder, self._folder / f"{uuid.uuid4().hex}.log", env)

    def _tie_groups(self, name: str, shape: Any, job: str) -> None:
        from rigs.sglang_rank import DENSE

        dense = DENSE if name == "sglang" else 0
        declaration = vars(shape) | {"layers": dense + shape.layers, "denseLayers": list(range(dense))}
        dispatch = "NEAREST" if name == "sglang" else "EVEN"
        self._client.call("PUT", f"/jobs/{job}/experts", declaration | {"delivery": "ENGINE", "dispatch": dispatch})


def new_job() -> str:
    return f"benchmark-{uuid.uuid4().hex[:8]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--cases", nargs="+", choices=[*CASES, "tables"], default=[*CASES, "tables"])
    parser.add_argument("--layer-step", type=int, default=10, help="use every so many layers of a trace")
    arguments = parser.parse_args()
    if not engines_folder() or "BALLAST_TEST_DATA" not in os.environ:
        parser.error("set BALLAST_TEST_ENGINES to the engines of .ci/install-tools, and BALLAST_TEST_DATA")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder), arguments.layer_step)
        print("| Case | Engine | Its balance | With Ballast | Its transfers | With Ballast |")
        for label, case in CASES.items():
            for name in arguments.engines:
                # vllm-ascend knows nothing of groups.
                if label in arguments.cases and (case.groups == 1 or name != "vllm_ascend"):
                    own, ours = (benchmark.trace(name, case, job) for job in ("", new_job()))
                    print(f"| {label} | {name} | {own[0]:.4f} | {ours[0]:.4f} | {own[1]:,} | {ours[1]:,} |", flush=True)
        if "tables" in arguments.cases:
            for workload, slots, ranks, nodes in TABLES:
                load = recorded("deepseek-v3")[workload]
                balance = benchmark.tables(load, Shape(*load.shape, ranks, slots, nodes), new_job())
                print(f"SGLang's tables, {workload}, {slots} slots, {ranks} ranks: {balance:.4f}", flush=True)


if __name__ == "__main__":
    main()
