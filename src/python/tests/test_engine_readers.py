"""Exports read by the engines' own code, from their published wheels.

BALLAST_TEST_ENGINES names a folder made by `pip download --no-deps sglang vllm vllm-ascend`. The engines need
accelerators, so only their readers are loaded, and the rest of each package is a mock.
"""

import inspect
import json
import os
import re
import sys
import types
import zipfile
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import torch

from ballast_client.vllm_policy import BallastEplbPolicy

DENSE, MOE, EXPERTS, SLOTS, RANKS = 2, 3, 16, 24, 4
LOADS = torch.randint(1, 40, (MOE, EXPERTS), generator=torch.Generator().manual_seed(0)) ** 2
QUESTION = {"loads": LOADS.tolist(), "ranks": RANKS, "slots": SLOTS, "denseLayers": list(range(DENSE))}


@pytest.fixture
def engine_module(monkeypatch):
    def load(package, name):
        folder = os.environ.get("BALLAST_TEST_ENGINES")
        wheels = sorted(Path(folder).glob(f"{package}-*.whl")) if folder else []
        if not wheels:
            pytest.skip(f"BALLAST_TEST_ENGINES names no folder with a wheel of {package}")
        with zipfile.ZipFile(wheels[-1]) as wheel:
            source = wheel.read(name.replace(".", "/") + ".py").decode()
        for imported in re.findall(r"^\s*from ((?:sglang|vllm)[\w.]*) import", source, re.MULTILINE):
            monkeypatch.setitem(sys.modules, imported, MagicMock())
        module = types.ModuleType(name)
        module.__package__ = name.rpartition(".")[0]
        monkeypatch.setitem(sys.modules, name, module)
        exec(compile(source, name, "exec"), module.__dict__)
        return module

    return load


@pytest.fixture
def export(client, tmp_path):
    def write(format_name):
        path = tmp_path / "placement.json"
        path.write_bytes(client.send("POST", "/plans", json.dumps(QUESTION).encode(), query={"format": format_name}))
        return str(path)

    return write


@pytest.fixture
def planned(client):
    return lambda dispatch: client.call("POST", "/plans", {**QUESTION, "dispatch": dispatch})["placement"]


def test_sglang_starts_from_the_export(engine_module, export, planned):
    sglang = engine_module("sglang", "sglang.srt.eplb.expert_location")
    sglang.get_exec().moe = types.SimpleNamespace(
        init_expert_location=export("sglang"), moe_a2a_backend="none", ep_dispatch_algorithm="dynamic"
    )
    sglang.get_device().device = "cpu"
    model = sglang.ModelConfigForExpertLocation(num_layers=DENSE + MOE, num_logical_experts=EXPERTS)
    sizes = dict.fromkeys(["num_physical_experts", "base_num_physical_experts", "physical_capacity"], SLOTS)
    common = {"model_config_for_expert_location": model, "ep_size": RANKS, **sizes}
    sglang.ExpertLocationMetadata._init_common = lambda _: common

    location = sglang.compute_initial_expert_location_metadata(None, moe_ep_rank=0)
    assert location.physical_to_logical_map[DENSE:].tolist() == planned("nearest")
    assert location.logical_to_all_physical_map_num_valid.shape == (DENSE + MOE, EXPERTS)
    assert location.logical_to_all_physical_map_num_valid.min() == 1


def test_vllm_ascend_starts_from_the_export(engine_module, export, planned):
    ascend = engine_module("vllm_ascend", "vllm_ascend.eplb.core.eplb_utils")
    path = export("vllm-ascend")
    for layer, row in enumerate(planned("modulo")):
        by_rank, slots = ascend.expert_file_to_tensor(path, layer)
        assert (by_rank.shape[0], slots, by_rank.flatten().tolist()) == (RANKS, SLOTS, row)
    assert ascend.expert_file_to_tensor(path, MOE) == (None, SLOTS)


def test_the_policy_stands_in_for_vllms(engine_module, server):
    abstract = engine_module("vllm", "vllm.distributed.eplb.policy.abstract")
    default = engine_module("vllm", "vllm.distributed.eplb.policy.default").DefaultEplbPolicy()
    policy = BallastEplbPolicy(server.url)
    parameters = [list(inspect.signature(each.rebalance_experts).parameters) for each in (default, policy)]
    assert parameters[0] == parameters[1]

    stats = abstract.EplbStats(LOADS, num_replicas=SLOTS, num_groups=4, num_nodes=2, num_gpus=RANKS)
    old = (torch.arange(SLOTS) % EXPERTS).repeat(MOE, 1)
    theirs, ours = default.rebalance_experts(stats, old), policy.rebalance_experts(stats, old)
    assert (ours.dtype, ours.device, ours.shape) == (theirs.dtype, theirs.device, theirs.shape)
