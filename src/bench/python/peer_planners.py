"""Runs other projects' expert planners, unmodified and on one thread, for the Java benchmarks.

Reads a JSON list of Peers.Task on stdin and writes each task's Peers.Outcome by peer on stdout. It needs torch.
The peers' wheels are downloaded without their dependencies into a cache outside the checkout. Only their planner
files are loaded; what those import from the rest of the engine is stubbed.
"""

import argparse
import contextlib
import importlib
import importlib.util
import json
import logging
import os
import runpy
import statistics
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

VERSIONS = {"vllm": "0.35.0", "sglang": "1.0.1", "vllm_ascend": "0.23.0"}
CACHE = Path.home() / ".cache" / "ballast-peers"


@dataclass(frozen=True)
class Problem:
    loads: torch.Tensor
    live: torch.Tensor | None
    ranks: int
    slots: int
    nodes: int
    groups: int
    # The window's single steps, as [step][layer][expert].
    steps: torch.Tensor | None = None

    def by_slot(self, loads: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The live placement and these loads as vllm-ascend has them, by layer, rank and slot."""
        layers, experts = self.loads.shape
        live = (torch.arange(self.slots) % experts).repeat(layers, 1) if self.live is None else self.live
        copies = torch.zeros_like(self.loads).scatter_add_(1, live, torch.ones_like(live))
        shares = (loads / copies).gather(-1, live.expand(*loads.shape[:-1], -1))
        return live.unflatten(-1, (self.ranks, -1)), shares.unflatten(-1, (self.ranks, -1))


# Turns a problem into the peer's own input, untimed, and returns the call to time.
Planner = Callable[[Problem], Callable[[], torch.Tensor]]


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True, stdout=sys.stderr)


def stub(name: str, **attributes: object) -> None:
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(attributes)


def load(cache: Path, name: str) -> ModuleType:
    """Imports one module of a peer without running its packages' __init__ files."""
    parts = name.split(".")
    root = cache / f"{parts[0]}-{VERSIONS[parts[0]]}"
    if not root.exists():
        wanted = f"{parts[0]}=={VERSIONS[parts[0]]}"
        pip("download", "--no-deps", "--only-binary", ":all:", "--dest", cache / "wheels", wanted)
        with zipfile.ZipFile(next(cache.glob(f"wheels/{root.name}-*.whl"))) as wheel:
            wheel.extractall(root, [member for member in wheel.namelist() if "/eplb/" in member])
    for depth in range(1, len(parts)):
        stub(".".join(parts[:depth]), __path__=[str(root.joinpath(*parts[:depth]))])
    return importlib.import_module(name)


def vllm(cache: Path) -> Planner:
    module = load(cache, "vllm.distributed.eplb.policy.default")

    def prepare(problem: Problem) -> Callable[[], torch.Tensor]:
        stats = module.EplbStats(problem.loads, problem.slots, problem.groups, problem.nodes, problem.ranks)
        return partial(module.DefaultEplbPolicy().rebalance_experts, stats, problem.live)

    return prepare


def sglang(cache: Path) -> Planner:
    plan = load(cache, "sglang.srt.eplb.eplb_algorithms.deepseek").rebalance_experts
    return lambda p: lambda: plan(p.loads, p.slots, p.groups, p.nodes, p.ranks, p.nodes > 1)[0]


def sglang_vec(cache: Path) -> Planner:
    plan = load(cache, "sglang.srt.eplb.eplb_algorithms.deepseek_vec").rebalance_experts
    return lambda p: lambda: plan(p.loads[None], p.slots, p.slots // p.ranks, p.groups, p.nodes, p.nodes > 1)[0]


def deepseek(checkout: Path) -> Planner:
    plan = runpy.run_path(str(checkout / "eplb.py"))["rebalance_experts"]
    return lambda p: lambda: plan(p.loads, p.slots, p.groups, p.nodes, p.ranks)[0]


def swift(cache: Path) -> Planner:
    """vllm-ascend's default."""
    stub("torch_npu")
    vars(torch)["npu"] = SimpleNamespace(device_count=lambda: 8)
    module = load(cache, "vllm_ascend.eplb.core.policy.policy_swift_balancer")

    def prepare(problem: Problem) -> Callable[[], torch.Tensor]:
        arguments = problem.by_slot(problem.loads)
        return lambda: torch.tensor(module.SwiftBalanceEplb().rebalance_experts(*arguments)[2]).flatten(1)

    return prepare


def flashlb(cache: Path) -> Planner:
    sys.path.append(str(cache / "libs"))
    if missing := [name for name in ("numba", "scipy") if importlib.util.find_spec(name) is None]:
        pip("install", "--target", cache / "libs", *missing)
        importlib.invalidate_caches()
    group = SimpleNamespace(world_size=0)
    stub("vllm.logger", logger=logging.getLogger("vllm"))
    stub("vllm_ascend.distributed.parallel_state", get_dynamic_eplb_group=lambda: group)
    module = load(cache, "vllm_ascend.eplb.core.policy.policy_flashlb")
    policy = module.FlashLB()

    def prepare(problem: Problem) -> Callable[[], torch.Tensor]:
        nonlocal policy
        group.world_size = problem.ranks
        if problem.live is None:
            policy = module.FlashLB()
        table, loads = (
            part.numpy() for part in problem.by_slot(problem.loads if problem.steps is None else problem.steps)
        )

        def call() -> torch.Tensor:
            # Over steps it keeps its history, as in the engine. A call that may be repeated for timing starts anew.
            balancer = module.FlashLB() if problem.steps is None else policy
            return torch.from_numpy(balancer.rebalance_experts(table, loads)[2]).flatten(1)

        return call

    return prepare


def follow(planner: Planner, task: dict[str, Any]) -> dict[str, list[object]]:
    shape = task["shape"]
    nodes, groups = (shape["nodes"], shape["groups"]) if shape["groups"] else (1, 1)
    outcome: dict[str, list[object]] = {"placements": [], "cpuMillis": [], "wallMillis": []}
    live = None
    for index, window in enumerate(task["windows"]):
        steps = torch.tensor(task["steps"][index]) if task["steps"] else None
        call = planner(Problem(torch.tensor(window), live, shape["ranks"], shape["slots"], nodes, groups, steps))
        live = call().long()  # This also warms it up.
        outcome["placements"].append(live.tolist())
        if times := [timed(call) for _ in range(task["repeats"])]:
            outcome["cpuMillis"].append(statistics.median(cpu for cpu, _ in times))
            outcome["wallMillis"].append(statistics.median(wall for _, wall in times))
    return outcome


def timed(call: Callable[[], object]) -> tuple[float, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    call()
    return 1000 * (time.process_time() - cpu), 1000 * (time.perf_counter() - wall)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--deepseek", type=Path, help="a checkout of deepseek-ai/EPLB, which has no package")
    options = parser.parse_args()
    os.environ["NUMBA_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    with contextlib.redirect_stdout(sys.stderr):
        packaged = {"vLLM": vllm, "SGLang": sglang, "SGLang vec": sglang_vec, "SwiftBalance": swift, "FlashLB": flashlb}
        tasks = json.load(sys.stdin)
        wanted = {name for task in tasks for name in task["peers"]}
        planners = {name: make(options.cache) for name, make in packaged.items() if name in wanted}
        if options.deepseek:
            planners["DeepSeek"] = deepseek(options.deepseek)
        outcomes = [
            {name: follow(planners[name], task) for name in task["peers"] if name in planners} for task in tasks
        ]
    json.dump(outcomes, sys.stdout)


if __name__ == "__main__":
    main()
