"""vllm-ascend 0.35 extends vLLM's balancer, so this extends the plug-in for vLLM."""

from typing import Any

from vllm_ascend.ascend_config import get_ascend_config
from vllm_ascend.distributed.eplb.eplb_state import AscendEplbState, refresh_model_routing_tables
from vllm_ascend.worker.v2.eplb import AscendEPLBController

from ballast_client._plugin.deployment import Dispatch, Tables
from ballast_client._plugin.settings import Settings
from ballast_client.vllm._hooks import Hooks
from ballast_client.vllm._model import Model
from ballast_client.vllm_ascend import _STATE_PLUGIN
from ballast_client.vllm_ascend._exchange import exchange


def attach(settings: Settings) -> None:
    Hooks(_STATE_PLUGIN, settings, AscendModel).attach(AscendEPLBController, AscendEplbState)


class AscendModel(Model):
    package = "vllm-ascend"

    @staticmethod
    def obstacle(controller: Any, config: Any) -> str | None:
        if config.parallel_config.enable_eplb and controller.mode == "static":
            return "its eplb_config has the mode static"
        return Model.obstacle(controller, config)

    def _exchange(self) -> tuple[str, Tables]:
        return exchange(self._config, get_ascend_config().mc2_comm_alg == "hierarchy")

    def _dispatch(self, backend: str) -> Dispatch:
        return "EVEN"

    def _times_counted(self) -> int:
        """Picks are counted by the rank that receives them."""
        return 1

    def _maps_changed(self) -> None:
        refresh_model_routing_tables(self.state)

    def _change_compile_key(self) -> None:
        """vllm-ascend refuses keys of `additional_config` that it does not know."""
