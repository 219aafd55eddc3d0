"""Checks the model of a step's cost against a real model, run expert-parallel on four CPU processes as two nodes.

The unsharded model gives the routing to plan from, and the right output for other text. The processes then serve that
text with no balancing, with vLLM's plan and with Ballast's, and pass weights to one another in between. It needs torch,
transformers and 12 GB of memory.
"""

import argparse
import inspect
import json
import os
import random
import subprocess
import tempfile
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import peer_planners
import torch
import torch.distributed as dist
from sharded_experts import EMPTY, NODES, RANKS, Meter, ShardedExperts
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "ibm-granite/granite-3.1-1b-a400m-instruct"
BALLAST = Path(__file__).resolve().parents[3] / "ballast"
# Each rank prefills one passage in a step.
PASSAGE = 128
BATCH = RANKS * PASSAGE
# These ranks send a token once to each node. The times are nominal: only their ratio shapes the plan.
COSTS = {"exchange": "NODE", "expertRead": 0, "expertPick": 1, "computeFixed": 0}
COSTS |= {"networkToken": 4, "linkToken": 0, "exchangeFixed": 0}
# Sums are taken in another order, which may also tip a near tie between two experts.
TOLERANCE = 1e-3

Placement = list[list[int]]


@dataclass
class Served:
    """What one rank saw under one placement."""

    meter: Meter
    received: int
    outputs: torch.Tensor


def passages(steps: int) -> torch.Tensor:
    """Prose and code from Python's own library, as [step][rank][token]."""
    text = "\n".join([*dict.fromkeys(topics.values()), *map(inspect.getsource, (argparse, inspect, subprocess))])
    tokens = AutoTokenizer.from_pretrained(MODEL)(text, verbose=False)["input_ids"]
    starts = random.Random(1).sample(range(0, len(tokens) - PASSAGE, PASSAGE), steps * RANKS)
    return torch.tensor([tokens[start : start + PASSAGE] for start in starts]).view(steps, RANKS, PASSAGE)


