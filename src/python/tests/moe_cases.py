"""The set-ups of test_torch_experts.py, on 2 expert-parallel groups of 2 ranks. Each is held against plain torch."""

import functools
import itertools
import sys
import time

import ranks
import torch
import torch._dynamo  # Every optimiser imports it, so it is done once, before the fork.
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.distributed.tensor import DTensor, Shard

from ballast_client import Client
from ballast_client.torch_experts import TorchExperts

EXPERTS, SLOTS, WIDTH, HIDDEN, BATCH, STEPS, MAX_NORM = 8, 12, 10, 6, 64, 12, 0.1
# Most of its slots differ from those of a new model.
FIRST_LIVE = [6, 3, 0, 7, 4, 5, 1, 3, 4, 7, 6, 2]
ADAMW = functools.partial(torch.optim.AdamW, lr=0.02)


@functools.cache
def mesh():
    return init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "ep"))


def summed(tensor, axis):
    total = tensor.detach().clone()
    dist.all_reduce(total, group=mesh().get_group(axis))
    return total


def batch(step):
    tokens = torch.randn(BATCH, WIDTH, generator=torch.Generator().manual_seed(step))
    return tokens, tokens.roll(1, 1).sin()


class Experts(torch.nn.Module):
    def __init__(self, held):
        super().__init__()
        self.up = torch.nn.Parameter(torch.randn(EXPERTS, WIDTH, HIDDEN)[held] / 3)
        self.down = torch.nn.Parameter(torch.randn(EXPERTS, HIDDEN, WIDTH)[held] / 3)

    def forward(self, tokens, layer):
        up, down = (each.to_local() if isinstance(each, DTensor) else each for each in (self.up, self.down))
        chosen, outputs = tokens[:, :EXPERTS].argmax(1), torch.zeros_like(tokens)
        for slot in range(len(up)):
            expert = layer.slots[slot] if layer else slot
            rows = (chosen == expert).nonzero().flatten()
            if layer:
                copies = layer.expert_slots[expert]
                rows = rows[copies.index(mesh().get_local_rank("ep") * len(up) + slot) :: len(copies)]
            computed = (tokens[rows].to(up.dtype) @ up[slot]).tanh() @ down[slot]
            outputs = outputs.index_add(0, rows, computed.to(outputs.dtype))
        return outputs


class Model(torch.nn.Module):
    def __init__(self, held):
        super().__init__()
        torch.manual_seed(1)
        self.experts, self.head = Experts(held), torch.nn.Linear(WIDTH, WIDTH)

    def forward(self, tokens, targets, layer=None):
        outputs = self.experts(tokens, layer)
        if layer:
            outputs = outputs + (summed(outputs, "ep") - outputs.detach())
        return (self.head(outputs) - targets).square().mean()


class Container(torch.optim.Optimizer):
    """As TorchTitan's: it lists all parameters, and its own state stays empty."""

    def __init__(self, optimizers):
        self.optimizers = optimizers
        super().__init__([p for each in optimizers for p in each.param_groups[0]["params"]], {})

    def step(self):
        for each in self.optimizers:
            each.step()


