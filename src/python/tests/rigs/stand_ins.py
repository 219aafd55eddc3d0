"""What the rigs put in the place of a model and of the parts of an engine that need an accelerator."""

import importlib.abc
import importlib.machinery
import importlib.util
import itertools
import sys
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import torch
import torch.distributed as dist

LAYER_OFFSET = 1000


def weights_of(layer, experts):
    """A row for each slot, filled with a number that names the layer and the expert."""
    return (torch.as_tensor(experts) + LAYER_OFFSET * layer).float()[:, None].repeat(1, 8)


def experts_in(layer, weights):
    assert weights.equal(weights[:, :1].expand_as(weights)), "an expert's weights are torn"
    return (weights[:, 0].long() - LAYER_OFFSET * layer).tolist()


def engine_config(parallel_config):
    """What the plug-in reads of vLLM's configuration."""
    return SimpleNamespace(
        parallel_config=parallel_config,
        model_config=SimpleNamespace(architectures=["RigForCausalLM"], served_model_name="rig", hf_text_config=None),
        load_config=SimpleNamespace(load_format="auto"),
        scheduler_config=SimpleNamespace(max_num_batched_tokens=8192),
        kv_transfer_config=None,
        weight_transfer_config=None,
    )


def layer_sizes():
    """A layer's `moe_config`, on ranks that each route their own tokens."""
    return SimpleNamespace(
        hidden_dim=2,
        intermediate_size_per_partition=2,
        experts_per_token=2,
        is_sequence_parallel=True,
        moe_parallel_config=SimpleNamespace(use_all2all_kernels=True, pcp_size=1),
    )


def send_by_table(load, table, slots):
    """`table[layer][expert]` is the slot that this rank sends to."""
    return torch.zeros(len(load), slots, dtype=torch.long).scatter_add_(1, table.long(), torch.as_tensor(load))


def send_evenly(load, copies, slots):
    """`copies[layer][expert]` are the slots that share the expert's tokens, padded with -1."""
    valid = copies >= 0
    shares = (torch.as_tensor(load)[..., None] + torch.arange(copies.shape[2])) // valid.sum(2, keepdim=True) * valid
    return torch.zeros(len(load), slots, dtype=torch.long).scatter_add_(
        1, copies.clamp(min=0).flatten(1), shares.flatten(1)
    )


def forward_passes(limit, group=None):
    """Keeps the ranks in step, as a model's exchange of tokens does, and slows down while they wait."""
    for step in itertools.islice(itertools.count(), limit):
        dist.barrier(group)
        time.sleep(min(step // 10, 10) * 0.0005 * dist.get_world_size())
        yield step


class MockedExcept(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports the `real` parts of a package and mocks the rest. The packages above those are left empty."""

    def __init__(self, package, real, mocked=()):
        self.package, self.real, self.mocked = package, real, mocked
        sys.meta_path.insert(0, self)

    def find_spec(self, name, path=None, target=None):
        if name not in self.mocked:
            if name.split(".")[0] != self.package or any(f"{name}.".startswith(f"{each}.") for each in self.real):
                return None
            if any(each.startswith(f"{name}.") for each in self.real):
                spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
                found = importlib.machinery.PathFinder.find_spec(name, path)
                spec.submodule_search_locations = list(found.submodule_search_locations)
                return spec
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        return MagicMock(__path__=[], __spec__=spec, __name__=spec.name)

    def exec_module(self, module):
        pass