def run_unsharded(model: Any, steps: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The last hidden states as [step][rank][token], and the routing as [token][layer][pick]."""
    chosen: list[torch.Tensor] = []
    routers = [layer.block_sparse_moe.router for layer in model.model.layers]
    hooks = [router.register_forward_hook(lambda _, __, out: chosen.append(out[2])) for router in routers]
    outputs = torch.stack([model.model(step, use_cache=False).last_hidden_state for step in steps])
    for hook in hooks:
        hook.remove()
    return outputs, torch.stack(chosen).unflatten(0, (len(steps), len(routers))).transpose(1, 2).flatten(0, 1)


def serve(rank: int, model: Any, placements: list[Placement], steps: torch.Tensor, folder: Path) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{folder}/store", timedelta(minutes=10), RANKS, rank)
    shards = []
    for layer, row in zip(model.model.layers, placements[0], strict=True):
        block = layer.block_sparse_moe
        shards.append(ShardedExperts(block.experts, row, Meter()))
        del block.experts
        block.experts = shards[-1]
    served = []
    for placement in placements:
        meter, received = Meter(), 0
        for shard, row in zip(shards, placement, strict=True):
            received += shard.rearrange(row)
            shard.meter = meter
        outputs = [model.model(step[rank, None], use_cache=False).last_hidden_state[0] for step in steps]
        served.append(Served(meter, received, torch.stack(outputs)))
    torch.save(served, folder / f"rank{rank}.pt")
    dist.barrier()


@dataclass(frozen=True)
class Command:
    """`ballast plan` for this model."""

    experts: int
    slots: int
    folder: Path

    def plan(self, routing: torch.Tensor, *flags: object) -> Any:
        np.save(self.folder / "routing.npy", routing.to(torch.uint8).numpy())
        shape = f"--experts {self.experts} --slots {self.slots} --ranks {RANKS} --nodes {NODES} --batch {BATCH}"
        words = ["plan", "--routing", self.folder / "routing.npy", *shape.split(), "--dispatch", "nearest", *flags]
        return json.loads(subprocess.run([BALLAST, *map(str, words)], stdout=subprocess.PIPE, check=True).stdout)

    def score(self, routing: torch.Tensor, placement: Placement) -> Any:
        (self.folder / "placement.json").write_text(json.dumps(placement))
        return self.plan(routing, "--from", self.folder / "placement.json", "--max-moves", 0)["stepsBefore"]


def busiest_over_mean(by_rank: list[list[float]] | list[list[int]]) -> tuple[float, float]:
    values = torch.tensor(by_rank, dtype=torch.float64)
    return float(values.amax(0).sum()), float(values.mean(0).sum())


def report(model: Any, ranks: list[Served], right: torch.Tensor, predictions: dict[str, Any]) -> bool:
    """Returns whether the output is the unsharded model's."""
    peak, mean = busiest_over_mean([rank.meter.picks for rank in ranks])
    cpu_peak, cpu_mean = busiest_over_mean([rank.meter.cpu_seconds for rank in ranks])
    sent = sum(rank.meter.bytes_between_nodes for rank in ranks)
    print(f"  moves: {sum(rank.received for rank in ranks)}")
    print(f"  measured: busiest rank's picks {peak:,.0f} ({peak / mean:.4f} of the mean), {sent / 1e6:.1f} MB", end="")
    print(f", its expert CPU time {cpu_peak:.2f} s ({cpu_peak / cpu_mean:.4f} of the mean)")
    config = model.config
    # A hidden state each way, and a slot and a gate for each pick, all of four bytes.
    hop_bytes = 2 * 4 * (config.hidden_size + config.num_experts_per_tok)
    for name, figures in predictions.items():
        ratio = 1 / figures["stepBalance"]
        megabytes = figures["hops"] * len(right) * BATCH * config.num_hidden_layers * hop_bytes / 1e6
        print(f"  {name}: picks {ratio * mean:,.0f} ({ratio:.4f}), {megabytes:.1f} MB, CPU {ratio * cpu_mean:.2f} s")
    outputs = torch.stack([rank.outputs for rank in ranks], dim=1)
    error = float((outputs - right).norm() / right.norm())
    same = model.lm_head(outputs).argmax(-1) == model.lm_head(right).argmax(-1)
    print(f"  output: relative error {error:.1e}, {int(same.sum())} of {same.numel()} next tokens the same")
    return error < TOLERANCE and bool(same.all())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=48)
    parser.add_argument("--plan-steps", type=int, default=5, help=f"steps of {BATCH} tokens to plan from")
    parser.add_argument("--steps", type=int, default=2, help="other steps to measure on")
    parser.add_argument("--cache", type=Path, default=peer_planners.CACHE)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32, experts_implementation="eager")
    experts, layers = model.config.num_local_experts, model.config.num_hidden_layers
    earlier, later = passages(options.plan_steps + options.steps).split([options.plan_steps, options.steps])
    _, seen = run_unsharded(model, earlier)
    right, unseen = run_unsharded(model, later)

    counts = torch.stack([seen[:, layer].flatten().bincount(minlength=experts) for layer in range(layers)])
    problem = peer_planners.Problem(counts, None, RANKS, options.slots, 1, 1)
    spare = torch.full((RANKS, (options.slots - experts) // RANKS), EMPTY)
    in_order = torch.cat([torch.arange(experts).view(RANKS, -1), spare], dim=1).flatten().tolist()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ballast = Command(experts, options.slots, folder)
        (folder / "costs.json").write_text(json.dumps(COSTS))
        plan = ballast.plan(seen, "--costs", folder / "costs.json")
        placements = {
            "No balancing": [in_order] * layers,
            "vLLM": peer_planners.vllm(options.cache)(problem)().tolist(),
            "Ballast": plan["placement"],
        }
        arguments = model, list(placements.values()), later, folder
        torch.multiprocessing.start_processes(serve, arguments, RANKS, start_method="fork")
        by_rank = [torch.load(folder / f"rank{rank}.pt", weights_only=False) for rank in range(RANKS)]
        matches = []
        for (planner, placement), ranks in zip(placements.items(), zip(*by_rank, strict=True), strict=True):
            print(planner)
            predictions = {
                "predicted beforehand": plan["heldOut"] if planner == "Ballast" else ballast.score(seen, placement),
                "the model on these tokens": ballast.score(unseen, placement),
            }
            matches.append(report(model, list(ranks), right, predictions))
    if not all(matches):
        raise SystemExit("the sharded model's output differs from the unsharded model's")


if __name__ == "__main__":
    main()
