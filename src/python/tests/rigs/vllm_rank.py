"""One rank of vLLM.

Real: the plug-in loader, the configuration, the groups, `EplbState`, its worker thread, its policy and the exchange of
weights. Stand-ins: the model, device events and streams, the router's hash (an even split), the rebuilding of groups
in a resize, and, unless `policy_process` is set, the policy's own process.
"""

import time
from types import SimpleNamespace

import torch
from vllm.config import EPLBConfig, ParallelConfig
from vllm.distributed import parallel_state
from vllm.distributed.utils import init_gloo_process_group
from vllm.platforms import current_platform
from vllm.plugins import load_general_plugins

from rigs.engine import STEPS_COUNTED
from rigs.stand_ins import experts_in, forward_passes, send_evenly, weights_of


class Event:
    def __init__(self, *_, **__):
        self.at = 0.0

    def record(self, *_):
        self.at = time.perf_counter()

    def elapsed_time(self, end):
        return (end.at - self.at) * 1000

    def wait(self, *_):
        pass

    synchronize = wait


def group_of(ranks, rank, name):
    """Every rank takes part in making a group, so those left out get one of their own."""
    others = [[each] for each in range(torch.distributed.get_world_size()) if each >= ranks]
    members = [list(range(ranks)), *others]
    return parallel_state.GroupCoordinator(members, rank, "gloo", use_device_communicator=False, group_name=name)


class Rank:
    def __init__(self, rank, shape, store, use_async=False, policy_process=False, draft=False, other_version=False):
        self.rank, self.shape, self.store, self.received = rank, shape, store, 0
        torch.Event = torch.Stream = Event
        torch.accelerator.current_stream = Event
        torch.accelerator.set_stream = torch.accelerator.set_device_index = lambda _: None
        type(current_platform).supports_eplb = classmethod(lambda _: True)
        if other_version:
            from vllm.distributed.eplb import async_worker

            async_worker.run_rebalance_experts = lambda model_state, plan: None
        load_general_plugins()
        from vllm.distributed.eplb import async_worker, eplb_state

        eplb_state.hash_config_cached = lambda config: config.model
        if not policy_process:
            async_worker.EplbPolicyProcess = lambda _: None
        self.eplb = eplb_state
        parallel_state._NODE_COUNT = shape.nodes
        self._regroup(shape.ranks)
        balancing = EPLBConfig(
            window_size=STEPS_COUNTED,
            step_interval=2 * STEPS_COUNTED,
            num_redundant_experts=shape.slots - shape.experts,
            use_async=use_async,
            communicator="torch_gloo",
        )
        self.config = ParallelConfig(
            tensor_parallel_size=shape.ranks,
            enable_expert_parallel=True,
            enable_eplb=True,
            distributed_executor_backend="mp",
            eplb_config=balancing,
        )
        self._create_state({"draft": 1, "target": shape.layers} if draft else {"target": shape.layers})
        self.state.start_async_loop()
        self.state.step(is_dummy=True, is_profile=True)

    def _regroup(self, ranks):
        parallel_state._EP, parallel_state._EPLB = (group_of(ranks, self.rank, name) for name in ("ep", "eplb"))

    def _create_state(self, layers_of_model):
        shape = self.shape
        self.state = self.eplb.EplbState(self.config, torch.device("cpu"))
        self.state.device_index = 0
        own = (torch.arange(shape.slots) % shape.experts).view(shape.ranks, -1)[self.rank]
        for name, layers in layers_of_model.items():
            model = SimpleNamespace(
                num_routed_experts=shape.experts,
                num_logical_experts=shape.experts,
                num_redundant_experts=shape.slots - shape.experts,
                num_physical_experts=shape.slots,
                num_local_physical_experts=shape.per_rank,
                num_moe_layers=layers,
                num_expert_groups=shape.groups,
                moe_layers=[],
                set_eplb_state=lambda *_: None,
                expert_weights=[[weights_of(layer, own)] for layer in range(layers)],
            )
            self.state.add_model(model, SimpleNamespace(model=name))
        self.state.expert_rearrangement_step = 0
        self.look_at("target")
        self._count_receipts()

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
        slots = model.physical_to_logical_map.shape[1]
        return send_evenly(load[: model.model.num_moe_layers], model.logical_to_physical_map, slots).tolist()

    def serve(self, load, steps):
        before = self.model.last_expert_load
        for _ in forward_passes(steps, parallel_state._EP.device_group):
            for model in self.state.model_states.values():
                model.expert_load_pass.copy_(torch.tensor(self.send(load, model)))
            self.state.step()
            if self.model.last_expert_load is not before and not self.state._async_rearrangement_in_progress():
                return True
        return False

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
        self.eplb.StatelessGroupCoordinator = parallel_state.GroupCoordinator
        self.eplb._node_count_with_rank_mapping = lambda *_: 1
        parallel_state._EP.tcp_store_group = None
        self._reshuffle({rank: rank if rank < ranks else -1 for rank in range(self.shape.ranks)})
        self._switch_to(ranks)

    def scale_up(self, placement):
        """Back to all the ranks. Those that had left start anew, from the placement of the others."""
        joins = self.rank >= len(placement[0]) // self.shape.per_rank
        self._switch_to(self.shape.ranks)
        if joins:
            self._create_state({"target": self.shape.layers})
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
