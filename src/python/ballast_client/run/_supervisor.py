"""One member of ballast-run and its program, from registering to leaving."""

import argparse
import contextlib
import enum
import functools
import json
import logging
import os
import re
import signal
import time

from ballast_client import binding
from ballast_client.client import BallastError, Client, Refused
from ballast_client.roster import Assignment, Dismissed, Member, _identity
from ballast_client.roster._check import check_node
from ballast_client.roster._drain import Drain
from ballast_client.roster._monitor import HUNG_STATUS, Monitor
from ballast_client.roster._output import innermost_frames, last_lines, recorded_error
from ballast_client.run._environment import environments, error_file, is_collective
from ballast_client.run._program import Exit, Interrupted, Program

log = logging.getLogger("ballast_client")

_DRAINED_STATUS = 128 + signal.SIGTERM
_OTHER_ROLES = ("PADDLE_ALL_HETER_TRAINER_IP_PORT_LIST", "PADDLE_COORDINATOR_ENDPOINTS")
_PADDLE_VARIABLE = re.compile(r"PADDLE_.*|TRAINING_ROLE|POD_IP|STAGE_ID|STAGE_NUM|HETER_DEVICE_TYPE")


class _Stop(enum.Enum):
    """Why a program that still runs is stopped."""

    DISMISSED = enum.auto()
    OUTDATED = enum.auto()
    DRAINED = enum.auto()
    HUNG = enum.auto()
    WORKERS_DONE = enum.auto()


