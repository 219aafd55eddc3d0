"""Times steps and stalls with device events, which are read once they have happened and are never waited for."""

import math
from collections import deque
from typing import Any

from ballast_client._plugin.deployment import Phase
from ballast_client._plugin.devices import recorded_event

# Steps of one phase and about one size.
Band = tuple[Phase, int]

_BANDS_PER_DOUBLING = 2
_MOST_UNREAD = 64


def band_of(phase: Phase, tokens: int) -> Band:
    return phase, round(2 ** (round(_BANDS_PER_DOUBLING * math.log2(tokens)) / _BANDS_PER_DOUBLING))


class Timer:
    def __init__(self, device: Any) -> None:
        self._device = device
        self._began: Any = None
        self._unread: deque[tuple[Band | None, Any, Any]] = deque(maxlen=_MOST_UNREAD)
        self._totals: dict[Band | None, tuple[int, float]] = {}

    def begin(self) -> None:
        self._began = recorded_event(self._device)

    def end(self, band: Band | None) -> None:
        """Without a band, the time since `begin` was a stall."""
        if self._began is not None:
            self._unread.append((band, self._began, recorded_event(self._device)))
        self._began = None
        self._read()

    def take(self) -> dict[str, Any]:
        """The fields of a cycle's request, for what has happened since the last call."""
        self._read()
        totals, self._totals = self._totals, {}
        timing = [
            {"phase": band[0], "tokens": band[1], "steps": steps, "seconds": seconds}
            for band, (steps, seconds) in totals.items()
            if band is not None and seconds > 0
        ]
        return {"timing": timing, "stallSeconds": totals.get(None, (0, 0.0))[1]}

    def _read(self) -> None:
        while self._unread and self._unread[0][2].query():
            band, began, ended = self._unread.popleft()
            count, seconds = self._totals.get(band, (0, 0.0))
            self._totals[band] = count + 1, seconds + began.elapsed_time(ended) / 1000
