"""Reads the figures that Ballast wants from an app's metrics, whose names and scales Flower leaves to the app."""

import math
import re
from collections.abc import Mapping
from typing import Any

from flwr.app import Message

from ballast_client.federation import Result

_LARGEST_COUNT = 2**31 - 1
_LARGEST_FIGURE = 1e30
_LONGEST_SECONDS = 1e9
# The usual names of the whole model's figures. Others, such as `top5_acc` or `aux_loss`, must not end a job.
_SPLIT = r"((eval|evaluation|val|valid|validation|test|central|centralized|global|server)[ _/.-]?)?"
_LOSS = re.compile(_SPLIT + "loss", re.IGNORECASE)
_ACCURACY = re.compile(_SPLIT + r"(top[_-]?1[ _/.-]?)?acc(uracy)?(@?1)?", re.IGNORECASE)


def metrics_of(reply: Message) -> Any:
    return next(iter(reply.content.metric_records.values()), {})


class Metrics:
    """A value that Ballast cannot use is left out, so that it never ends the run."""

    def __init__(self, samples_key: str, loss_key: str, accuracy_key: str) -> None:
        self._samples_key = samples_key
        self._loss_key = loss_key
        self._accuracy_key = accuracy_key
        self._in_percent: set[str] = set()

    def result(self, reply: Message) -> Result:
        if reply.has_error():
            return Result(failure=f"Flower error {reply.error.code}: {reply.error.reason}")
        metrics = metrics_of(reply)
        samples = _within(metrics, self._samples_key, 0, _LARGEST_COUNT)
        iterations = _within(metrics, "iterations", 1, _LARGEST_COUNT)
        loss = metrics.get(self._loss_key)
        return Result(
            # A loss that has diverged is kept, as it makes the result a failure.
            loss=loss if isinstance(loss, int | float) else None,
            loss_rms=_within(metrics, "loss-rms", 0, _LARGEST_FIGURE),
            accuracy=self._accuracy(metrics, self._accuracy_key),
            samples=None if samples is None else math.ceil(samples),
            seconds=_within(metrics, "seconds", 0, _LONGEST_SECONDS),
            iterations=None if iterations is None else round(iterations),
        )

    def evaluation(self, metrics: Mapping[str, Any]) -> tuple[float | None, float | None]:
        """The loss and the accuracy."""
        loss = _within(metrics, _named(metrics, _LOSS, "loss"), -_LARGEST_FIGURE, _LARGEST_FIGURE)
        return loss, self._accuracy(metrics, _named(metrics, _ACCURACY, "accuracy", "acc"))

    def _accuracy(self, metrics: Mapping[str, Any], name: str) -> float | None:
        """A metric that has once been above 1 is in percent, also when it falls below."""
        value = _within(metrics, name, 0, 100)
        if value is not None and value > 1:
            self._in_percent.add(name)
        return value / 100 if value is not None and name in self._in_percent else value


def _named(metrics: Mapping[str, Any], usual: re.Pattern[str], *endings: str) -> str:
    """A usual name, or else the only one with such an ending that is not a top-k figure. Empty when there is none."""
    if name := next(filter(usual.fullmatch, metrics), None):
        return name
    others = [name for name in metrics if name.lower().endswith(endings) and "top" not in name.lower()]
    return others[0] if len(others) == 1 else ""


def _within(metrics: Mapping[str, Any], name: str, least: float, most: float) -> float | None:
    value = metrics.get(name)
    return value if isinstance(value, int | float) and least <= value <= most else None
