"""The little that the plug-ins ask of a device."""

import time
from typing import Any

import torch


def device_name(device: Any) -> str:
    return "cpu" if device.type == "cpu" else str(torch.get_device_module(device).get_device_name(device))


def recorded_event(device: Any) -> Any:
    """Marks this point in the device's queue of work, without waiting for it."""
    if device.type == "cpu":
        return _HostEvent()
    event = torch.get_device_module(device).Event(enable_timing=True)
    event.record()
    return event


class _HostEvent:
    """A CPU has no queue, so its work is done when the call returns."""

    def __init__(self) -> None:
        self._seconds = time.perf_counter()

    def query(self) -> bool:
        return True

    def elapsed_time(self, later: "_HostEvent") -> float:
        return 1000 * (later._seconds - self._seconds)
