"""Where the plug-in enters SGLang."""

from collections.abc import Callable
from typing import Any

from sglang.srt.eplb.eplb_manager import EPLBManager
from sglang.srt.eplb.expert_location import get_global_expert_location_metadata
from sglang.srt.model_executor.model_runner import ModelRunner
from sglang.srt.runtime_context import get_exec, get_parallel

from ballast_client._plugin.hooks import wrap
from ballast_client._plugin.settings import Settings
from ballast_client.sglang import _PLUGIN
from ballast_client.sglang._balancer import Balancer


def attach(settings: Settings) -> None:
    def before_loading(original: Callable[..., None], runner: Any) -> None:
        original(runner)
        if runner.is_draft_worker:
            return
        with _PLUGIN.staying_out_on_error():
            obstacle = _obstacle(runner)
            if not obstacle:
                runner.ballast = runner.eplb_manager.ballast = Balancer(runner, settings, _PLUGIN.log)
            _PLUGIN.report_start(settings.job, obstacle)

    wrap(ModelRunner, "maybe_init_eplb_manager", before_loading)
    _hand_over(ModelRunner, "init_routed_experts_capturer", Balancer.start)
    _hand_over(ModelRunner, "_forward_raw", Balancer.forward)
    _hand_over(EPLBManager, "on_forward_pass_end", Balancer.end_forward_pass)
    _hand_over(EPLBManager, "rebalance", Balancer.rebalance)
    _hand_over(EPLBManager, "_check_rebalance_needed", Balancer.is_needed)
    _hand_over(EPLBManager, "_compute_expert_location_metadata", Balancer.locate)
    _hand_over(EPLBManager, "_compute_update_layer_ids_chunks", Balancer.chunks)
    _hand_over(EPLBManager, "_scaled_p2l", Balancer.plan_resize)


def _hand_over(owner: Any, name: str, method: Callable[..., Any]) -> None:
    """Sends the calls of an object that has a balancer to that, with the bound original as the first argument."""

    def hook(original: Callable[..., Any], instance: Any, *args: Any, **kwargs: Any) -> Any:
        balancer = vars(instance).get("ballast")
        if balancer is None:
            return original(instance, *args, **kwargs)
        return method(balancer, original.__get__(instance), *args, **kwargs)

    wrap(owner, name, hook)


def _obstacle(runner: Any) -> str | None:
    if not get_exec().moe.enable_eplb:
        return "start the engine with --enable-eplb"
    if get_global_expert_location_metadata() is None:
        return f"the engine cannot move the experts of {runner.model_config.hf_config.architectures[0]}"
    if get_parallel().pp_size > 1:
        return "it does not handle SGLang's pipeline stages, so the engine balances by itself"
    return None
