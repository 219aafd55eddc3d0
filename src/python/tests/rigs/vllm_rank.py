"""One rank of vLLM.

Real: the plug-in loader, the configuration, the groups, `EPLBController`, `EplbState`, its worker thread, its policy
and the exchange of weights. Stand-ins: the model, device events and streams, the router's hash (an even split), the
rebuilding of groups in a resize, and the policy's own process.
"""

from types import SimpleNamespace

import torch
import vllm.config.vllm
from engines.vllm_on_cpu import stand_in_for_the_device
from vllm.config import EPLBConfig, ParallelConfig
from vllm.distributed import parallel_state
from vllm.distributed.eplb import async_worker, eplb_state
from vllm.distributed.utils import init_gloo_process_group
from vllm.plugins import load_general_plugins
from vllm.v1.worker.gpu.eplb_utils import EPLBController

from rigs.engine import STEPS_COUNTED
from rigs.stand_ins import engine_config, experts_in, forward_passes, layer_sizes, send_evenly, weights_of


def group_of(ranks, rank, name):
    """Every rank takes part in making a group, so those left out get one of their own."""
    others = [[each] for each in range(torch.distributed.get_world_size()) if each >= ranks]
    members = [list(range(ranks)), *others]
    return parallel_state.GroupCoordinator(members, rank, "gloo", use_device_communicator=False, group_name=name)


