"""One rank of vllm-ascend 0.23.

Real: vLLM's plug-in loader and groups, and all of `vllm_ascend.eplb` but FlashLB: the updator, the planning process,
its checks, the dispatch table and the exchange of weights, and the call that takes a layer's picks to its kernels.
The rest of the package and `torch_npu` are mocked.
The vLLM beneath it is the one that the other rig uses, which is newer than the one that it ships with.
"""

import importlib
import multiprocessing
from types import SimpleNamespace
from unittest.mock import MagicMock

import torch
import torch.distributed as dist
from vllm.distributed import parallel_state
from vllm.plugins import load_general_plugins

from rigs.engine import STEPS_COUNTED
from rigs.stand_ins import (
    MockedExcept,
    engine_config,
    experts_in,
    forward_passes,
    layer_sizes,
    send_by_table,
    weights_of,
)
from rigs.vllm_rank import group_of

MOE = "vllm_ascend.ops.fused_moe"


def all_gather(tensor, dim):
    parts = [torch.empty_like(tensor) for _ in range(dist.get_world_size())]
    dist.all_gather(parts, tensor)
    return torch.cat(parts, dim)


def choose_backend(name):
    importlib.import_module("vllm_ascend.utils").is_hierarchical_communication_enabled = lambda: False
    context = importlib.import_module("vllm_ascend.ascend_forward_context")
    context.select_moe_comm_method = lambda *_: SimpleNamespace(name=name)
    return context


class Layer:
    def __init__(self, number, rank, shape, config, shared_experts):
        from vllm_ascend.eplb.core.eplb_utils import init_eplb_config

        moe = SimpleNamespace(num_experts=shape.experts + shared_experts, ep_size=shape.ranks, ep_rank=rank)
        self.global_expert_map, own, self.log2phy, _ = init_eplb_config(config, number, moe, bool(shared_experts))
        self.ep_rank, self.local_num_experts, self.moe_config = rank, shape.per_rank, layer_sizes()
        self.w13_weight, self.w2_weight = (weights_of(number, experts_by_slot(own)) for _ in range(2))
        steps = [STEPS_COUNTED] if config.eplb_policy_type == 3 else []
        self.moe_load = torch.zeros(*steps, shape.per_rank, dtype=torch.long)
        self.clear_moe_load = self.moe_load.zero_

    def get_log2phy_map(self):
        return self.log2phy


def experts_by_slot(slot_of_expert):
    return [
        expert
        for _, expert in sorted((slot, expert) for expert, slot in enumerate(slot_of_expert.tolist()) if slot >= 0)
    ]


