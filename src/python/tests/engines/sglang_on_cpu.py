"""`python -m engines.sglang_on_cpu ...` is `sglang.launch_server`, with stand-ins for what needs compiled code."""

import multiprocessing
import runpy
import sys
from unittest.mock import MagicMock

import torch
from rigs.stand_ins import MockedExcept
from transformers.utils import is_torchvision_available

from engines.kernels import run_experts, watched


def experts(layer, tokens, routing, _):
    return run_experts(tokens, layer.w13_weight, layer.w2_weight, routing.topk_ids, routing.topk_weights)


if __name__ == "__main__":
    # Asked before the mock is there, transformers keeps the true answer.
    is_torchvision_available()
    for package in "sgl_kernel", "torchvision", "IPython", "soundfile":
        MockedExcept(package, real=[])
    sys.modules["sglang.srt.multimodal.exact_gpu_image_preprocess"] = MagicMock()
    from sglang.srt.eplb import expert_location_updater as updater
    from sglang.srt.layers.moe import fused_moe_native
    from sglang.srt.models.deepseek_common import attention_backend_handler as handlers

    # Its attention in torch takes keys from the cache, which holds them in DeepSeek's compressed form.
    handlers.AttentionBackendRegistry.register("torch_native", handlers._dispatch_mla_subtype)
    fused_moe_native.moe_forward_native = experts
    updater.update_expert_weights_single_layer = watched(updater.update_expert_weights_single_layer)
    torch.cpu.empty_cache = lambda: None
    torch.cpu.is_current_stream_capturing = lambda: False
    # Forked processes inherit the stand-ins, and need not import everything again.
    multiprocessing.set_start_method("fork")
    multiprocessing.set_start_method = lambda *_, **__: None
    runpy.run_module("sglang.launch_server", run_name="__main__")
