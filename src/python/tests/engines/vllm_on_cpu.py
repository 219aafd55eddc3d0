"""`python -m engines.vllm_on_cpu serve ...` is the `vllm` command, with stand-ins for what needs a GPU.

vLLM runs its GPU model runner on CPU, and Triton's interpreter runs that runner's kernels.
"""

import functools
import os
import time
from importlib import import_module

import torch
import triton
import triton.language as tl
from torch.nn.functional import scaled_dot_product_attention
from vllm import envs
from vllm.platforms import current_platform
from vllm.plugins import load_general_plugins

from engines.kernels import run_experts, watched


class Event:
    """vLLM's placeholder for a device's event cannot tell the time."""

    def __init__(self, *_, **__):
        self.milliseconds = 0.0

    def record(self, *_):
        self.milliseconds = 1000 * time.perf_counter()

    def elapsed_time(self, later):
        return later.milliseconds - self.milliseconds

    def query(self):
        return True

    def wait(self, *_):
        pass

    synchronize = wait


def write_cache(keys, values, key_cache, value_cache, positions, *_, **__):
    used = positions >= 0
    blocks, offsets = positions[used] // key_cache.shape[2], positions[used] % key_cache.shape[2]
    key_cache[blocks, :, offsets] = keys[: len(used)][used]
    value_cache[blocks, :, offsets] = values[: len(used)][used]


def attention(query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, **_):
    for start, end, length, blocks in zip(query_start_loc, query_start_loc[1:], seq_lens, block_table, strict=False):
        positions = torch.arange(length)
        where = blocks[positions // key_cache.shape[2]].long(), slice(None), positions % key_cache.shape[2]
        visible = positions <= positions[length - (end - start) :, None]
        by_head = [each.transpose(0, 1) for each in (query[start:end], key_cache[where], value_cache[where])]
        attended = scaled_dot_product_attention(*by_head, visible, scale=scale, enable_gqa=True)
        output[start:end] = attended.transpose(0, 1)


def experts(_, output, hidden_states, w1, w2, topk_weights, topk_ids, expert_map, **__):
    local_slots = torch.where(topk_ids < 0, -1, expert_map[topk_ids.long()])
    output.copy_(run_experts(hidden_states, w1, w2, local_slots, topk_weights))


@triton.jit
def kernel(
    body: tl.constexpr,
    ids,
    slots,
    size,
    picks,
    copies,
    counts,
    experts,
    width,
    load,
    length,
    on,
    real,
    block: tl.constexpr,
):
    at = tl.arange(0, block)
    picked = tl.load(ids + at, mask=at < size, other=0).to(tl.int64)
    chosen = body(picked, at // picks, at < size, copies, counts, experts, width, load, length, on, real)
    tl.store(slots + at, chosen, mask=at < size)


def choose_copies_and_count(
    topk_ids, expert_load_view, logical_to_physical_map, logical_replica_count, record_enabled, num_unpadded_tokens
):
    """On CPU vLLM leaves out this kernel, but not the function that is its body."""
    from vllm.model_executor.layers.fused_moe.eplb_triton import eplb_map_and_record

    ids = topk_ids.contiguous()
    slots, block = torch.empty_like(ids), triton.next_power_of_2(ids.numel())
    maps = logical_to_physical_map, logical_replica_count, *logical_to_physical_map.shape
    counters = expert_load_view, len(expert_load_view), record_enabled, num_unpadded_tokens
    kernel[(1,)](eplb_map_and_record, ids, slots, ids.numel(), ids.shape[1], *maps, *counters, block)
    return slots


def all_gatherv(communicator, tensors, dim=0, sizes=None):
    """Each rank writes its rows among zeros, and a sum joins them."""
    if not torch.is_tensor(tensors):
        return [all_gatherv(communicator, each, dim, sizes) for each in tensors]
    sizes = sizes or [len(tensors)] * communicator.world_size
    whole = tensors.new_zeros(sum(sizes), *tensors.shape[1:])
    whole.split(sizes)[communicator.rank_in_group].copy_(tensors)
    return communicator.all_reduce(whole)


def reduce_scatterv(communicator, tensor, dim=0, sizes=None):
    whole = communicator.all_reduce(tensor.clone())
    return (whole.split(sizes) if sizes else whole.chunk(communicator.world_size))[communicator.rank_in_group]


def stand_in_for_the_device():
    """The rig of single ranks needs this part too."""
    type(current_platform).supports_eplb = classmethod(lambda _: True)
    # It puts placeholders in torch's streams and events, and so comes before ours.
    import_module("vllm.v1.worker.cpu_worker")
    torch.Event = torch.cuda.Event = Event
    torch.accelerator.set_device_index = lambda _: None
    from vllm.distributed.eplb import eplb_state

    start_async_worker = eplb_state.start_async_worker

    def on_device_zero(state, **options):
        state.device_index = 0
        return start_async_worker(state, **options)

    eplb_state.start_async_worker = on_device_zero
    # A minute is too little for that process to start on a busy machine.
    eplb_state.EplbPolicyProcess.__init__.__defaults__ = (600,)


def stand_in_for_kernels():
    from vllm import _cpu_ops
    from vllm.distributed.device_communicators.cpu_communicator import CpuCommunicator
    from vllm.distributed.eplb import eplb_state, rebalance_execute
    from vllm.model_executor.layers import utils
    from vllm.model_executor.layers.fused_moe.experts import cpu_moe
    from vllm.model_executor.layers.fused_moe.router import base_router
    from vllm.v1.worker import cpu_worker

    _cpu_ops.cpu_attn_get_scheduler_metadata = lambda **_: None
    _cpu_ops.cpu_attn_reshape_and_cache = write_cache
    _cpu_ops.cpu_attention_with_kv_cache = attention
    utils.check_cpu_sgl_kernel = lambda *_: False
    cpu_moe.cpu_prepack_moe_weight = lambda weight, _: weight
    cpu_moe.CPUUnquantizedExperts.apply = experts
    base_router.eplb_map_to_physical_and_record = choose_copies_and_count
    CpuCommunicator.all_gatherv, CpuCommunicator.reduce_scatterv = all_gatherv, reduce_scatterv
    # All ranks share one NUMA node.
    cpu_worker.get_worker_memory_nodes = lambda _: [0]
    torch.ops._C.init_cpu_memory_env = lambda _: None
    eplb_state.move_from_buffer = rebalance_execute.move_from_buffer = watched(eplb_state.move_from_buffer)


@functools.cache
def stand_in():
    """Also an entry point in `vllm.general_plugins`, for the processes that Ray starts."""
    if "RAY_AUTH_TOKEN" in os.environ:
        import_module("engines.ray_devices")
    stand_in_for_the_device()
    stand_in_for_kernels()


if __name__ == "__main__":
    load_general_plugins()
    import_module("engines.vllm_on_cpu").stand_in()
    # Forked processes inherit the stand-ins, and need not import everything again.
    envs.environment_variables["VLLM_WORKER_MULTIPROC_METHOD"] = lambda: "fork"
    from vllm.model_executor.models import registry

    registry._run_in_subprocess = lambda inspect: inspect()
    import_module("vllm.entrypoints.cli.main").main()