class Rank:
    def __init__(self, rank, shape, store, policy_type=2, mix_placement=False, backend="MC2", enable_eplb=True):
        self.rank, self.shape, self.received, self.shared_experts = rank, shape, 0, int(mix_placement)
        real = ["vllm_ascend.eplb", "vllm_ascend.quantization.quant_type"]
        real += [f"{MOE}.moe_{name}" for name in ("comm_method", "stage_contracts", "stage_params")]
        MockedExcept("vllm_ascend", real, mocked=["torch_npu", "vllm_ascend.eplb.core.policy.policy_flashlb"])
        torch.Tensor.npu = lambda tensor: tensor
        torch.npu = MagicMock(device_count=lambda: shape.ranks // shape.nodes)
        group = parallel_state._EP = group_of(shape.ranks, rank, "ep")
        group.all_gather = all_gather
        parallel_state._PP, parallel_state._NODE_COUNT = SimpleNamespace(world_size=1, rank_in_group=0), shape.nodes
        import vllm_ascend.ascend_config as ascend_config
        import vllm_ascend.distributed.parallel_state as ascend_groups

        self.config = engine_config(SimpleNamespace(data_parallel_size=shape.ranks, eplb_config=None))
        settings = MagicMock(mix_placement=mix_placement, enable_fused_mc2=0, vllm_config=self.config)
        ascend_config.get_ascend_config = lambda: settings
        self.context = choose_backend(backend)
        ascend_groups.get_dynamic_eplb_group = lambda: group
        import vllm_ascend.eplb.core.policy.policy_flashlb as flashlb

        flashlb.FlashLB = object
        load_general_plugins()
        importlib.import_module("vllm_ascend.eplb.eplb_updator")
        if not enable_eplb:
            self.context.select_moe_comm_method(1, self.config)
            return
        self._start(
            SimpleNamespace(
                dynamic_eplb=True,
                expert_map_path=None,
                expert_map_record_path=None,
                num_redundant_experts=shape.slots - shape.experts - self.shared_experts * shape.ranks,
                eplb_policy_type=policy_type,
                expert_heat_collection_interval=STEPS_COUNTED,
                algorithm_execution_interval=1,
            )
        )

    def _start(self, config):
        """As vllm-ascend's model runner does."""
        from vllm_ascend.eplb.adaptor.vllm_adaptor import VllmEplbAdaptor
        from vllm_ascend.eplb.core.eplb_device_transfer_loader import D2DExpertWeightLoader
        from vllm_ascend.eplb.core.eplb_worker import EplbProcess
        from vllm_ascend.eplb.eplb_updator import EplbUpdator

        self.layers = [
            Layer(number, self.rank, self.shape, config, self.shared_experts) for number in range(self.shape.layers)
        ]
        for layer in self.layers:
            VllmEplbAdaptor.register_layer(layer)
        self.loader, self.manager = D2DExpertWeightLoader(), multiprocessing.Manager()
        shared = self.manager.dict({"expert_map": None, "moe_load": None, "expert_maps": None})
        planner = EplbProcess(shared_dict=shared, policy_type=config.eplb_policy_type, enable_d2d=True, tp_size=1)
        self.updator = EplbUpdator(config, self.loader, planner, planner._launch_process())
        adaptor = VllmEplbAdaptor(model=SimpleNamespace(config=SimpleNamespace(), quant_config=None))
        self.loader.set_adator(adaptor)
        self.updator.set_adaptor(adaptor)
        self.updator.warm_up_eplb()

    def send(self, load):
        table = torch.stack([layer.log2phy for layer in self.layers])
        return send_by_table(load, table[:, : self.shape.experts], self.shape.slots).tolist()

    def serve(self, load, steps):
        for step in forward_passes(steps):
            self.updator.forward_before()
            self.context.select_moe_comm_method(64, self.config)
            self.received += len(self.loader.recv_expert_list)
            if self.updator.cur_iterations < STEPS_COUNTED:
                self._count(load, step)
            was_at = self.updator.cur_iterations
            self.updator.forward_end()
            if self.updator.cur_iterations < was_at:
                return True
        return False

    def route(self, experts, is_real):
        """Steps in which each layer has routed these tokens, `[token][layer][pick]`, but no cycle ends."""
        exchange = importlib.import_module(f"{MOE}.moe_comm_method").MC2CommImpl(layer_sizes())
        exchange._apply_mlp = lambda _: (None, None)
        for _ in range(7):
            self.updator.cur_iterations = 0
            self.updator.forward_before()
            self.context.select_moe_comm_method(len(experts), self.config)
            for layer, picks in zip(self.layers, torch.tensor(experts).unbind(1), strict=True):
                routing = SimpleNamespace(log2phy=layer.log2phy, mc2_mask=torch.tensor(is_real))
                tokens = torch.zeros(len(picks), 2)
                exchange.fused_experts(
                    fused_experts_input=MagicMock(hidden_states=tokens, topk_ids=picks, routing=routing)
                )
            self.updator.forward_end()

    def _count(self, load, step):
        by_slot = torch.tensor(self.send(load))
        dist.all_reduce(by_slot)
        for layer, counts in zip(self.layers, by_slot.view(len(load), self.shape.ranks, -1)[:, self.rank], strict=True):
            (layer.moe_load[step % STEPS_COUNTED] if layer.moe_load.dim() > 1 else layer.moe_load).add_(counts)

    def placement(self):
        maps = self.updator.shared_dict["expert_maps"]
        return [[expert for of_rank in of_layer for expert in experts_by_slot(of_rank)] for of_layer in maps]

    def experts_in_weights(self):
        return [
            experts_in(number, torch.cat([layer.w13_weight, layer.w2_weight], 1))
            for number, layer in enumerate(self.layers)
        ]

    def take_received(self):
        received, self.received = self.received, 0
        return received