class Trainer:
    """`sharding` is None, "dtensor", or the dimension that FSDP divides."""

    def __init__(self, job=None, optimizer=ADAMW, *, sharding=None, bf16=False, given=None):
        self.job = job or ranks.new_job(layers=1, experts=EXPERTS, ranks=2, slots=SLOTS, placement=[FIRST_LIVE])
        self.model = Model(torch.arange(SLOTS).chunk(2)[mesh().get_local_rank("ep")] % EXPERTS)
        module, self.fsdp = self.model.experts, isinstance(sharding, int)
        if sharding is not None:
            for name, value in list(module.named_parameters()):
                setattr(module, name, torch.nn.Parameter(DTensor.from_local(value.data, mesh()["ep"], [Shard(0)])))
        if self.fsdp:
            fully_shard(
                module, mesh=mesh()["dp"], shard_placement_fn=lambda _: Shard(sharding), reshard_after_forward=False
            )
        self.masters = [torch.nn.Parameter(each.detach().clone()) for each in module.parameters()] if bf16 else []
        if bf16:
            module.bfloat16()
        self.weights = list(module.parameters())
        self.optimizer = optimizer([*(self.masters or self.weights), *self.model.head.parameters()])
        arguments = {"weights": [self.weights], "masters": [self.masters] if bf16 else None}
        arguments |= given(self) if given else {}
        self.experts = TorchExperts(
            Client(), self.job, optimizer=self.optimizer, group=mesh().get_group("ep"), lead_steps=1, **arguments
        )
        self.ticks, self.losses = itertools.count(), []

    def loss(self, step, part=slice(None)):
        tokens, targets = (each.chunk(2)[mesh().get_local_rank("dp")][part] for each in batch(step))
        return self.model(tokens, targets, self.experts.layers[0])

    def clip(self):
        self.experts.clip_grad_norm_(self.model.parameters(), MAX_NORM)

    def move(self):
        """It waits for the move, so that the step at which it comes does not depend on timing."""
        ranks.rearrange(self.job)
        while not self.experts.step(next(self.ticks)):
            time.sleep(0.02)
            dist.barrier()

    def train(self, steps, moves=()):
        for step in steps:
            self.experts.step(next(self.ticks))
            if step in moves and self.fsdp:
                with torch.no_grad():
                    self.loss(step)
                self.move()
            total = 0
            for half in (slice(0, BATCH // 4), slice(BATCH // 4, None)):
                loss = self.loss(step, half) / 2
                loss.backward()
                total += loss.detach()
                if step in moves and not self.fsdp and half.stop:
                    self.move()
            for each in self.model.head.parameters() if self.fsdp else self.model.parameters():
                gradient = each.grad.to_local() if isinstance(each, DTensor) else each.grad
                gradient.copy_(summed(gradient, "dp") / 2)
            self.experts.sync_gradients()
            self.clip()
            for master, weight in zip(self.masters, self.weights, strict=False):
                master.grad = weight.grad.to(master.dtype)
            self.optimizer.step()
            self.model.zero_grad()
            for master, weight in zip(self.masters, self.weights, strict=False):
                weight.data.copy_(master)
            self.losses.append(float(summed(total, "dp") / 2))
        return self

    def start(self, *saved, **options):
        self.experts.start(*saved, **options)
        return self

    def result(self):
        self.experts.close()
        return {"losses": self.losses, "received": self.experts.experts_received}


class OwnClipping(Trainer):
    """As TorchTitan and Megatron take the norm, with no thought of copies."""

    def clip(self):
        experts = summed(sum(each.grad.square().sum() for each in self.weights), "ep")
        norm = (experts + sum(each.grad.square().sum() for each in self.model.head.parameters())).sqrt()
        torch.nn.utils.clip_grads_with_norm_(self.model.parameters(), MAX_NORM, norm)


class Subclass(torch.optim.AdamW):
    def step(self, closure=None):
        return super().step(closure)


def closure_step():
    """With no sync_gradients, and the backward pass inside the step. Each copy has a gradient of 1."""
    trainer = Trainer(optimizer=Subclass).start()
    trainer.optimizer.step(lambda: sum(each.sum() for each in trainer.weights).backward())
    layer = trainer.experts.layers[0]
    return trainer.weights[0].grad[:, 0, 0].tolist(), [len(layer.expert_slots[expert]) for expert in layer.slots]


def drifting():
    trainer = Trainer().start().train([0])
    trainer.weights[1].data.mul_(1 + dist.get_rank() / 1000)
    trainer.train([1])


def plain_torch():
    model, losses, norms = Model(torch.arange(EXPERTS)), [], []
    optimizer = ADAMW(model.parameters())
    for step in range(STEPS):
        loss = model(*batch(step))
        loss.backward()
        norms.append(float(torch.nn.utils.clip_grad_norm_(model.parameters(), MAX_NORM)))
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return {"losses": losses, "clipped": sum(norm > MAX_NORM for norm in norms)}


def balanced(**setup):
    return lambda: Trainer(**setup).start().train(range(STEPS), moves=(3, 7)).result()


def zero(parameters):
    return ZeroRedundancyOptimizer(parameters, torch.optim.AdamW, process_group=mesh().get_group("dp"), lr=0.02)


def container(parameters):
    return Container([ADAMW(parameters[:2]), ADAMW(parameters[2:])])


def resumed(save, load, **setup):
    """The job moves on after the checkpoint, so the live placement is another than the saved one."""

    def case():
        first = Trainer(**setup).start().train(range(6), moves=(3,))
        saved = save(first)
        first.train([6], moves=(6,)).experts.close()
        second = Trainer(first.job, **setup)
        second.losses = first.losses[:6]
        load(second, saved)
        return second.train(range(6, STEPS), moves=(9,)).result()

    return case


def dcp_state(trainer):
    model, optimizer = get_state_dict(trainer.model, trainer.optimizer)
    return {"model": model, "optimizer": optimizer, "experts": trainer.experts}


def dcp_save(trainer):
    dcp.save(dcp_state(trainer), checkpoint_id=trainer.job)


def dcp_load(trainer, _):
    state = dcp_state(trainer)
    dcp.load(state, checkpoint_id=trainer.job)
    set_state_dict(
        trainer.model, trainer.optimizer, model_state_dict=state["model"], optim_state_dict=state["optimizer"]
    )


def released_save(trainer):
    """Release b660182 saved only the rank's own slots."""
    state = {"model": trainer.model.state_dict(), "optimizer": trainer.optimizer.state_dict()}
    state["experts"] = {"ranks": 2, "slots": {0: trainer.experts.layers[0].slots}}
    torch.save(state, f"{trainer.job}-{dist.get_rank()}")


def released_load(trainer, _):
    state = torch.load(f"{trainer.job}-{dist.get_rank()}")
    trainer.model.load_state_dict(state["model"])
    trainer.optimizer.load_state_dict(state["optimizer"])
    trainer.start(state["experts"])


def trained_without_ballast(optimizer):
    trainer = Trainer(optimizer=optimizer)
    sum(each.square().sum() for each in trainer.weights).backward()
    trainer.optimizer.step()
    return trainer


def job_for_each_group():
    jobs = [ranks.new_job(layers=1, experts=EXPERTS, ranks=2, slots=SLOTS) for _ in range(2)]
    Trainer(jobs[mesh().get_local_rank("dp")]).start()


def counts():
    trainer = Trainer(given=lambda _: {"replica_group": mesh().get_group("dp")}).start()
    for _ in range(3):
        trainer.experts.report(torch.full((1, EXPERTS), 10 ** dist.get_rank()))
    trainer.experts.flush()
    dist.barrier()
    trainer.experts.close()
    return Client().call("GET", f"/jobs/{trainer.job}/experts/loads")["counts"]


def pipeline():
    """The two groups are stages of one job, each with one of its layers. A weight holds its expert's number."""
    job, stage = ranks.new_job(layers=2, experts=EXPERTS, ranks=2, slots=SLOTS), mesh().get_local_rank("dp")
    held = torch.arange(SLOTS).chunk(2)[mesh().get_local_rank("ep")] % EXPERTS
    weight = torch.nn.Parameter(held[:, None].double())
    weights = [[weight] if layer == stage else [] for layer in range(2)]
    with TorchExperts(Client(), job, weights, ADAMW([weight]), group=mesh().get_group("ep"), lead_steps=1) as experts:
        experts.start()
        ranks.rearrange(job)
        next(step for step in itertools.count() if dist.barrier() or experts.step(step))
        weight.grad = torch.ones_like(weight)
        experts.sync_gradients()
        norm = experts.clip_grad_norm_([weight], 1.0, pipeline_group=mesh().get_group("dp"))
        return {"held": weight.flatten().tolist(), "slots": experts.layers[stage].slots, "norm": float(norm)}


CASES = {
    "plain torch": plain_torch,
    "data parallel": balanced(),
    "own clipping": lambda: OwnClipping().start().train(range(STEPS), moves=(3, 7)).result(),
    "masters": balanced(bf16=True),
    "zero": balanced(optimizer=zero),
    "dtensors in a container": balanced(sharding="dtensor", optimizer=container),
    "fsdp by slot": balanced(sharding=0),
    "fsdp within slots": balanced(sharding=2, given=lambda _: {"replica_group": mesh().get_group("dp")}),
    "dcp": resumed(dcp_save, lambda trainer, _: dcp_load(trainer, _) or trainer.start(), sharding="dtensor"),
    "dcp after start": resumed(dcp_save, lambda trainer, _: dcp_load(trainer.start(), _), sharding=0),
    "released checkpoint": resumed(released_save, released_load),
    "masters left out": lambda: Trainer(bf16=True, given=lambda _: {"masters": None}).start(),
    "local shards": lambda: Trainer(
        sharding="dtensor", given=lambda self: {"weights": [[each.to_local().detach() for each in self.weights]]}
    ).start(),
    "adafactor": lambda: Trainer(optimizer=torch.optim.Adafactor).start(),
    "adafactor on one rank": lambda: Trainer(
        optimizer=torch.optim.Adafactor if dist.get_rank() == 3 else ADAMW
    ).start(),
    "lbfgs": lambda: Trainer(optimizer=torch.optim.LBFGS).start(),
    "resume with state": lambda: trained_without_ballast(ADAMW).start(),
    "resume without state": lambda: trained_without_ballast(torch.optim.SGD).start().experts.step(500),
    "resume unmoved": lambda: trained_without_ballast(ADAMW).start(unmoved=True).experts.step(500),
    "resume on fewer ranks": lambda: Trainer().start({"ranks": 4, "slots": {"0": FIRST_LIVE}}),
    "job for each group": job_for_each_group,
    "zero over all ranks": lambda: Trainer(
        optimizer=lambda parameters: ZeroRedundancyOptimizer(parameters, torch.optim.AdamW)
    ).start(),
    "drift": drifting,
    "closure": closure_step,
    "counts": counts,
    "pipeline": pipeline,
}

if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    ranks.run({name: case for name, case in CASES.items() if name in sys.argv[1:] or not sys.argv[1:]}, 4)
