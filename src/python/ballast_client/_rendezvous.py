"""Torchrun's rendezvous as a Ballast roster, in which each node is one worker."""

import atexit
import logging
import sys
import time
from datetime import timedelta
from typing import Any

from torch.distributed import PrefixStore, TCPStore
from torch.distributed.elastic import rendezvous

from ballast_client import _identity
from ballast_client.client import BallastError, Client, Unreachable, job_path
from ballast_client.collectives import CollectiveTimeout, GenerationEnded
from ballast_client.roster import Assignment, Dismissed, Member, WaitTimeout

log = logging.getLogger("ballast_client")

# torchrun adds "timeout" by itself.
_OPTIONS = ("name", "rack", "rank", "join_timeout", "last_call_timeout", "lease", "timeout")
_STORE_TIMEOUT = timedelta(minutes=5)


class BallastRendezvous(rendezvous.RendezvousHandler):  # type: ignore[misc]
    """Ballast holds the membership. Each node opens a store for the agents, and rank 0's is the one in use."""

    def __init__(self, parameters: Any) -> None:
        if parameters.run_id in (None, "", "none"):
            raise ValueError("give --rdzv-id the job's name, or all jobs without one would meet each other")
        if ignored := sorted(set(parameters.config) - set(_OPTIONS)):
            log.warning("--rdzv-conf: ignoring %s; Ballast takes %s", ", ".join(ignored), ", ".join(_OPTIONS[:-1]))
        self._job = str(parameters.run_id)
        self._timeout = float(parameters.get("join_timeout", 600))
        self._generation = 0
        client = Client(parameters.endpoint or None, patience=self._timeout)
        address = parameters.local_addr or _identity.own_address(client.url)
        self._own_store = TCPStore(address, 0, is_master=True, wait_for_workers=False, timeout=_STORE_TIMEOUT)
        self._member = Member(
            client,
            self._job,
            parameters.get("name") or _identity.member_name(self._job, "node"),
            endpoint=_identity.endpoint(address, self._own_store.port),
            index=parameters.get_as_int("rank"),
            rack=parameters.get("rack"),
            roster={
                "minWorkers": parameters.min_nodes,
                "maxWorkers": parameters.max_nodes,
                "lastCall": parameters.get("last_call_timeout"),
                "lease": parameters.get("lease"),
            },
            watch=True,
        )
        # An agent that a signal ends does not call shutdown.
        atexit.register(self._member.leave)

    def get_backend(self) -> str:
        return "ballast"

    def get_run_id(self) -> str:
        return self._job

    def next_rendezvous(self) -> Any:
        try:
            return self._meet()
        except Dismissed as dismissal:
            if dismissal.finished and self._generation == 0:
                raise rendezvous.RendezvousGracefulExitError(str(dismissal)) from None
            raise rendezvous.RendezvousClosedError(str(dismissal)) from None
        except (WaitTimeout, CollectiveTimeout) as error:
            raise rendezvous.RendezvousTimeoutError(str(error)) from None
        except Unreachable as error:
            raise rendezvous.RendezvousConnectionError(str(error)) from None
        except BallastError as error:
            raise rendezvous.RendezvousStateError(str(error)) from None

    def _meet(self) -> Any:
        if self._generation:
            self._member.regroup(self._generation, f"the workers of {self._member.name} restart")
        else:
            self._member.join()
        deadline = time.monotonic() + self._timeout
        while True:
            assignment = self._member.wait(self._generation, timeout=max(0, deadline - time.monotonic()))
            self._generation = assignment.generation
            try:
                return self._connect(assignment)
            except GenerationEnded as ended:
                log.warning("%s", ended)

    def _connect(self, assignment: Assignment) -> Any:
        """A dead node may still hold its lease. The gather waits that out, where torch's store would hang."""
        with _identity.reserve_port() as spare:
            collectives = self._member.collectives(assignment.generation)
            master_port = collectives.all_gather("torchrun", spare.getsockname()[1], timeout=self._timeout)[0]
        host, _, port = assignment.worker_endpoints[0].rpartition(":")
        host = host.strip("[]")
        store = PrefixStore(f"generation-{assignment.generation}", TCPStore(host, int(port), timeout=_STORE_TIMEOUT))
        return rendezvous.RendezvousInfo(
            store, assignment.index, assignment.size, rendezvous.RendezvousStoreInfo(host, master_port)
        )

    def num_nodes_waiting(self) -> int:
        """Above 0 the agent restarts its workers, which a lost node calls for as much as a new one."""
        return int(self._member.outdated(self._generation))

    def is_closed(self) -> bool:
        return self._member.dismissal is not None

    def set_closed(self) -> None:
        self._member.client.call(
            "POST", job_path(self._job, "roster", "close"), {"generation": self._member.status()["generation"]}
        )

    def shutdown(self) -> bool:
        """Torchrun calls this from a `finally`, so an exception in flight is all that tells failure from success."""
        self._member.leave(finished=sys.exc_info()[0] is None)
        return True
