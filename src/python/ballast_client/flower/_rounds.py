"""Runs a job's rounds on a Flower grid: Ballast chooses the nodes, and replaces those that fail."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from flwr.app import ArrayRecord, ConfigRecord, Message, MessageType, MetricRecord, RecordDict
from flwr.serverapp import Grid

from ballast_client.client import Refused, log
from ballast_client.federation import ClientInfo, Federation, Result, to_seconds
from ballast_client.flower._metrics import Metrics
from ballast_client.flower._nodes import Nodes, Task, Trained
from ballast_client.flower._wrapped import WrappedStrategy

_PULL_SECONDS = 0.2


class Rounds:
    """One call of `start`. `server_round` is Flower's count within that call, and `round` is the job's."""

    def __init__(
        self,
        federation: Federation,
        strategy: WrappedStrategy,
        metrics: Metrics,
        describe: Callable[[int], ClientInfo] | None,
        nodes: Nodes,
        grid: Grid,
        timeout: float,
    ) -> None:
        self._federation = federation
        self._strategy = strategy
        self._metrics = metrics
        self._describe = describe
        self._nodes = nodes
        self._grid = grid
        self._timeout = timeout
        job = federation.show()
        self._settings = (job if job["endReason"] is None else federation.resume())["settings"]
        self._asynchronous = self._settings.get("concurrency") is not None
        self._progress: Any = None
        # The round whose updates are averaged next, or 0.
        self._round = 0
        # By the round in which they count, and then by node and the round of its assignment.
        self._counted: dict[int, dict[tuple[str, int], Trained]] = defaultdict(dict)
        # The model that each round's work starts from.
        self._starts: dict[int, ArrayRecord] = {}
        self._evaluating: set[int] = set()
        self._evaluations: list[Message] = []

    def are_over(self) -> bool:
        # An asynchronous job may have completed its last round while the one before was evaluated.
        return self._federation.show()["endReason"] is not None and not self._counted.get(self._round + 1)

    def train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        """Runs a round, and aggregates the replies that counted if it reached its quorum."""
        self._strategy.begin_round()
        if self._asynchronous and self._round:
            # Each asynchronous round opens as the last closes.
            self._round += 1
            self._progress = self._federation.report(self._round, {})
        elif not self._open():
            return None, None
        self._starts[self._round] = arrays
        self._await_close(lambda: self._give_work(server_round, config))
        state = self._federation.close_round(self._round)["state"]
        replies = self._counted.pop(self._round, {})
        if state != "COMPLETED" or not replies:
            log.warning("Round %d of job %s did not complete, so the model stays", self._round, self._federation.job)
            return None, None
        if self._asynchronous:
            self._strategy.show_model(server_round, arrays, config, self._grid)
        updates = [each for each in self._federation.updates(self._round) if (each.client, each.round) in replies]
        counted = [(update, replies[update.client, update.round]) for update in updates]
        return self._strategy.aggregate_train(server_round, arrays, counted)

    def start_next(self, server_round: int, arrays: ArrayRecord, config: ConfigRecord) -> None:
        """In an asynchronous job the nodes go on with the new model while it is evaluated."""
        if self._asynchronous:
            self._starts[self._round + 1] = arrays
            self._give_work(server_round, config)

    def evaluate_on_nodes(self, server_round: int, arrays: ArrayRecord, config: ConfigRecord) -> MetricRecord | None:
        """Waits no longer than a round may last. A node that takes longer stays busy, and its reply is dropped."""
        self._evaluations, self._evaluating = [], set()
        free = self._nodes.free(self._grid)
        for message in self._strategy.evaluate_messages(server_round, arrays, config, self._grid, free):
            if self._nodes.push(self._grid, message, task := Task(message.metadata.dst_node_id)):
                self._evaluating.add(task.node)
        give_up_at = time.monotonic() + min(self._timeout, to_seconds(self._settings["roundDeadline"]))
        while len(self._evaluations) < len(self._evaluating) and time.monotonic() < give_up_at:
            if not self._pull():
                time.sleep(_PULL_SECONDS)
        return self._strategy.aggregate_evaluate(server_round, self._evaluations)

    def post_evaluation(self, figures: MetricRecord) -> None:
        loss, accuracy = self._metrics.evaluation(figures)
        self._federation.evaluate(self._round, loss=loss, accuracy=accuracy)

    def _open(self) -> bool:
        """False when the job has ended."""
        while not self._offer(self._await_nodes()):
            time.sleep(_PULL_SECONDS)
        self._round = self._progress["round"]["number"] if self._progress["round"] else 0
        self._starts = {}
        return self._round > 0

    def _await_nodes(self) -> list[int]:
        """Waits for `minClients` at first and for a quorum later, but for no longer than a round may last."""
        job = self._federation.show()
        needed = job["settings"]["quorum" if job["round"] else "minClients"]
        give_up_at = time.monotonic() + to_seconds(job["settings"]["roundDeadline"])
        last_count = None
        while True:
            self._pull()
            nodes = self._nodes.free(self._grid)
            if len(nodes) >= needed or time.monotonic() >= give_up_at:
                return nodes
            if len(nodes) != last_count:
                log.warning("Job %s waits for %d free nodes, and has %d", self._federation.job, needed, len(nodes))
                last_count = len(nodes)
            time.sleep(_PULL_SECONDS)

    def _await_close(self, give_work: Callable[[], None]) -> None:
        """Time during which the job is paused does not count towards the timeout."""
        give_up_at = time.monotonic() + self._timeout
        while self._is_open() and time.monotonic() < give_up_at:
            give_work()
            if not self._pull():
                time.sleep(_PULL_SECONDS)
                # For the deadline, and for an operator who ends the round.
                self._progress = self._federation.report(self._round, {})
            if self._progress["state"] == "PAUSED":
                give_up_at = time.monotonic() + self._timeout

    def _is_open(self) -> bool:
        latest = self._progress["round"]
        return latest is not None and (latest["number"], latest["state"]) == (self._round, "OPEN")

    def _offer(self, nodes: list[int]) -> bool:
        """False when the job is paused."""
        info = {str(node): self._describe(node) for node in nodes} if self._describe else None
        try:
            self._progress = self._federation.choose(map(str, nodes), info=info)
        except Refused as refusal:
            if "is paused" not in str(refusal):
                raise
            return False
        return True

    def _give_work(self, server_round: int, config: ConfigRecord) -> None:
        """Work for a round whose model has not been made yet waits for it."""
        if self._asynchronous and not self._offer(self._nodes.free(self._grid)):
            return
        busy = self._nodes.busy()
        training = self._progress["training"]
        for number in sorted({each["round"] for each in training}):
            waiting = {int(each["client"]): each for each in training if each["round"] == number}
            nodes = sorted(waiting.keys() - busy)
            arrays = self._starts.get(max(number, min(self._starts)))
            if nodes and arrays is not None:
                contents = self._strategy.train_contents(server_round, arrays, config, self._grid, nodes)
                for node in nodes:
                    self._send(Task(node, number, arrays), contents.get(node), waiting[node]["iterationNum"])
        oldest = min([self._round, *(each["round"] for each in training)])
        self._starts = {number: arrays for number, arrays in self._starts.items() if number >= oldest}

    def _send(self, task: Task, content: RecordDict | None, iterations: int) -> None:
        failure = "the strategy has no message for it"
        if content is not None:
            configs = {
                key: ConfigRecord({**record, "iterations": iterations})
                for key, record in content.config_records.items()
            }
            message = Message(RecordDict({**content, **configs}), dst_node_id=task.node, message_type=MessageType.TRAIN)
            if self._nodes.push(self._grid, message, task):
                return
            failure = "Flower did not take its message"
        self._progress = self._federation.report(task.round or self._round, {str(task.node): Result(failure=failure)})

    def _pull(self) -> bool:
        """Reports what has been trained, late work too, which teaches the selector. False when nothing came."""
        replies = self._nodes.pull(self._grid)
        self._evaluations += [reply for task, reply in replies if task.round is None and task.node in self._evaluating]
        for number in sorted({task.round for task, _ in replies if task.round is not None}):
            answers = {str(task.node): Trained(reply, task.arrays) for task, reply in replies if task.round == number}
            results = {name: self._result(reply) for name, (reply, _) in answers.items()}
            self._progress = self._federation.report(number, results)
            for receipt in self._progress["receipts"]:
                if receipt["counted"]:
                    self._counted[receipt["countedIn"]][receipt["client"], number] = answers[receipt["client"]]
        return bool(replies)

    def _result(self, reply: Message) -> Result:
        result = self._metrics.result(reply)
        if self._strategy.private_clients and result.to_json(0).get("failure") is None:
            # A choice of nodes that followed their data would void the guarantee of privacy.
            return Result(seconds=result.seconds, samples=0 if result.samples == 0 else None)
        return result
