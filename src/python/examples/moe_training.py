"""Trains a small mixture-of-experts model on 4 CPU processes while Ballast balances its experts.

    ./ballast serve &
    python src/python/examples/moe_training.py

The task is generated: classify noisy points from clusters of very different sizes, so that a few experts get hot.
"""

import argparse
import json
import tempfile
import time
import uuid
from collections.abc import Iterator

import torch
import torch.distributed as dist
import torch.multiprocessing

from ballast_client import Client
from ballast_client.client import job_path
from ballast_client.experts import Assignment, ExpertRank

RANKS, LAYERS, EXPERTS, SLOTS_PER_RANK = 4, 2, 16, 5
WIDTH, CLASSES, BATCH, LEARNING_RATE = 16, 12, 512, 0.1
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


class ExpertLayer:
    """The router is on every rank. An expert's weights are only on the ranks whose slots hold it."""

    def __init__(self, index: int, rank: int) -> None:
        self.index, self.rank = index, rank
        self.router = torch.randn(WIDTH, EXPERTS).requires_grad_()
        self.slots: list[int] = []
        self.expert_slots: list[list[int]] = []
        self.weights = torch.empty(0)
        self.routed = torch.zeros(EXPERTS)
        self.tokens_computed = 0

    def initial_weights(self, expert: int) -> torch.Tensor:
        return torch.randn(WIDTH, WIDTH, generator=torch.Generator().manual_seed(self.index * EXPERTS + expert)) / WIDTH

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        gates, chosen = (tokens @ self.router).softmax(dim=1).max(dim=1)
        self.routed = torch.bincount(chosen[self.rank :: RANKS], minlength=EXPERTS)
        inputs, gates = shared_with_ranks(tokens), shared_with_ranks(gates)
        mine, self.tokens_computed = torch.zeros_like(tokens), 0
        for slot, expert in enumerate(self.slots):
            copies = self.expert_slots[expert]
            turn = copies.index(self.rank * SLOTS_PER_RANK + slot)
            rows = (chosen == expert).nonzero().flatten()[turn :: len(copies)]
            mine = mine.index_add(0, rows, gates[rows, None] * torch.tanh(inputs[rows] @ self.weights[slot]))
            self.tokens_computed += len(rows)
        return tokens + mine + (summed(mine) - mine.detach())

    def expert_gradient(self) -> torch.Tensor:
        """Summed over each expert's copies, which therefore stay equal."""
        held = torch.tensor(self.slots)
        return summed(torch.zeros(EXPERTS, WIDTH, WIDTH).index_add(0, held, self.weights.grad))[held]


class Model:
    def __init__(self, rank: int) -> None:
        self.rank = rank
        self.layers = [ExpertLayer(index, rank) for index in range(LAYERS)]
        self.head = torch.zeros(WIDTH, CLASSES).requires_grad_()
        self.staged: dict[int, torch.Tensor] = {}
        self.experts_received = 0

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            tokens = layer.forward(tokens)
        return tokens @ self.head

    def train(self, tokens: torch.Tensor, labels: torch.Tensor) -> float:
        loss = torch.nn.functional.cross_entropy(self.forward(tokens), labels)
        loss.backward()
        for layer in self.layers:
            layer.weights.grad = layer.expert_gradient()
        for weights in [self.head, *(each for layer in self.layers for each in (layer.router, layer.weights))]:
            weights.data -= LEARNING_RATE * weights.grad
            weights.grad = None
        return float(loss.detach())

    def load(self, live: Assignment) -> None:
        for part in live.layers:
            layer = self.layers[part.index]
            layer.slots, layer.expert_slots = part.slots, part.expert_slots
            layer.weights = torch.stack([layer.initial_weights(expert) for expert in part.slots]).requires_grad_()

    def stage(self, change: Assignment) -> None:
        """A serving engine would copy the weights here. A trainer's change at every step, so it only makes room."""
        self.staged = {part.index: torch.empty(SLOTS_PER_RANK, WIDTH, WIDTH) for part in change.layers}

    def abort(self, _: Assignment) -> None:
        self.staged = {}

    def switch(self, change: Assignment) -> None:
        for part in change.layers:
            layer, fresh = self.layers[part.index], self.staged.pop(part.index)
            transfers = [dist.irecv(fresh[fetch.slot], fetch.source_rank, tag=fetch.slot) for fetch in part.fetch]
            transfers += [
                dist.isend(layer.weights.data[send.slot], send.target_rank, tag=send.target_slot) for send in part.send
            ]
            for slot, expert in enumerate(part.slots):
                if expert in layer.slots:
                    fresh[slot] = layer.weights.data[layer.slots.index(expert)]
            for transfer in transfers:
                transfer.wait()
            layer.slots, layer.expert_slots, layer.weights = part.slots, part.expert_slots, fresh.requires_grad_()
            self.experts_received += len(part.fetch)

    def measure(self, tokens: torch.Tensor) -> tuple[torch.Tensor, float]:
        """The outputs, and the mean over the peak of the tokens that the ranks really computed."""
        with torch.no_grad():
            outputs = self.forward(tokens)
        computed = torch.zeros(LAYERS, RANKS)
        computed[:, self.rank] = torch.tensor([layer.tokens_computed for layer in self.layers])
        computed = summed(computed)
        return outputs, float(computed.mean(dim=1).sum() / computed.amax(dim=1).sum())


def batches() -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    centres, sizes = torch.randn(CLASSES, WIDTH), 1 / torch.arange(1.0, CLASSES + 1) ** 1.5
    while True:
        labels = torch.multinomial(sizes, BATCH, replacement=True)
        yield centres[labels] + 0.5 * torch.randn(BATCH, WIDTH), labels


def run_rank(rank: int, job: str, meeting_place: str) -> None:
    dist.init_process_group("gloo", init_method=f"file://{meeting_place}/ranks", rank=rank, world_size=RANKS)
    torch.set_num_threads(1)
    torch.manual_seed(1)
    model, data, result = Model(rank), batches(), dict[str, float]()
    probe, _ = next(data)

    def switch(change: Assignment) -> None:
        before, result["balanceBefore"] = model.measure(probe)
        model.switch(change)
        after, result["balanceAfter"] = model.measure(probe)
        result["outputChange"] = float((after - before).abs().max())
        result["expertsMoved"] = int(summed(torch.tensor(model.experts_received)))

    with ExpertRank(
        Client(), job, rank, stage=model.stage, switch=switch, abort=model.abort, lead_steps=10, report_interval=0.5
    ) as ballast:
        model.load(ballast.start())
        give_up_at, last_step = time.monotonic() + LONGEST_SECONDS, None
        for step, (tokens, labels) in enumerate(data):
            if ballast.step(step):
                result["switchedAt"], last_step = step, step + STEPS_AFTER_SWITCH
            result["lastLoss"] = model.train(tokens, labels)
            result.setdefault("firstLoss", result["lastLoss"])
            ballast.report(torch.stack([layer.routed for layer in model.layers]))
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
    shape = {"layers": LAYERS, "experts": EXPERTS, "ranks": RANKS, "slots": RANKS * SLOTS_PER_RANK}
    Client().call("PUT", job_path(job, "experts"), shape)
    with tempfile.TemporaryDirectory() as meeting_place:
        torch.multiprocessing.spawn(run_rank, args=(job, meeting_place), nprocs=RANKS)


if __name__ == "__main__":
    main()
