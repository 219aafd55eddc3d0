"""MindIE-SD's own workers on the CPU, and a real `ballast-mindie` for them to talk to.

Stubbed: `torch_npu` (streams, and the operator that counts tokens), pinned memory and the ranks' all-reduce.
"""

import contextlib
import importlib
import importlib.util
import re
import subprocess
import sys
import time
import types
from pathlib import Path

import pytest

KEY = "a test's key"


@contextlib.contextmanager
def mindiesd():
    """Its `eplb` package, without the top-level imports that load NPU operators."""
    spec = importlib.util.find_spec("mindiesd")
    if spec is None:
        pytest.skip("MindIE-SD is absent; pip install --no-deps mindiesd==3.1.0")
    import torch

    npu = types.ModuleType("torch_npu")
    npu.npu = types.SimpleNamespace(Stream=lambda device: None, stream=lambda stream: contextlib.nullcontext())
    npu.npu_moe_compute_expert_tokens = lambda chosen, experts: torch.bincount(chosen, minlength=experts).cumsum(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "mindiesd", importlib.util.module_from_spec(spec))
        patch.setitem(sys.modules, "torch_npu", npu)
        patch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
        yield importlib.import_module("mindiesd.eplb")
    for name in [name for name in sys.modules if name.startswith("mindiesd.")]:
        del sys.modules[name]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


class Scheduler:
    def __init__(self, url, job, log, **flags):
        self.log, self.path = log, f"/jobs/{job}/experts"
        flags = {"port": 0, "auth_key": KEY, "url": url, "job": job, "min_gain": 0, "cool_down": "0s", **flags}
        command = [sys.executable, "-m", "ballast_client.mindie", *(f"--{k}={v}" for k, v in flags.items())]
        with log.open("w") as out:
            self.process = subprocess.Popen(command, stderr=out, cwd=Path(__file__).parents[1])

    def said(self, pattern):
        return until(lambda: re.search(pattern, self.log.read_text()))

    @property
    def port(self):
        return int(self.said(r"listening on 127.0.0.1:(\d+)")[1])

    def queues(self, eplb, rank):
        """The instruction queue and the upload queue, as a worker gets them."""
        return eplb.task_manager.connect_to_schedule_manager(rank, "127.0.0.1", self.port, KEY)


class Workers:
    """The ranks of a model whose expert e has the weight e, with MindIE-SD's threads, collectors and dispatchers."""

    def __init__(self, eplb, scheduler, ranks, layers, experts):
        import torch

        weights = torch.arange(experts, dtype=torch.float32).reshape(experts, 1)
        self.models, self.threads = [], []
        for rank in range(ranks):
            model = torch.nn.ModuleList(torch.nn.Module() for _ in range(layers))
            for block in model:
                block.expert_load_collector = eplb.ExpertLoadCollector(experts)
                block.dispatcher = eplb.DynamicDispatcher(experts, weights, weights, rank, ranks)
                block.weights = [float(expert) for expert in block.dispatcher.local_expert_list]
            self.models.append(model)
            self.threads.append(
                eplb.construct_expert_info_transfer_pool(
                    module=model, rank_in_group=rank, device="cpu", ip="127.0.0.1", port=scheduler.port, auth_key=KEY
                )
            )
        until(lambda: all(block.expert_load_collector.task_transfer for model in self.models for block in model))

    def blocks(self, layer):
        return [model[layer] for model in self.models]

    def lists(self, layer):
        return [block.dispatcher.local_expert_list for block in self.blocks(layer)]

    def staged(self, layer):
        return [bool(block.dispatcher.update_valid_tensor.item()) for block in self.blocks(layer)]

    def forward(self, layer, counts, ranks=None):
        """Switches if every rank has something staged, and then routes `counts[e]` tokens to each expert e."""
        import torch

        blocks = self.blocks(layer)
        if all(self.staged(layer)):
            for block in blocks:
                block.weights = [weight.item() for weight in block.dispatcher.update_module_weight_and_map()[0]]
        chosen = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
        for rank in range(len(blocks)) if ranks is None else ranks:
            blocks[rank].expert_load_collector.collect_expert_load(chosen)

    def reached(self, layer):
        """For each rank and expert, the weight that the rank's token for it meets."""
        blocks = self.blocks(layer)
        return [
            [
                blocks[holder].weights[blocks[holder].dispatcher.local_expert_indices_map[expert]]
                for expert, holder in enumerate(block.dispatcher.device_indices_map.tolist())
            ]
            for block in blocks
        ]

    def stop(self):
        for thread, instructions in self.threads:
            instructions.put("exit")
            thread.join(30)
