"""One rank of vllm-ascend 0.35, on the rig of vLLM.

Real: its controller, `AscendEplbState`, its patches of vLLM's worker thread, its planner STAIR, its routing tables and
its exchange of weights through gloo. The rest of the package and `torch_npu` are mocked, and STAIR has no process.
"""

import contextlib
import functools
import importlib
from types import SimpleNamespace

import torch

from rigs import vllm_rank
from rigs.stand_ins import MockedExcept, layer_sizes, send_evenly
from rigs.vllm_ascend_rank import choose_backend

REAL = ["ascend_config", "config_utils", "distributed.eplb", "patch.platform.patch_eplb", "worker.v2.eplb"]
# Rows of a routing table, among which tokens go round.
ROWS = 12


class Stream(contextlib.nullcontext):
    def __init__(self, *_, **__):
        super().__init__()

    def synchronize(self):
        pass


class Rank(vllm_rank.Rank):
    def __init__(self, rank, shape, store, backend="MC2", **settings):
        self.backend = backend
        super().__init__(rank, shape, store, use_async=True, **settings)

    def _load_plugins(self):
        MockedExcept("vllm_ascend", [f"vllm_ascend.{each}" for each in REAL], mocked=["torch_npu"])
        importlib.import_module("vllm_ascend.utils").is_internal_npu_format = lambda _: False
        choose_backend(self.backend)
        empty_like = torch.empty_like
        torch.empty_like = lambda tensor, pin_memory=False, **options: empty_like(tensor, **options)
        torch.Stream = Stream
        self.settings = importlib.import_module("vllm_ascend.ascend_config")
        self.settings.get_ascend_config = lambda: SimpleNamespace(mc2_comm_alg="")
        stair = importlib.import_module("vllm_ascend.distributed.eplb.policy.stair").StairEplbPolicy
        stair._plan_in_subprocess = stair.plan_rebalance
        super()._load_plugins()
        self.ascend = importlib.import_module("vllm_ascend.worker.v2.eplb")
        self.states = importlib.import_module("vllm_ascend.distributed.eplb.eplb_state")
        self.states.hash_config_cached = lambda config: config.model

    def _create_controller(self):
        self.config.eplb_config.policy = "stair"
        return self.ascend.AscendEPLBController(self.config, torch.device("cpu"), self.settings.EplbConfig())

    def _create_layer(self):
        return SimpleNamespace(moe_config=layer_sizes(), eplb_state=self.states.AscendEplbLayerState())

    def _create_model(self, layers):
        model = super()._create_model(layers)
        model.set_eplb_state = functools.partial(set_eplb_state, model)
        return model

    def _first_placement(self):
        spare = self.shape.slots - self.shape.experts
        return self.state.build_initial_global_physical_to_logical_map(self.shape.experts, spare, self.shape.ranks)

    def send(self, load, model=None):
        layers = (model or self.model).model.moe_layers
        copies = torch.stack([layer.eplb_state.expert_replica_routing_table[:ROWS].T for layer in layers])
        return send_evenly(load, copies.long(), self.shape.slots).tolist()

    def _count(self, load, model):
        """A rank counts what it receives."""
        by_slot = super()._count(load, model)
        torch.distributed.all_reduce(by_slot)
        return by_slot * (torch.arange(self.shape.slots) // self.shape.per_rank == self.rank)


def set_eplb_state(model, *maps):
    for number, layer in enumerate(model.moe_layers):
        layer.eplb_state.set_layer_state(number, *maps)
