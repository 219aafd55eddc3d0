"""Samples routing: the experts that single tokens chose."""

from typing import Any

import torch

from ballast_client._plugin.cycle import EMPTY, Array
from ballast_client._plugin.devices import recorded_event

_TOKENS_OF_A_STEP = 256
_TOKENS_OF_A_SAMPLE = 2048
# Steps that follow one another serve the same requests.
_STEPS_APART = 7


class Sampler:
    def __init__(self, layers: int, picks: int, device: Any) -> None:
        self._device = device
        self._step = torch.full((_TOKENS_OF_A_STEP, layers, picks), EMPTY, dtype=torch.int16, device=device)
        self._sample: Any = None
        self._tokens = 0
        self._steps = 0
        self._takes_this_step = False
        self._copied: Any = None

    def capture(self, layer: int, experts: Any) -> None:
        """Runs inside CUDA graphs, so it is one copy into a fixed buffer, and it reads no value."""
        # Further columns are shared experts.
        routed = experts[:_TOKENS_OF_A_STEP, : self._step.shape[2]]
        self._step[: routed.shape[0], layer, : routed.shape[1]].copy_(routed)

    def start(self) -> None:
        if self._sample is None:
            shape, pinned = (_TOKENS_OF_A_SAMPLE, *self._step.shape[1:]), self._device.type != "cpu"
            self._sample, self._tokens = torch.empty(shape, dtype=torch.int16, device="cpu", pin_memory=pinned), 0

    def begin_step(self) -> None:
        self._steps += 1
        has_room = self._sample is not None and self._tokens < _TOKENS_OF_A_SAMPLE
        self._takes_this_step = has_room and self._steps % _STEPS_APART == 0
        if self._takes_this_step:
            self._step.fill_(EMPTY)

    def end_step(self, tokens: int) -> None:
        """`tokens` are this rank's own, without padding."""
        if self._takes_this_step:
            rows = min(tokens, _TOKENS_OF_A_STEP, _TOKENS_OF_A_SAMPLE - self._tokens)
            self._sample[self._tokens : self._tokens + rows].copy_(self._step[:rows], non_blocking=True)
            self._tokens, self._copied = self._tokens + rows, recorded_event(self._device)
        self._takes_this_step = False

    def take(self) -> Array | None:
        """`[token][layer][pick]`. A token that another rank routed is left `EMPTY`."""
        if self._sample is None or not self._tokens or not self._copied.query():
            return None
        sample: Array = self._sample[: self._tokens].numpy()
        self._sample = None
        return sample
