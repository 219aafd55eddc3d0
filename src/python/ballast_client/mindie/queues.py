"""The `multiprocessing` manager at which each worker expects its two queues."""

import logging
import queue
import threading
from collections.abc import Callable, Sequence
from multiprocessing.managers import Server
from typing import Any

from ballast_client.mindie import pickles
from ballast_client.mindie.pickles import Task, TaskType

log = logging.getLogger("ballast_client")

# The manager serves each connection on a thread of its own.
_caller = threading.local()


class UploadQueue:
    """Hands each report on at once, so nothing piles up here."""

    def __init__(self, take: Callable[[object], None]) -> None:
        self._take = take

    def put(self, item: object, block: bool = True, timeout: float | None = None) -> None:
        self._take(item)

    def put_nowait(self, item: object) -> None:
        self._take(item)


class InstructionQueue(queue.Queue[object]):
    """The worker's own PROFILE tasks, looped back, and Ballast's layouts, which go first."""

    def _put(self, item: object) -> None:
        layer = _layer_changed_by(item)
        if layer is None:
            self.queue.append(item)
            return
        # A layout that the worker never fetched is out of date now.
        for stale in [waiting for waiting in self.queue if _layer_changed_by(waiting) == layer]:
            self.queue.remove(stale)
        self.queue.insert(sum(_layer_changed_by(waiting) is not None for waiting in self.queue), item)

    def get(self, block: bool = True, timeout: float | None = None) -> object:
        item = super().get(block, timeout)
        # A caller that waits for a reply sends nothing, so a readable socket is a closed one.
        if _caller.connection.poll():
            if _layer_changed_by(item) is not None:
                self.put(item)
            raise ConnectionResetError("the worker has gone")
        return item


def _layer_changed_by(item: object) -> int | None:
    return item.moe_layer_idx if isinstance(item, Task) and item.task_type is TaskType.UPDATE_LAYOUT else None


class _Connection:
    """Reads with the restricted unpickler."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def recv(self) -> Any:
        return pickles.loads(self._connection.recv_bytes())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)


class _Manager(Server):
    def handle_request(self, connection: Any) -> None:
        _caller.connection = wrapped = _Connection(connection)
        super().handle_request(wrapped)  # type: ignore[arg-type]


def serve(
    address: tuple[str, int], key: bytes, uploads: Sequence[UploadQueue], instructions: Sequence[InstructionQueue]
) -> tuple[str, int]:
    """Serves in the background, and returns the address that it is bound to."""

    def by_rank(queues: Sequence[object]) -> Callable[[int], object]:
        def find(rank: int) -> object:
            if rank not in range(len(queues)):
                log.warning("rank %r asked for a queue, but --world_size is %d", rank, len(queues))
                raise ValueError(f"there is no rank {rank!r}; --world_size is {len(queues)}")
            return queues[rank]

        return find

    puts = ("put", "put_nowait")
    registry: dict[str, Any] = {
        "get_upload_queues": (by_rank(uploads), puts, None, None),
        "get_instruction_queues": (by_rank(instructions), (*puts, "get", "get_nowait", "empty", "qsize"), None, None),
    }
    manager: Any = _Manager(registry, address, key, "pickle")
    threading.Thread(target=manager.serve_forever, name="manager", daemon=True).start()
    host, port = manager.address[:2]
    return host, port
