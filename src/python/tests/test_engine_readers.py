"""Exports read by the engines' own code, from their published wheels.

BALLAST_TEST_ENGINES names a folder made by `pip download --no-deps sglang vllm vllm-ascend`. The engines need
accelerators, so only their readers are loaded, and the rest of each package is a mock.
"""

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
import urllib3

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
        module.__file__ = name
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
    assert location.physical_to_logical_map[DENSE:].sort().values.tolist() == list(map(sorted, planned("nearest")))
    assert location.logical_to_all_physical_map_num_valid.shape == (DENSE + MOE, EXPERTS)
    assert location.logical_to_all_physical_map_num_valid.min() == 1


@pytest.fixture
def sglang(engine_module):
    """The balance of a file, or of SGLang's own plan, under the tables that SGLang's own code makes for it."""
    location = engine_module("sglang", "sglang.srt.eplb.expert_location")
    location._prefer_same_node_experts = lambda: True
    planner = engine_module("sglang", "sglang.srt.eplb.eplb_algorithms.deepseek")

    def balance(loads, slots, copies_by_rank):
        ranks = len(copies_by_rank)
        by_slot = torch.zeros(len(loads), slots, dtype=torch.float64)
        for rank, copies in enumerate(copies_by_rank):
            table = location.compute_logical_to_rank_dispatch_physical_map(copies, ranks, slots, rank)
            by_slot.scatter_add_(1, table.long(), loads.double())
        by_rank = by_slot.view(len(loads), ranks, -1).sum(2)
        return float(by_rank.mean(1).sum() / by_rank.amax(1).sum())

    def from_file(loads, file, ranks, nodes):
        location.get_parallel = lambda: types.SimpleNamespace(ep_size=ranks, nnodes=nodes)
        rows = torch.tensor(json.loads(file)["physical_to_logical_map"])
        read = location._compute_logical_to_all_physical_map
        return balance(loads, rows.shape[1], [read(rows, loads.shape[1], ranks, rank) for rank in range(ranks)])

    def from_counts(loads, slots, ranks, nodes):
        location.get_parallel = lambda: types.SimpleNamespace(ep_size=ranks, nnodes=nodes)
        return balance(loads, slots, [planner.rebalance_experts(loads, slots, 1, nodes, ranks, False)[1]] * ranks)

    return types.SimpleNamespace(from_file=from_file, from_counts=from_counts)


def skewed(experts):
    loads = (1000 * torch.randn(DENSE + 3, experts, generator=torch.Generator().manual_seed(1)).exp()).long()
    loads[:DENSE] = 0
    return loads


def post(server, format_name, question):
    reply = urllib3.request("POST", f"{server.url}/api/v1/plans?format={format_name}", json=question, timeout=60)
    assert reply.status == 200, reply.data
    return reply


@pytest.mark.parametrize(("ranks", "slots", "nodes"), [(16, 144, 2), (24, 144, 4), (8, 136, 1)])
def test_an_export_beats_sglangs_own_plan(server, sglang, ranks, slots, nodes):
    loads = skewed(128)
    reply = post(server, "sglang", {"loads": loads.tolist(), "ranks": ranks, "slots": slots, "nodes": nodes})
    assert sglang.from_file(loads, reply.data, ranks, nodes) > sglang.from_counts(loads, slots, ranks, nodes)


def test_a_file_that_needs_the_plug_in_says_what_it_gives_without(server, sglang):
    loads = skewed(64)
    # One expert on most ranks takes Python's other way of sampling.
    loads[DENSE, 0] *= 400
    question = {"loads": loads.tolist(), "ranks": 48, "slots": 144, "nodes": 1, "dispatch": "nearest"}
    start = post(server, "json", question).json()["placement"]
    reply = post(server, "sglang", {**question, "from": start, "maxMoves": 0})
    said = re.search(r"a balance of (\d\.\d+).*plug-in", reply.headers["Ballast-Note"])
    assert float(said[1]) == pytest.approx(sglang.from_file(loads, reply.data, 48, 1), abs=1e-4)


def test_vllm_reads_the_export(engine_module, export, planned):
    file = engine_module("vllm", "vllm.distributed.eplb.initial_placement").InitialPlacement(export("vllm"))
    assert file.num_redundant_experts(EXPERTS, RANKS) == SLOTS - EXPERTS
    assert [file.row(layer, EXPERTS, SLOTS, RANKS).tolist() for layer in range(DENSE, DENSE + MOE)] == planned("even")


def test_vllm_ascend_starts_from_the_export(engine_module, export, planned):
    ascend = engine_module("vllm_ascend", "vllm_ascend.eplb.core.eplb_utils")
    path = export("vllm-ascend")
    for layer, row in enumerate(planned("modulo")):
        by_rank, slots = ascend.expert_file_to_tensor(path, layer)
        assert (by_rank.shape[0], slots, by_rank.flatten().tolist()) == (RANKS, SLOTS, row)
    assert ascend.expert_file_to_tensor(path, MOE) == (None, SLOTS)


@pytest.mark.parametrize(("experts", "ranks", "slots", "shared"), [(256, 32, 288, 1), (64, 6, 72, 2), (60, 8, 80, 0)])
def test_a_plan_with_no_moves_is_vllm_ascends_own_start(engine_module, server, tmp_path, experts, ranks, slots, shared):
    ascend = engine_module("vllm_ascend", "vllm_ascend.eplb.core.eplb_utils")
    model = {"num_hidden_layers": 1, "n_routed_experts": experts, "n_shared_experts": shared}
    question = {"loads": [list(range(experts))], "ranks": ranks, "slots": slots, "maxMoves": 0, "model": model}
    path = tmp_path / "map.json"
    path.write_bytes(post(server, "vllm-ascend", {**question, "mixPlacement": shared > 0}).data)
    own = ascend.generate_global_placement(experts + shared, ranks, slots - experts, shared)
    assert ascend.expert_file_to_tensor(str(path), 0)[0].tolist() == own.tolist()
