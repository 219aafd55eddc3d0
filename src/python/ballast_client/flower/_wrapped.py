"""Calls any Flower strategy for nodes that Ballast has chosen, and with replies that Ballast has counted."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import Strategy

from ballast_client.client import log
from ballast_client.federation import Update, update_weights
from ballast_client.flower._metrics import metrics_of
from ballast_client.flower._nodes import Trained


class ChosenNodes:
    """A grid on which only these nodes seem to be connected."""

    def __init__(self, grid: Grid, nodes: Sequence[int]) -> None:
        self._grid = grid
        self._nodes = nodes

    def get_node_ids(self) -> list[int]:
        return list(self._nodes)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._grid, name)


class WrappedStrategy:
    """Flower's own wrappers, as for differential privacy, hold the next strategy in `strategy`."""

    def __init__(self, strategy: Strategy) -> None:
        self._outer = self._inner = strategy
        self.samples_key = "num-examples"
        # The number of clients that the noise of differential privacy is sized for, or 0.
        self.private_clients = 0
        while True:
            self.samples_key = getattr(self._inner, "weighted_by_key", self.samples_key)
            self.private_clients = getattr(self._inner, "num_sampled_clients", self.private_clients)
            if not hasattr(self._inner, "strategy"):
                break
            self._inner = self._inner.strategy
        self._shared: tuple[ArrayRecord, RecordDict] | None = None

    def train_contents(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid, nodes: Sequence[int]
    ) -> dict[int, RecordDict]:
        """What to send to each node.

        If a round's first nodes all got the same, so do replacements: a privacy accountant allows one call a round.
        """
        if self._shared is not None and self._shared[0] is arrays:
            return dict.fromkeys(nodes, self._shared[1])
        with self._taking_all(len(nodes)):
            messages = list(self._outer.configure_train(server_round, arrays, config, ChosenNodes(grid, nodes)))
        if len(messages) > 1 and all(message.content is messages[0].content for message in messages):
            self._shared = (arrays, messages[0].content)
        return {message.metadata.dst_node_id: message.content for message in messages}

    def begin_round(self) -> None:
        self._shared = None

    def show_model(self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid) -> None:
        """Server optimisers take the model that they last sent as the present one, so this sends it to nobody."""
        with self._taking_all(0):
            self._outer.configure_train(server_round, arrays, config, ChosenNodes(grid, []))

    def aggregate_train(
        self, server_round: int, present: ArrayRecord, counted: Sequence[tuple[Update, Trained]]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        """The strategy sees each node's change as if made to the present model, in the round's mean iterations."""
        if len(counted) < self.private_clients:
            log.warning(
                "Round %d has %d replies, and the noise is sized for %d, so the model stays",
                server_round,
                len(counted),
                self.private_clients,
            )
            return None, None
        total = sum(update.samples for update, _ in counted)
        # Scaling a change up would undo its clipping.
        weights = update_weights(
            (update.samples, update.staleness, 1 if self.private_clients else update.iterations)
            for update, _ in counted
        )
        for (update, (reply, start)), weight in zip(counted, weights, strict=True):
            self._fill_in_samples(reply, update.samples)
            scale = weight * total / update.samples
            if update.staleness or not np.isclose(scale, 1):
                for key, trained in list(reply.content.array_records.items()):
                    reply.content[key] = _rebased(trained, start, present, scale)
        aggregate: tuple[ArrayRecord | None, MetricRecord | None]
        aggregate = self._outer.aggregate_train(server_round, [reply for _, (reply, _) in counted])
        return aggregate

    def evaluate_messages(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid, free: Sequence[int]
    ) -> list[Message]:
        with self._taking_all(len(free)):
            return list(self._outer.configure_evaluate(server_round, arrays, config, ChosenNodes(grid, free)))

    def aggregate_evaluate(self, server_round: int, replies: list[Message]) -> MetricRecord | None:
        """Leaves out nodes with no samples. One that states none weighs as the mean of the others."""
        answers = [reply for reply in replies if not reply.has_error()]
        known = [count for reply in answers if (count := metrics_of(reply).get(self.samples_key))]
        for reply in answers:
            self._fill_in_samples(reply, sum(known) / len(known) if known else 1)
        useful = [reply for reply in replies if reply.has_error() or metrics_of(reply)[self.samples_key] > 0]
        return self._outer.aggregate_evaluate(server_round, useful) if useful else None

    def _fill_in_samples(self, reply: Message, samples: float) -> None:
        if not reply.content.metric_records:
            reply.content["metrics"] = MetricRecord()
        metrics_of(reply).setdefault(self.samples_key, samples)

    @contextlib.contextmanager
    def _taking_all(self, available: int) -> Iterator[None]:
        """The job's settings size its rounds, so the strategy must neither sample from the chosen nor wait for more."""
        sizes = {
            "fraction_train": 1.0,
            "min_train_nodes": 0,
            "min_available_nodes": 0,
            "min_evaluate_nodes": min(available, getattr(self._inner, "min_evaluate_nodes", 0)),
        }
        own = {name: getattr(self._inner, name) for name in sizes if hasattr(self._inner, name)}
        vars(self._inner).update({name: sizes[name] for name in own})
        try:
            yield
        finally:
            vars(self._inner).update(own)


def _rebased(trained: ArrayRecord, start: ArrayRecord, present: ArrayRecord, scale: float) -> ArrayRecord:
    return ArrayRecord(
        {
            name: Array(np.asarray(present[name].numpy() + scale * (array.numpy() - start[name].numpy())))
            for name, array in trained.items()
        }
    )
