"""Torchrun's rendezvous as a Ballast roster, in which each node is one worker."""

import atexit
import contextlib
import functools
import logging
import os
import re
import sys
import time
from datetime import timedelta
from typing import Any, NoReturn

from torch.distributed import PrefixStore, TCPStore
from torch.distributed.elastic import rendezvous

from ballast_client.client import BallastError, Client, Refused, Unreachable, job_path
from ballast_client.collectives import CollectiveTimeout, GenerationEnded
from ballast_client.roster import Assignment, Dismissed, Member, WaitTimeout, _identity
from ballast_client.roster._check import CHECK_SECONDS, check_node
from ballast_client.roster._drain import Drain
from ballast_client.roster._monitor import HUNG_STATUS, Monitor, exit_statuses
from ballast_client.roster._output import innermost_frames
from ballast_client.torchrun._agent import Agent

log = logging.getLogger("ballast_client")

# torchrun adds "timeout" by itself.
_OPTIONS = (
    "name",
    "rack",
    "rank",
    "join_timeout",
    "last_call_timeout",
    "lease",
    "hang_timeout",
    "multiple_of",
    "on_hang",
    "max_hangs",
    "drain_timeout",
    "max_restarts_without_progress",
    "fatal_exit_codes",
    "check",
    "check_timeout",
    "timeout",
)
_OWN_OPTION = re.compile(r"\b(name|rack|rank|addr)=")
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
        on_hang = parameters.get("on_hang")
        if on_hang not in ("stop", "report", None):
            raise ValueError(f"--rdzv-conf: on_hang is '{on_hang}'; give stop or report")
        fatal, check = parameters.get("fatal_exit_codes"), parameters.get("check")
        self._fatal = exit_statuses(str(fatal)) if fatal else []
        check_timeout = float(parameters.get("check_timeout", CHECK_SECONDS))
        self._max_hangs = parameters.get_as_int("max_hangs", 3)
        self._generation = 0
        self._hung = self._was_spare = self._drained = False
        self._drain: Drain | None = None
        self._agent = Agent(self._on_workers_end)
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
                "hangTimeout": parameters.get("hang_timeout"),
                "multipleOf": parameters.get_as_int("multiple_of"),
                "drainTimeout": parameters.get("drain_timeout"),
                "maxRestartsWithoutProgress": parameters.get_as_int("max_restarts_without_progress"),
            },
            watch=True,
            launcher={
                "drains": True,
                "checks": "AFTER_FAILURES" if check else None,
                "runId": os.environ.get("BALLAST_RUN_ID") or None,
                # The node's own name and address are among torchrun's options.
                "command": _identity.command_digest([word for word in sys.argv[1:] if not _OWN_OPTION.search(word)]),
            },
            check=functools.partial(check_node, check, check_timeout) if check else None,
        )
        self._monitor = Monitor(self._member, on_hang)
        # The workers inherit the agent's environment.
        os.environ.update(self._monitor.env)
        atexit.register(self._monitor.close)
        # An agent that a signal ends does not call shutdown.
        atexit.register(self._member.leave, stopped=True)

    def get_backend(self) -> str:
        return "ballast"

    def get_run_id(self) -> str:
        return self._job

    def next_rendezvous(self) -> Any:
        self._agent.attach()
        self._agent.obey_signal()
        try:
            return self._meet()
        except Dismissed as dismissal:
            if dismissal.finished and (self._generation == 0 or self._was_spare or self._member.closed):
                self._exit_quietly(dismissal)
            raise rendezvous.RendezvousClosedError(str(dismissal)) from None
        except (WaitTimeout, CollectiveTimeout) as error:
            raise rendezvous.RendezvousTimeoutError(str(error)) from None
        except Unreachable as error:
            raise rendezvous.RendezvousConnectionError(str(error)) from None
        except BallastError as error:
            problem = error.problem if isinstance(error, Refused) else {}
            if problem.get("closed") or problem.get("outcome") == "SUCCEEDED":
                self._exit_quietly(error)
            raise rendezvous.RendezvousStateError(str(error)) from None

    def _exit_quietly(self, reason: BallastError) -> NoReturn:
        """Torch has an error for this, RendezvousGracefulExitError, but its launcher crashes after catching that."""
        log.warning("%s", reason)
        raise SystemExit(0)

    def _meet(self) -> Any:
        if self._generation:
            self._report_restart()
        else:
            self._member.join()
        deadline = time.monotonic() + self._timeout
        while True:
            left = max(0, deadline - time.monotonic())
            assignment = self._member.wait(self._generation, timeout=left, show=self._show_wait)
            self._generation = assignment.generation
            try:
                return self._connect(assignment)
            except GenerationEnded as ended:
                log.warning("%s", ended)

    def _show_wait(self, line: str) -> None:
        self._was_spare = self._member.state == "SPARE"
        log.warning("%s", line)

    def _report_restart(self) -> None:
        self._monitor.end()
        if self._drain and self._drained:
            self._drain.finish()
        elif self._hung:
            stacks = innermost_frames(self._monitor.stacks)
            self._member.fail(self._generation, HUNG_STATUS, stacks, hung=True, max_failures=self._max_hangs)
        elif self._agent.failures:
            status, lines = self._agent.first_failure()
            self._member.fail(
                self._generation, status, lines, then="FAIL_RUN" if status in self._fatal else "RESTART_ALL"
            )
            self._agent.failures = {}
        elif not self._member.outdated(self._generation):
            self._member.fail(self._generation, None)
        self._member.program_ended.set()
        self._hung = self._drained = False

    def _connect(self, assignment: Assignment) -> Any:
        """A dead node may still hold its lease. The gather waits that out, where torch's store would hang."""
        with _identity.reserve_port() as spare:
            collectives = self._member.collectives(assignment.generation)
            master_port = collectives.all_gather("torchrun", spare.getsockname()[1], timeout=self._timeout)[0]
        host, _, port = assignment.worker_endpoints[0].rpartition(":")
        host = host.strip("[]")
        store = PrefixStore(f"generation-{assignment.generation}", TCPStore(host, int(port), timeout=_STORE_TIMEOUT))
        self._monitor.begin(self._agent.processes)
        self._drain = Drain(self._member, self._monitor, assignment.generation, alone=assignment.size == 1)
        self._was_spare = False
        return rendezvous.RendezvousInfo(
            store, assignment.index, assignment.size, rendezvous.RendezvousStoreInfo(host, master_port)
        )

    def num_nodes_waiting(self) -> int:
        """Above 0 the agent restarts its workers, which a lost node or a hang calls for as much as a new node."""
        self._hung = self._monitor.poll()
        outdated = self._member.outdated(self._generation)
        if self._drain:
            if self._agent.signal:
                self._drain.preempt()
            self._drained = self._drain.poll() or self._agent.drained
        if self._agent.signal and (self._drained or self._hung or outdated):
            self._agent.obey_signal()
        return int(self._hung or self._drained or (outdated and self._monitor.has_lingered()))

    def _on_workers_end(self) -> bool:
        self._monitor.end()
        return self._monitor.stopping

    def is_closed(self) -> bool:
        return self._member.dismissal is not None

    def set_closed(self) -> None:
        self._member.client.call(
            "POST", job_path(self._job, "roster", "close"), {"generation": self._member.status()["generation"]}
        )

    def shutdown(self) -> bool:
        """Torchrun calls this from a `finally`, so an exception in flight is all that tells failure from success."""
        error = sys.exc_info()[1]
        self._monitor.end()
        if isinstance(error, Exception) and self._generation and not self._member.dismissal:
            status, lines = self._agent.first_failure() if self._agent.failures else (1, repr(error))
            fatal = self._agent.failures and status in self._fatal
            with contextlib.suppress(BallastError):
                self._member.fail(self._generation, status, lines, then="FAIL_RUN" if fatal else "LEAVE")
        self._member.leave(finished=error is None, exit_status=0 if error is None else None)
        return True
