"""The messages that a Flower strategy has sent, and so which of its nodes are busy."""

from dataclasses import dataclass
from typing import NamedTuple

from flwr.app import ArrayRecord, Message
from flwr.serverapp import Grid


@dataclass(frozen=True)
class Task:
    """What a node was asked to do: to train `arrays` for Ballast's `round`, or else to evaluate."""

    node: int
    round: int | None = None
    arrays: ArrayRecord | None = None


class Trained(NamedTuple):
    """A node's reply, with the model that it started from."""

    reply: Message
    start: ArrayRecord


class Nodes:
    """A node works on one message at a time, so one that has not replied gets no other."""

    def __init__(self) -> None:
        self._pending: dict[str, Task] = {}

    def busy(self) -> set[int]:
        return {task.node for task in self._pending.values()}

    def free(self, grid: Grid) -> list[int]:
        return sorted(set(grid.get_node_ids()) - self.busy())

    def push(self, grid: Grid, message: Message, task: Task) -> bool:
        """False when Flower did not take the message."""
        if message_id := next(iter(grid.push_messages([message])), None):
            self._pending[message_id] = task
        return bool(message_id)

    def pull(self, grid: Grid) -> list[tuple[Task, Message]]:
        """Each reply comes with its task, as an error may come from the SuperLink on the node's behalf."""
        replies = grid.pull_messages(list(self._pending)) if self._pending else []
        return [(self._pending.pop(reply.metadata.reply_to_message_id), reply) for reply in replies]
