"""One rank of SGLang.

Real: the plug-in loader, all of `sglang.srt.eplb` (recorder, manager, planners, dispatch tables, exchange of weights)
and the handling of faults and of a smaller world in `sglang.srt.elastic_ep`. The rest needs Triton and is mocked.
A gloo group of the survivors stands in for a backend that outlives a rank.
"""

import contextlib
from types import SimpleNamespace

import torch
import torch.distributed as dist

from rigs.engine import STEPS_COUNTED
from rigs.stand_ins import MockedExcept, experts_in, forward_passes, send_by_table, weights_of

DENSE = 2


class Withable:
    value = None

    @contextlib.contextmanager
    def with_value(self, value):
        self.value = value
        yield
        self.value = None


class ModelRunner:
    """The methods of SGLang's that the plug-in wraps."""

    device, is_draft_worker, eplb_manager = "cpu", False, None
    model_config = SimpleNamespace(hf_config=SimpleNamespace(architectures=["RigForCausalLM"]), hf_text_config=None)

    def maybe_init_eplb_manager(self):
        pass

    def init_routed_experts_capturer(self):
        pass

    def _forward_raw(self, forward_batch, pp_proxy_tensors):
        pass


def load_sglang(rank, shape, store, elastic=False, enable_eplb=True):
    """Mocks what lies around SGLang's balancing code, and returns the parallel configuration that it will see."""
    MockedExcept("sglang", [f"sglang.srt.{each}" for each in ("eplb", "plugins", "environ", "elastic_ep")])
    import sglang.srt.distributed.utils as distributed
    import sglang.srt.model_executor.model_runner as model_runner
    import sglang.srt.runtime_context as context
    import sglang.srt.utils as utils

    moe = SimpleNamespace(
        ep_num_redundant_experts=shape.slots - shape.experts,
        eplb_algorithm="elasticity_aware" if elastic else "auto",
        enable_eplb=enable_eplb,
        ep_dispatch_algorithm="static",
        moe_a2a_backend="deepep",
        deepep_mode="normal",
        elastic_ep_backend="mooncake" if elastic else None,
        is_ep_offset_joiner=False,
        is_ep_joiner=False,
        eplb_rebalance_layers_per_chunk=None,
        eplb_rebalance_num_iterations=STEPS_COUNTED,
        expert_distribution_recorder_buffer_size=STEPS_COUNTED,
        expert_distribution_recorder_mode="stat",
        eplb_min_rebalancing_utilization_threshold=1.0,
        init_expert_location="trivial",
    )
    parallel = SimpleNamespace(
        ep_size=shape.ranks,
        max_ep_size=shape.ranks,
        max_world_size=shape.ranks,
        elastic_ep_initial_size=shape.ranks if elastic else None,
        ep_join_rank_offset=0,
        nnodes=shape.nodes,
        pp_size=1,
        tp_rank=rank,
        world_group=SimpleNamespace(cpu_group=dist.new_group()),
    )
    resources = SimpleNamespace(expert_location_metadata=None, expert_distribution_recorder=None)
    execution, device, platform = (
        SimpleNamespace(moe=moe),
        SimpleNamespace(device="cpu"),
        SimpleNamespace(is_npu=False, is_hip=False),
    )
    context.get_exec, context.get_parallel = lambda: execution, lambda: parallel
    context.get_resources, context.get_device, context.get_platform = (
        lambda: resources,
        lambda: device,
        lambda: platform,
    )
    context.get_serving = lambda: SimpleNamespace(served_model_name="rig")
    context.get_context().overrides_log = list
    context.get_context().override = lambda _, ep_size: setattr(parallel, "ep_size", ep_size)
    context.reports_expert_balancedness = utils.is_npu = utils.is_cuda = utils.get_bool_env_var = lambda *_: False
    utils.Withable, utils.get_device, utils.is_cpu = Withable, lambda: "cpu", lambda: True
    distributed.get_global_tcp_store = lambda: store if elastic else None
    torch.cpu.empty_cache = lambda: None
    model_runner.ModelRunner = ModelRunner

    from sglang.srt.plugins import load_plugins

    load_plugins()
    from sglang.srt.eplb.expert_location import ModelConfigForExpertLocation

    model = ModelConfigForExpertLocation(DENSE + shape.layers, shape.experts, shape.groups)
    ModelConfigForExpertLocation.from_model_config = staticmethod(lambda _: model)
    return parallel