class Rank:
    def __init__(self, rank, shape, store, use_async=False, layers_of_draft=0, other_version=False, **settings):
        """`settings` are `enable_eplb`, `can_balance` and those of `EPLBConfig`."""
        self.rank, self.shape, self.store, self.received = rank, shape, store, 0
        self.layers_of_model = {"draft": layers_of_draft, "target": shape.layers * settings.pop("can_balance", True)}
        stand_in_for_the_device()
        if other_version:
            async_worker.run_rebalance_experts = lambda model_state, plan: None
        eplb_state.hash_config_cached = lambda config: config.model
        async_worker.EplbPolicyProcess = lambda _: None
        parallel_state._PP, parallel_state._NODE_COUNT = SimpleNamespace(world_size=1, rank_in_group=0), shape.nodes
        self._regroup(shape.ranks)
        self._load_plugins()
        enable_eplb = settings.pop("enable_eplb", True)
        balancing = EPLBConfig(
            window_size=STEPS_COUNTED,
            step_interval=2 * STEPS_COUNTED,
            num_redundant_experts=(shape.slots - shape.experts) * enable_eplb,
            use_async=use_async,
            communicator="torch_gloo",
            **settings,
        )
        self.config = ParallelConfig(
            tensor_parallel_size=shape.ranks,
            enable_expert_parallel=True,
            enable_eplb=enable_eplb,
            distributed_executor_backend="mp",
            eplb_config=balancing,
        )
        vllm.config.vllm._current_vllm_config = engine_config(self.config)
        self._load_model()
        self.controller.step(is_dummy=True, is_profile=True)

    def _load_plugins(self):
        load_general_plugins()

    def _create_controller(self):
        return EPLBController(self.config, torch.device("cpu"))

    def _create_layer(self):
        return SimpleNamespace(moe_config=layer_sizes(), do_naive_dispatch_combine=False)

    def _regroup(self, ranks):
        parallel_state._EP, parallel_state._EPLB = (group_of(ranks, self.rank, name) for name in ("ep", "eplb"))

    def _load_model(self, joins=False):
        """As vLLM's model runner does."""
        self.controller = self._create_controller()
        self.controller.prepare_load()
        self.state = self.controller.state
        for name, layers in self.layers_of_model.items():
            if self.state and layers:
                self.state.add_model(self._create_model(layers), SimpleNamespace(model=name))
                self.controller._has_registered_models = True
        self.controller.maybe_start_async_loop(self.controller._has_registered_models, joins)
        if self.controller._has_registered_models and self.config.eplb_config.rebalance:
            self.state.expert_rearrangement_step = 0
            self.look_at("target")
            self._count_receipts()

    def _create_model(self, layers):
        shape = self.shape
        own = torch.tensor(self._first_placement()).view(shape.ranks, -1)[self.rank]
        return SimpleNamespace(
            num_routed_experts=shape.experts,
            num_logical_experts=shape.experts,
            num_redundant_experts=shape.slots - shape.experts,
            num_physical_experts=shape.slots,
            num_local_physical_experts=shape.per_rank,
            num_moe_layers=layers,
            num_expert_groups=shape.groups,
            moe_layers=[self._create_layer() for _ in range(layers)],
            set_eplb_state=lambda *_: None,
            expert_weights=[[weights_of(layer, own)] for layer in range(layers)],
        )

    def _first_placement(self):
        return [slot % self.shape.experts for slot in range(self.shape.slots)]

    def _count_receipts(self):
        add_recv = self.model.communicator.add_recv

        def counting(*args, **kwargs):
            self.received += 1
            add_recv(*args, **kwargs)

        self.model.communicator.add_recv = counting

    def look_at(self, name):
        self.model = self.state.model_states[name]

    def send(self, load, model=None):
        model = model or self.model
        copies, slots = model.logical_to_physical_map, model.physical_to_logical_map.shape[1]
        in_use = torch.arange(copies.shape[2]) < model.logical_replica_count[..., None]
        return send_evenly(load[: len(copies)], copies.where(in_use, -1), slots).tolist()

    def serve(self, load, steps):
        for _ in forward_passes(steps, parallel_state._EP.device_group):
            self.controller.prepare_forward(SimpleNamespace(model="target"), 1)
            for model in self.state.model_states.values():
                model.expert_load_pass.copy_(self._count(load, model))
            self.controller.step()
            if self.state.expert_rearrangement_step == 0 and not self.state._async_rearrangement_in_progress():
                return True
        return False

    def _count(self, load, model):
        return torch.tensor(self.send(load, model))

    def placement(self):
        return self.model.physical_to_logical_map.tolist()

    def experts_in_weights(self):
        return [experts_in(layer, weights) for layer, (weights,) in enumerate(self.model.model.expert_weights)]

    def take_received(self):
        received, self.received = self.received, 0
        return received

    def recover_from_fault(self):
        from vllm.v1.worker.sentinel.eplb_redistribute import reset_eplb_async_state

        reset_eplb_async_state(SimpleNamespace(eplb_state=self.state))

    def scale_down(self, ranks):
        eplb_state.StatelessGroupCoordinator = parallel_state.GroupCoordinator
        eplb_state._node_count_with_rank_mapping = lambda *_: 1
        parallel_state._EP.tcp_store_group = None
        self._reshuffle({rank: rank if rank < ranks else -1 for rank in range(self.shape.ranks)})
        self._switch_to(ranks)

    def scale_up(self, placement):
        """Back to all the ranks. Those that had left start anew, from the placement of the others."""
        joins = self.rank >= len(placement[0]) // self.shape.per_rank
        self._switch_to(self.shape.ranks)
        if joins:
            self._load_model(joins=True)
            padded = torch.nn.functional.pad(
                torch.tensor(placement), (0, self.shape.slots - len(placement[0])), value=-1
            )
            self.state.update_mapping(SimpleNamespace(model="target"), padded)
        self._reshuffle(None)

    def _reshuffle(self, rank_mapping):
        self.state.rearrange(rank_mapping=rank_mapping, use_last_expert_load=True)
        self.state.expert_rearrangement_step = 0

    def _switch_to(self, ranks):
        config, slots = SimpleNamespace(model="target"), ranks * self.shape.per_rank
        self._regroup(ranks)
        if self.rank < ranks:
            # Under elastic EP, torch.distributed does not know of vLLM's groups.
            store = torch.distributed.PrefixStore(f"resized-to-{ranks}", self.store)
            parallel_state._EP.cpu_group = init_gloo_process_group(store, self.rank, ranks, self.store.timeout)
        self.state.reconfigure_physical_expert_slots(config, slots)
        self.model.model.num_physical_experts = slots
        self.state.update_communicator(config, self.state.create_communicator(config, parallel_state._EPLB))
        self._count_receipts()
