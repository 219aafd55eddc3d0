"""Trains a small mixture-of-experts model on 4 CPU processes while Ballast balances its experts.

    ./ballast serve &
    python src/python/examples/moe_training.py

The task is generated: classify noisy points from clusters of very different sizes, so that a few experts get hot.
"""

import argparse
import itertools
import json
import tempfile
import time
import uuid

import torch
import torch.distributed as dist
import torch.multiprocessing

from ballast_client import Client
from ballast_client.client import job_path
from ballast_client.experts import Layer
from ballast_client.torch_experts import TorchExperts

RANKS, LAYERS, EXPERTS, SLOTS = 4, 2, 16, 20
WIDTH, CLASSES, BATCH, LEARNING_RATE = 16, 12, 512, 0.003
STEPS_AFTER_SWITCH, LONGEST_SECONDS = 30, 300


def summed(tensor: torch.Tensor) -> torch.Tensor:
    total = tensor.detach().clone()
    dist.all_reduce(total)
    return total


def shared_with_ranks(tensor: torch.Tensor) -> torch.Tensor:
    """Each rank's experts see only some tokens, so the gradients that flow back from them are summed."""
    view = tensor.clone()
    if view.requires_grad:
        view.register_hook(summed)
    return view


class ExpertLayer(torch.nn.Module):  # type: ignore[misc]
    """The router is on every rank. An expert's weights are only on the ranks whose slots hold it."""

    def __init__(self) -> None:
        super().__init__()
        rank, ranks = dist.get_rank(), dist.get_world_size()
        self.router = torch.nn.Parameter(torch.randn(WIDTH, EXPERTS))
        held = torch.arange(SLOTS).chunk(ranks)[rank] % EXPERTS
        self.weights = torch.nn.Parameter(torch.randn(EXPERTS, WIDTH, WIDTH)[held] / WIDTH)
        self.routed = torch.zeros(EXPERTS)
        self.tokens_computed = 0

    def forward(self, tokens: torch.Tensor, placement: Layer) -> torch.Tensor:
        rank, ranks = dist.get_rank(), dist.get_world_size()
        gates, chosen = (tokens @ self.router).softmax(dim=1).max(dim=1)
        self.routed = torch.bincount(chosen[rank::ranks], minlength=EXPERTS)
        inputs, gates = shared_with_ranks(tokens), shared_with_ranks(gates)
        mine, self.tokens_computed = torch.zeros_like(tokens), 0
        for slot, expert in enumerate(placement.slots):
            copies = placement.expert_slots[expert]
            turn = copies.index(rank * len(placement.slots) + slot)
            rows = (chosen == expert).nonzero().flatten()[turn :: len(copies)]
            mine = mine.index_add(0, rows, gates[rows, None] * torch.tanh(inputs[rows] @ self.weights[slot]))
            self.tokens_computed += len(rows)
        return tokens + mine + (summed(mine) - mine.detach())


class Trainer:
    def __init__(self, job: str) -> None:
        torch.manual_seed(1)
        self.layers = [ExpertLayer() for _ in range(LAYERS)]
        self.head = torch.nn.Linear(WIDTH, CLASSES)
        self.model = torch.nn.ModuleList([*self.layers, self.head])
        self.centres = torch.randn(CLASSES, WIDTH)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=LEARNING_RATE)
        weights = [[layer.weights] for layer in self.layers]
        self.experts = TorchExperts(Client(), job, weights, self.optimizer, report_interval=0.5)

    def batch(self, step: int) -> tuple[torch.Tensor, torch.Tensor]:
        dice = torch.Generator().manual_seed(step)
        labels = torch.multinomial(1 / torch.arange(1.0, CLASSES + 1) ** 1.5, BATCH, replacement=True, generator=dice)
        return self.centres[labels] + 0.5 * torch.randn(BATCH, WIDTH, generator=dice), labels

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        for index, layer in enumerate(self.layers):
            tokens = layer(tokens, self.experts.layers[index])
        return self.head(tokens)

    def train(self, step: int) -> float:
        tokens, labels = self.batch(step)
        loss = torch.nn.functional.cross_entropy(self.forward(tokens), labels)
        loss.backward()
        self.experts.sync_gradients()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.experts.report(torch.stack([layer.routed for layer in self.layers]))
        return float(loss.detach())

    def measure(self) -> tuple[torch.Tensor, float]:
        """The outputs for one batch, and the mean over the peak of the tokens that the ranks really computed."""
        with torch.no_grad():
            outputs = self.forward(self.batch(0)[0])
        computed = torch.zeros(LAYERS, dist.get_world_size())
        computed[:, dist.get_rank()] = torch.tensor([layer.tokens_computed for layer in self.layers])
        computed = summed(computed)
        return outputs, float(computed.mean(dim=1).sum() / computed.amax(dim=1).sum())


def run_rank(rank: int, job: str, meeting_place: str) -> None:
    dist.init_process_group("gloo", init_method=f"file://{meeting_place}/ranks", rank=rank, world_size=RANKS)
    torch.set_num_threads(1)
    trainer, result = Trainer(job), dict[str, float]()
    with trainer.experts:
        trainer.experts.start()
        give_up_at, last_step = time.monotonic() + LONGEST_SECONDS, None
        for step in itertools.count():
            # Only to show what a rearrangement does.
            before, balance = trainer.measure()
            if trainer.experts.step(step):
                result["switchedAt"], last_step = step, step + STEPS_AFTER_SWITCH
                result["balanceBefore"], (after, result["balanceAfter"]) = balance, trainer.measure()
                result["outputChange"] = float((after - before).abs().max())
                result["expertsMoved"] = int(summed(torch.tensor(trainer.experts.experts_received)))
            result["lastLoss"] = trainer.train(step)
            result.setdefault("firstLoss", result["lastLoss"])
            if step == last_step:
                break
            if time.monotonic() > give_up_at:
                raise TimeoutError(f"no rearrangement came; the events of job {job} say why")
    if rank == 0:
        print(json.dumps(result, indent=2))
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small MoE model under Ballast, found at BALLAST_URL.")
    parser.add_argument("--job", default=f"moe-example-{uuid.uuid4().hex[:6]}")
    job = parser.parse_args().job
    shape = {"layers": LAYERS, "experts": EXPERTS, "ranks": RANKS, "slots": SLOTS}
    Client().call("PUT", job_path(job, "experts"), shape)
    with tempfile.TemporaryDirectory() as meeting_place:
        torch.multiprocessing.spawn(run_rank, args=(job, meeting_place), nprocs=RANKS)


if __name__ == "__main__":
    main()
