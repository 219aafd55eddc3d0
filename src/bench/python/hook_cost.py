"""Measures what the start-up hook adds to a step of about 10 ms, in CPU time.

Two equal DDP models take turns in one process. The hook follows one, and is taken out for the other's steps. The
thread that writes the progress file is charged with its share of the wall time.
"""

import os
import statistics
import tempfile
import threading
import time
from typing import Any

import torch
import torch.distributed as dist
from torch.optim import optimizer as optimizers

from ballast_client.progress import _torch

PAIRS, LAYERS, WIDTH = 1000, 24, 128
STEP_SECONDS = 0.01


class Training:
    def __init__(self) -> None:
        layers = (torch.nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS))
        self.model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=0)

    def step(self, batch: Any) -> float:
        began = time.thread_time()
        self.optimizer.zero_grad()
        self.model(batch).square().mean().backward()
        self.optimizer.step()
        return time.thread_time() - began


def without_hooks(training: Training, batch: Any) -> float:
    tables = optimizers._global_optimizer_pre_hooks, optimizers._global_optimizer_post_hooks
    kept = [table.copy() for table in tables]
    for table in tables:
        table.clear()
    seconds = training.step(batch)
    for table, hooks in zip(tables, kept, strict=True):
        table.update(hooks)
    return seconds


def main() -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    trainings = [Training(), Training()]
    batch = torch.randn(8, WIDTH)
    while statistics.median(trainings[0].step(batch) for _ in range(9)) < 0.9 * STEP_SECONDS:
        batch = torch.randn(len(batch) * 5 // 4, WIDTH)
    plain, added = [], []
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BALLAST_PROGRESS_FILE"] = f"{folder}/progress"
        _torch.after_torch(torch)
        # Each model has each part in turn, as their places in memory make them differ by more than the hook costs.
        for followed, other in (trainings, trainings[::-1]):
            _torch.watch_gradients(followed.model, _torch._WEIGHTS_WATCHED)
            pairs = [(followed.step(batch), without_hooks(other, batch)) for _ in range(PAIRS // 2)]
            plain += [without for _, without in pairs]
            added.append(statistics.median(hooked - without for hooked, without in pairs))
    [writer] = [thread.ident for thread in threading.enumerate() if thread.name == "ballast" and thread.ident]
    writing = time.clock_gettime(time.pthread_getcpuclockid(writer)) / (time.monotonic() - began)
    step = statistics.median(plain)
    cost = statistics.mean(added) + writing * step
    print(f"a step takes {step * 1e3:.1f} ms, and the hook adds {cost * 1e6:.0f} us: {cost / step:.2%}")


if __name__ == "__main__":
    main()
