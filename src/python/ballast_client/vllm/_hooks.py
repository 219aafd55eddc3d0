"""Where the plug-in enters vLLM."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from vllm.config import get_current_vllm_config
from vllm.distributed.eplb import async_worker
from vllm.distributed.eplb.eplb_state import EplbState
from vllm.distributed.parallel_state import get_ep_group
from vllm.v1.worker.gpu import model_runner
from vllm.v1.worker.gpu.eplb_utils import EPLBController

from ballast_client._plugin.deployment import Phase
from ballast_client._plugin.hooks import Plugin, wrap
from ballast_client._plugin.meter import Batch
from ballast_client._plugin.ranks import Ranks
from ballast_client._plugin.settings import Settings
from ballast_client.vllm import _PLUGIN
from ballast_client.vllm._balancer import Balancer
from ballast_client.vllm._deployment import may_move_at_start
from ballast_client.vllm._model import Model


def attach(settings: Settings) -> None:
    Hooks(_PLUGIN, settings, Model).attach(EPLBController, EplbState)


class Hooks:
    """A process has one model runner, and so at most one balancer."""

    def __init__(self, plugin: Plugin, settings: Settings, model_type: type[Model]) -> None:
        self._plugin = plugin
        self._settings = settings
        self._model_type = model_type
        self._balancer: Balancer | None = None
        # The arguments and the result of the call that sized the newest batch of the model.
        self._sizing: tuple[Any, Any] | None = None

    def attach(self, controller_type: Any, state_type: Any) -> None:
        wrap(state_type, "__init__", self._before_loading)
        wrap(controller_type, "maybe_start_async_loop", self._after_loading)
        wrap(controller_type, "prepare_forward", self._before_forward_pass)
        wrap(controller_type, "step", self._after_forward_pass)
        wrap(state_type, "rearrange", self._rearrange)
        wrap(async_worker, "run_rebalance_experts", self._plan_async)

    def _before_loading(self, original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        self._balancer = None
        original(*args, **kwargs)
        # The roll call answers for a rank that could not do so here.
        with contextlib.suppress(Exception):
            Ranks.of(get_ep_group().cpu_group).announce()

    def _after_loading(
        self, original: Callable[..., None], controller: Any, eplb_models_added: bool, load_dummy_weights: bool = False
    ) -> None:
        original(controller, eplb_models_added, load_dummy_weights)
        may_move = False
        with self._plugin.staying_out_on_error():
            config = get_current_vllm_config()
            obstacle = self._model_type.obstacle(controller, config)
            if not obstacle:
                # A rank with dummy weights is joining others that serve.
                may_move = not load_dummy_weights and may_move_at_start(config)
                models = [self._model_type(each, config) for each in controller.state.model_states.values()]
                _watch_batches(self)
                self._balancer = Balancer(controller.state, models, self._settings, self._plugin.log)
            self._plugin.report_start(self._settings.job, obstacle)
        if self._balancer and may_move:
            self._balancer.start()

    def size_batch(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        self._sizing = args, result
        return result

    def _before_forward_pass(self, original: Callable[..., None], controller: Any, *args: Any, **kwargs: Any) -> None:
        original(controller, *args, **kwargs)
        # vLLM suppresses its balancer while it warms up and captures graphs.
        if self._balancer and not controller.suppressed:
            self._balancer.begin_step()

    def _after_forward_pass(
        self, original: Callable[..., None], controller: Any, is_dummy: bool = False, is_profile: bool = False
    ) -> None:
        step = functools.partial(original, controller, is_dummy, is_profile)
        if self._balancer and not controller.suppressed and not is_profile:
            self._balancer.end_step(step, lambda: self._batch(is_dummy))
        else:
            step()

    def _batch(self, is_dummy: bool) -> Batch:
        if self._sizing is None:
            return Batch("DECODE", 0, 0)
        (_, _, own, tokens_a_request, *_), (_, agreed) = self._sizing
        tokens = [own]
        if agreed is not None:
            tokens, tokens_a_request = agreed.num_tokens_across_dp.tolist(), agreed.uniform_token_count
        # An idle rank runs a dummy batch of one token beside the ranks that serve.
        is_idle = is_dummy and max(tokens) <= own
        phase: Phase = "PREFILL" if tokens_a_request is None else "DECODE"
        return Batch(phase, 0 if is_idle else sum(tokens), 0 if is_dummy else own)

    def _rearrange(
        self,
        original: Callable[..., Any],
        state: Any,
        is_profile: bool = False,
        rank_mapping: dict[int, int] | None = None,
        **options: bool,
    ) -> None:
        rearrange = functools.partial(original, state, is_profile, rank_mapping, **options)
        # vllm-ascend suspends its balancer when it shuts down.
        if self._balancer is None or is_profile or getattr(state, "_suspended", False):
            rearrange()
        elif rank_mapping is not None or options.get("use_last_expert_load"):
            self._balancer.resize(rearrange, leaving=list((rank_mapping or {}).values()).count(-1))
        else:
            self._balancer.cycle(rearrange)

    def _plan_async(self, original: Callable[..., Any], model_state: Any, state: Any, held: Any, stream: Any) -> Any:
        placement = self._balancer.placement_for(model_state, held) if self._balancer else None
        return original(model_state, state, held, stream) if placement is None else placement


@functools.cache
def _watch_batches(hooks: Hooks) -> None:
    """Not before a model has loaded, as vllm-ascend replaces this function."""
    wrap(model_runner, "dispatch_cg_and_sync_dp", hooks.size_batch)