class Rank:
    def __init__(self, rank, shape, store, **options):
        self.rank, self.shape, self.received, self.cycles, self.group = rank, shape, 0, 0, None
        load_sglang(rank, shape, store, **options)
        from sglang.srt.elastic_ep.elastic_ep import ElasticEPStateManager
        from sglang.srt.eplb import eplb_manager, expert_location, expert_location_updater

        self.elastic = ElasticEPStateManager.init(None)
        self.all_but_last = dist.new_group(range(shape.ranks - 1)) if self.elastic else None
        self.location = expert_location.compute_initial_expert_location_metadata(None, rank)
        expert_location.set_global_expert_location_metadata(self.location)
        self._create_recorder()
        self.weights = {layer: [self._stored_weights(layer)] for layer in range(DENSE, DENSE + shape.layers)}
        model = SimpleNamespace(
            routed_experts_weights_of_layer=self.weights, generate_weight_name_filter=lambda x: x, modules=list
        )
        disk = SimpleNamespace(update_weights_from_disk=lambda *_, weight_name_filter: self._reload(weight_name_filter))
        updater = expert_location_updater.ExpertLocationUpdater()
        self.manager = eplb_manager.EPLBManager(
            model_config=None,
            get_model=lambda: model,
            get_expert_location_updater=lambda: updater,
            get_expert_backup_client=lambda: None,
            get_weight_updater=lambda: disk,
        )
        self.runner = ModelRunner()
        self.runner.model, self.runner.eplb_manager = model, self.manager
        self.runner.maybe_init_eplb_manager()
        self.runner.init_routed_experts_capturer()
        self._count_cycles()
        self._count_receipts()

    def _create_recorder(self):
        from sglang.srt.eplb import expert_distribution

        self.recorder = expert_distribution.ExpertDistributionRecorder.init_new(self.location, self.rank)
        self.recorder._accumulator._communication_group = self.group
        self.recorder.start_record()
        expert_distribution.set_global_expert_distribution_recorder(self.recorder)

    def _count_cycles(self):
        rebalance = self.manager.rebalance

        def counting():
            yield from rebalance()
            self.cycles += 1

        self.manager.rebalance = counting

    def _count_receipts(self):
        exchange = dist.batch_isend_irecv

        def counting(operations):
            self.received += sum(each.op == dist.irecv for each in operations)
            return exchange(operations)

        dist.batch_isend_irecv = counting

    def _own_experts(self, layer):
        return self.location.physical_to_logical_map[layer].view(-1, self.shape.per_rank)[self.rank]

    def _stored_weights(self, layer):
        return weights_of(layer, self._own_experts(layer))

    def _reload(self, experts_by_layer):
        """As from disk, and only the experts that SGLang asks for."""
        for layer, experts in experts_by_layer.items():
            slots = torch.isin(self._own_experts(layer), torch.tensor(experts))
            self.weights[layer][0][slots] = self._stored_weights(layer)[slots]
        return True, ""

    def send(self, load):
        table, slots = self.location.logical_to_rank_dispatch_physical_map, self.location.num_physical_experts
        return send_by_table(load, table[DENSE:], slots).tolist()

    def serve(self, load, steps):
        before = self.cycles
        for step in forward_passes(steps, self.group):
            with self.recorder.with_forward_pass(step, None):
                for layer, counts in enumerate(self.send(load), DENSE):
                    with self.recorder.with_current_layer(layer):
                        self.recorder.get_current_pass_count_buffer().add_(torch.tensor(counts))
            self.manager.on_forward_pass_end()
            if self.cycles > before:
                return True
        return False

    def placement(self):
        return self.location.physical_to_logical_map[DENSE:].tolist()

    def experts_in_weights(self):
        return [experts_in(layer, weights) for layer, (weights,) in self.weights.items()]

    def take_received(self):
        received, self.received = self.received, 0
        return received

    def share_numbers(self, steps, length):
        """In each step the leader shares the step's number in `length` bytes. Returns what this rank heard."""
        from ballast_client.sglang._ranks import live_ranks

        return [live_ranks().share(bytes([step]) * length)[0] for step in forward_passes(steps)]

    def lose_last_rank(self):
        from sglang.srt.elastic_ep.elastic_ep import maybe_rebalance_after_rank_fault

        self.recorder._accumulator._communication_group = self.group = self.all_but_last
        self.elastic.active_ranks[-1] = 0
        assert maybe_rebalance_after_rank_fault(eplb_manager=self.manager)

    def retire_last_rank(self):
        """The steps of SGLang's `finalize_scale_down` that touch experts."""
        from sglang.srt.elastic_ep.expert_map_repair import shrink_expert_metadata

        ranks = self.shape.ranks - 1
        self.recorder._accumulator._communication_group = self.group = self.all_but_last
        self.manager.reset_generator()
        counts = self.manager.snapshot_logical_count()
        self.elastic.deactivate_ranks([ranks])
        shrink_expert_metadata(
            model_config=None,
            from_ep_size=ranks + 1,
            effective_size=ranks,
            moe_ep_rank=self.rank,
            reload_relabelled=lambda _: self._reload(
                {layer: list(range(self.shape.experts)) for layer in self.weights}
            ),
        )
        self.elastic.effective_ep_size, self.elastic.has_scaled, self.elastic.scale_phase = (
            ranks,
            True,
            "serving_shrunk",
        )
        assert self.manager.reshuffle_for_scale(ranks, counts)
        self._create_recorder()

    def balance_by_tables(self, shape, load):
        """One cycle of a replica of any `shape`, with this process building the table of each rank in turn."""
        from sglang.srt.eplb import expert_location
        from sglang.srt.runtime_context import get_exec, get_parallel

        get_parallel().ep_size, get_parallel().nnodes = shape.ranks, shape.nodes
        get_exec().moe.ep_num_redundant_experts = shape.slots - shape.experts
        self.shape, self.location = shape, expert_location.compute_initial_expert_location_metadata(None, 0)
        from ballast_client._plugin.cycle import Measured
        from ballast_client.sglang._location import expert_location as plugin_location

        balancer, counts = self.manager.ballast, torch.tensor([[[0] * shape.experts] * DENSE + load])
        cycle = balancer._model.in_cycle(self.location, shape.nodes, counts, None, range(shape.ranks), must_move=False)
        # On a busy machine the plan may come with a later cycle.
        verdicts = (balancer._replica.verdict(balancer._replica.ask(cycle, Measured())) for _ in range(4))
        plan = next(each.plan for each in verdicts if each.plan)
        tables = [
            plugin_location(self.location, plan, rank).logical_to_rank_dispatch_physical_map
            for rank in range(shape.ranks)
        ]
        by_slot = sum(send_by_table(load, table[DENSE:], shape.slots) for table in tables)
        by_rank = by_slot.view(len(load), shape.ranks, -1).sum(2).double()
        return (by_rank.mean(1).sum() / by_rank.amax(1).sum()).item()
