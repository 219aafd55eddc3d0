"""The DDP program that training_faults.py runs. Files in its working directory tell it when to hang or to be slow."""

import os
import time
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

from ballast_client import progress

STEP_SECONDS, SLOW_STEP_SECONDS, CHECKPOINT_STEPS = 0.2, 1.0, 25


def save(step: int, model: torch.nn.Module) -> None:
    if dist.get_rank() == 0:
        torch.save((step, model.state_dict()), "checkpoint.new")
        os.replace("checkpoint.new", "checkpoint")


def main() -> None:
    node = os.environ["NODE"]
    Path(f"pid-{node}").write_text(str(os.getpid()))
    # NCCL's default. Gloo's is 30 minutes, which would make a launcher that sees no hangs look worse.
    dist.init_process_group("gloo", timeout=timedelta(minutes=10))
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(32, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    step = 0
    if Path("checkpoint").exists():
        step, weights = torch.load("checkpoint")
        model.load_state_dict(weights)
    while True:
        progress.report(step)
        if progress.should_stop():
            save(step, model)
            dist.barrier()
            return
        if Path(f"hang-{node}").exists():
            Path(f"hang-{node}").unlink()
            time.sleep(1e6)
        # It stands for the accelerator's work.
        time.sleep(SLOW_STEP_SECONDS if Path(f"slow-{node}").exists() else STEP_SECONDS)
        inputs = torch.randn(16, 32)
        optimizer.zero_grad()
        (model(inputs) - inputs.sum(dim=1, keepdim=True)).square().mean().backward()
        optimizer.step()
        step += 1
        if dist.get_rank() == 0:
            with Path("steps").open("a") as steps:
                steps.write(f"{time.time()} {step} {os.getpid()}\n")
        if step % CHECKPOINT_STEPS == 0:
            save(step, model)


if __name__ == "__main__":
    main()