class Supervisor:
    def __init__(self, client: Client, args: argparse.Namespace, cleanup: contextlib.ExitStack) -> None:
        self._client, self._args = client, args
        self._program = Program(args.command, args.grace, lambda: self._monitor.asks())
        self._port = cleanup.enter_context(_identity.reserve_port())
        self._all_cpus = os.sched_getaffinity(0) if args.bind and hasattr(os, "sched_getaffinity") else None
        self._member = self._describe_member()
        on_hang = args.on_hang or (None if args.restart else "report")
        self._monitor = cleanup.enter_context(contextlib.closing(Monitor(self._member, on_hang, hook=not args.no_hook)))
        self._generation = 0
        self._reported = 0
        self._stop: _Stop | None = None
        self._workers_done_at: float | None = None
        cleanup.callback(self._member.leave)

    def run(self) -> int:
        """Returns the exit status."""
        try:
            return self._run()
        except Interrupted as interruption:
            self._member.leave(stopped=True)
            return 128 + interruption.number

    def _run(self) -> int:
        if not self._join():
            return 0
        after = 0
        while True:
            assignment = self._await_role(after)
            if assignment is None:
                return 0
            alone = assignment.size == 1 or not is_collective(assignment)
            drain = Drain(self._member, self._monitor, assignment.generation, alone)
            ending = self._run_program(assignment, drain)
            after = self._generation
            if number := self._preempting_signal(ending):
                # A scheduler would take 0 for work that is done.
                status = (ending and ending.status) or 128 + number
                self._member.leave(exit_status=status, stopped=True)
                return status
            if (self._monitor.stopping or self._stop is _Stop.DRAINED) and not self._member.dismissal:
                if not (self._args.restart or self._member.closed):
                    log.info("the program stopped for a drain, and needs --restart to go on")
                    self._member.leave(exit_status=_DRAINED_STATUS, stopped=True)
                    return _DRAINED_STATUS
                self._member.program_ended.set()
                drain.finish()
                continue
            if self._member.dismissal:
                if self._member.closed:
                    log.info("%s", self._member.dismissal)
                    return 0
                if ending is None:
                    raise self._member.dismissal
                return ending.status or (_DRAINED_STATUS if self._monitor.stopping else 0)
            if self._stop is _Stop.WORKERS_DONE or (ending and ending.status == 0):
                self._member.leave(finished=True, exit_status=ending.status if ending else None)
                return 0
            if ending or self._stop is _Stop.HUNG:
                status = ending.status if ending else HUNG_STATUS
                if not self._report_failure(assignment, status, ending):
                    return status
            elif self._may_run_on(assignment):
                log.info("the program cannot run on in the next generation, and will start again")
            self._member.program_ended.set()
            # Its place in the latest generation stands, unless that one has ended.
            after -= 1 if self._args.restart and self._scope(assignment) != "all" else 0

    def _preempting_signal(self, ending: Exit | None) -> int:
        """The signal that the program has stopped for, or 0."""
        program, status = self._program, ending.status if ending else None
        warning = program.recent_warning
        return program.ending_signal or (warning if status in (0, 128 + warning) else 0)

    def _describe_member(self) -> Member:
        args = self._args
        if args.from_env:
            env = {name: value for name, value in os.environ.items() if _PADDLE_VARIABLE.fullmatch(name)}
            role = endpoint = None
            kind = env.get("TRAINING_ROLE", "trainer").strip().lower()
            number = env.get("PADDLE_TRAINER_ID" if kind in ("trainer", "coordinator") else "PADDLE_PORT")
        else:
            env, kind = None, args.role or "worker"
            role = kind.upper().replace("-", "_")
            given = re.fullmatch(r"(?:[^:]*|\[.*\]):(\d+)", args.endpoint or "")
            host = args.endpoint or _identity.own_address(self._client.url)
            endpoint = args.endpoint if given else _identity.endpoint(host, self._port.getsockname()[1])
            number = given[1] if given and args.index is None else args.index
        roster = args.workers and {
            "minWorkers": args.workers[0],
            "maxWorkers": args.workers[1],
            "servers": args.servers,
            "multipleOf": args.multiple_of,
            "lease": args.lease,
            "lastCall": args.last_call,
            "hangTimeout": args.hang_timeout,
            "drainTimeout": args.drain_timeout,
            "maxRestartsWithoutProgress": args.max_restarts_without_progress,
        }
        launcher = {"drains": True, "runId": args.run_id, "command": _identity.command_digest(args.command)}
        if args.check and args.restart and args.restart_scope != "self":
            launcher["checks"] = "AFTER_FAILURES"
        return Member(
            self._client,
            args.job,
            args.name or _identity.member_name(args.job, kind, number),
            role=role,
            endpoint=endpoint,
            index=args.index,
            env=env,
            rack=args.rack,
            device=args.device,
            roster=roster,
            watch=True,
            processes=args.nproc_per_node if role == "WORKER" else None,
            launcher=launcher,
            check=functools.partial(check_node, args.check, args.check_timeout) if args.check else None,
        )

    def _join(self) -> bool:
        """False if the run was closed for good, or has succeeded without this member.

        Pods often start before whatever declares their roster.
        """
        deadline, told = time.monotonic() + self._args.timeout, False
        while True:
            try:
                self._member.join()
                return True
            except Refused as refusal:
                if refusal.problem.get("closed") or refusal.problem.get("outcome") == "SUCCEEDED":
                    log.info("%s", refusal.problem["detail"])
                    return False
                if refusal.status != 404 or time.monotonic() >= deadline:
                    raise
                if not told:
                    log.info("waiting: %s, or pass --workers", refusal.problem.get("detail"))
                told = True
                time.sleep(1)

    def _await_role(self, after: int) -> Assignment | None:
        """None if the run ends without this member."""
        try:
            return self._member.wait(after, timeout=self._args.timeout, show=log.info)
        except Dismissed as dismissal:
            if not dismissal.finished:
                raise
            log.info("%s", dismissal)
            return None

    def _scope(self, assignment: Assignment) -> str:
        """Workers restart together unless told otherwise, as nothing shows whether they wait for each other."""
        scope: str = self._args.restart_scope or "workers"
        if is_collective(assignment):
            return "self" if scope == "self" else "all"
        has_other_roles = any(assignment.env.get(name) for name in _OTHER_ROLES)
        return "workers" if scope == "self" and has_other_roles else scope

    def _may_run_on(self, assignment: Assignment) -> bool:
        """Whether the program can outlast its generation."""
        scope = self._scope(assignment)
        return bool(self._args.restart and (scope == "self" or (scope == "workers" and assignment.role == "SERVER")))

    def _restart_variables(self, assignment: Assignment) -> dict[str, str]:
        """For a worker that starts beside servers that have run before. `_paddle_restart` acts on them."""
        again = self._generation == assignment.generation
        kept = again or assignment.generation > assignment.last_full_restart
        if not kept or is_collective(assignment) or assignment.role == "SERVER" or self._scope(assignment) == "all":
            return {}
        # Paddle's worker 0 pushes no weights under TEST_MODE, which saves the model where the hook does not run.
        return {"BALLAST_SERVERS_KEPT": "1", "TEST_MODE": "1"} | ({"BALLAST_RESTARTED_ALONE": "1"} if again else {})

    def _run_program(self, assignment: Assignment, drain: Drain) -> Exit | None:
        restart = self._restart_variables(assignment)
        self._generation, self._stop, self._workers_done_at = assignment.generation, None, None
        self._monitor.begin(self._args.nproc_per_node)
        inherited = {**os.environ, **self._monitor.env, **restart, "BALLAST_URL": self._client.url}
        # It tells the plug-ins of serving engines that BALLAST_JOB was not set for them.
        inherited["BALLAST_LAUNCHED_JOB"] = self._args.job
        envs = environments(inherited, assignment, self._args.nproc_per_node, self._monitor.folder)
        if self._all_cpus:
            # The last generation's binding must not narrow this one's.
            os.sched_setaffinity(0, self._all_cpus)
        binding.bind_before_start(self._client, self._args, envs[0])
        role = assignment.role.lower().replace("_", " ")
        log.info("%s is %s %d in generation %d", self._member.name, role, assignment.index, assignment.generation)
        self._port.close()

        def should_stop() -> bool:
            if self._program.ending_signal:
                self._follow_preemption(drain)
                return False
            self._stop = self._reason_to_stop(assignment, drain)
            return self._stop is not None

        ending = self._program.run(envs, should_stop)
        self._monitor.end()
        return ending

    def _follow_preemption(self, drain: Drain) -> None:
        """The program may take as long as it likes over a signal: whoever sent that decides when time is up."""
        self._monitor.poll()
        drain.preempt()
        if drain.poll() or self._member.outdated(self._generation):
            self._program.pass_on_signal()

    def _reason_to_stop(self, started: Assignment, drain: Drain) -> _Stop | None:
        if self._member.dismissal:
            return _Stop.DISMISSED
        if self._monitor.poll():
            return _Stop.HUNG
        if drain.poll():
            if self._args.restart or self._member.closed:
                return _Stop.DRAINED
            with contextlib.suppress(BallastError):
                drain.finish()
        if self._member.notice == "WORKERS_DONE":
            # A server may have a model to save, and end by itself.
            self._workers_done_at = self._workers_done_at or time.monotonic()
            if time.monotonic() - self._workers_done_at >= self._args.grace:
                log.info("the workers are done, so the program is stopped")
                return _Stop.WORKERS_DONE
        else:
            self._workers_done_at = None
        if not self._member.outdated(self._generation):
            return None
        if self._may_run_on(started):
            return None if self._can_run_on(started) else _Stop.OUTDATED
        if not self._monitor.has_lingered():
            return None
        if self._reported < self._generation:
            self._reported = self._generation
            outcome = "the program will start again" if self._args.restart else "without --restart, the program runs on"
            log.warning("generation %d has ended (%s); %s", self._generation, self._member.summary, outcome)
        return _Stop.OUTDATED if self._args.restart else None

    def _can_run_on(self, started: Assignment) -> bool:
        """A server holds the model, so it outlasts any change of workers. A worker's share of the data must stay."""
        latest = self._member.reassignment(self._generation)
        if latest is None:
            return self._member.state != "SPARE"
        self._generation = latest.generation
        same_share = started.role == "SERVER" or len(latest.worker_endpoints) == len(started.worker_endpoints)
        return latest.last_full_restart <= started.generation and latest.index == started.index and same_share

    def _report_failure(self, assignment: Assignment, status: int, ending: Exit | None) -> bool:
        """True if the program is to start again. No `ending` means that it hung."""
        lines = self._error_text(ending) if ending else innermost_frames(self._monitor.stacks)
        fatal = status in self._args.fatal_exit_codes
        if fatal or not self._args.restart:
            with contextlib.suppress(BallastError):
                self._member.fail(
                    self._generation, status, lines, hung=not ending, then="FAIL_RUN" if fatal else "LEAVE"
                )
            self._member.leave(exit_status=status)
            return False
        scope = "all" if assignment.role == "SERVER" else self._scope(assignment)
        self._member.fail(
            self._generation,
            status,
            lines,
            hung=not ending,
            then="RESTART_ALL" if scope == "all" else "RESTART_SELF" if scope == "self" else "RESTART_WORKERS",
            max_failures=max(0, self._args.max_failures),
        )
        what = f"exited with {status}" if ending else "hung"
        if self._member.dismissal:
            log.error("the program %s, and will not start again: %s", what, self._member.dismissal)
            return False
        log.info("the program %s, and will start again", what)
        if scope != "all" and self._args.check:
            self._member.check_node()
        return True

    def _error_text(self, ending: Exit) -> str:
        with contextlib.suppress(OSError, ValueError):
            if recorded := recorded_error(json.loads(error_file(self._monitor.folder, ending.process).read_text())):
                return recorded
        return last_lines(ending.error_output)
