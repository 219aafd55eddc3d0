"""ballast-run: registers, waits for a role, and runs a program with its environment."""

import argparse
import contextlib
import json
import logging
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ballast_client import _identity, binding
from ballast_client._program import Interrupted, Program
from ballast_client.client import BallastError, Client, Refused
from ballast_client.roster import Assignment, Dismissed, Member

log = logging.getLogger("ballast_client")

_PADDLE_VARIABLE = re.compile(r"PADDLE_.*|TRAINING_ROLE|POD_IP|STAGE_ID|STAGE_NUM|HETER_DEVICE_TYPE")
_ACCELERATOR_NODES = ("nvidiactl", "dxg", "kfd", "xpuctrl", "davinci_manager")
_WORKER_LIST = "PADDLE_TRAINER_ENDPOINTS"
# Linux starts no program that has a variable of 128 KiB.
_LONGEST_VARIABLE = 128 * 1024 - 64


def main(argv: Sequence[str] | None = None) -> NoReturn:
    logging.basicConfig(level=logging.INFO, format="ballast-run: %(message)s")
    args = _parse(argv)
    # Before registering, or all the others would start and wait for this one.
    if not shutil.which(args.command[0]):
        log.error("cannot run %s: no such program, or it is not executable", args.command[0])
        sys.exit(127)
    client = Client(args.url)
    try:
        if args.job is None:
            _bind_and_exec(client, args)
        with contextlib.ExitStack() as cleanup:
            sys.exit(_Supervisor(client, args, cleanup).run())
    except Interrupted as interruption:
        sys.exit(128 + interruption.number)
    except (BallastError, OSError) as error:
        log.error("%s", error)
        sys.exit(2 if isinstance(error, Refused) and error.status < 500 else 1)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ballast-run",
        usage="%(prog)s --job JOB [options] -- PROGRAM [ARGUMENTS]",
        description="Registers with Ballast, waits for a role, and runs the program with that role's environment.",
        epilog="BALLAST_TOKEN holds the job's token. The exit status is the program's.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--url", help="Ballast's address (default: BALLAST_URL, or else http://127.0.0.1:8080)")
    add("--job", help="the job's name; with --bind alone it may be left out")
    add("--role", type=_role, help="worker (default), server, heter-worker or coordinator")
    add("--name", help="the name that keeps its rank across restarts (default: HOST-ROLE-N)")
    add("--endpoint", metavar="HOST[:PORT]", help="where peers reach it (default: POD_IP or this host, a free port)")
    add("--index", type=int, help="the place that it must have among its role")
    add("--rack", help="hosts with one label get adjacent ranks")
    add("--device", choices=["cpu", "gpu", "xpu"], help="a heter worker's device")
    add("--from-env", action="store_true", help="take the role, endpoint and index from the PaddleCloud variables")
    add("--workers", type=_size, metavar="N[:MAX]", help="declare the roster, unless somebody has")
    add("--servers", type=int, metavar="N", help="with --workers: declare a parameter-server roster")
    add("--timeout", type=float, default=3600, metavar="SECONDS", help="how long to wait for a role (default: 3600)")
    add("--restart", action="store_true", help="restart the program in each new generation, and when it fails")
    add("--max-failures", type=int, default=3, metavar="N", help="own failures that --restart bears (default: 3)")
    add("--grace", type=float, default=30, metavar="SECONDS", help="from SIGTERM to SIGKILL in a stop (default: 30)")
    binding.add_arguments(parser)
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = parser.parse_args(argv)
    args.command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not args.command:
        parser.error("name the program after --")
    if args.job is None and (not args.bind or args.role or args.workers or args.from_env or args.restart):
        parser.error("--job is required, unless --bind stands alone")
    if args.servers is not None and not args.workers:
        parser.error("--servers declares the roster together with --workers; give both")
    if args.from_env and (args.role or args.endpoint or args.device or args.index is not None):
        parser.error("--from-env gives the role, endpoint, index and device; leave those options out")
    return args


def _role(text: str) -> str:
    role = text.lower().replace("_", "-")
    role = {"trainer": "worker", "pserver": "server", "heter-trainer": "heter-worker"}.get(role, role)
    if role not in ("worker", "server", "heter-worker", "coordinator"):
        raise argparse.ArgumentTypeError(f"'{text}' is not worker, server, heter-worker or coordinator")
    return role


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)(?::(\d+))?", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number or a range, such as 8 or 4:8")
    return int(match[1]), int(match[2] or match[1])


def _bind_and_exec(client: Client, args: argparse.Namespace) -> NoReturn:
    binding.bind_before_start(client, args, os.environ)
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(args.command[0], args.command)


class _Supervisor:
    """One member and its program, from registering to leaving."""

    def __init__(self, client: Client, args: argparse.Namespace, cleanup: contextlib.ExitStack) -> None:
        self._client, self._args, self._cleanup = client, args, cleanup
        self._program = Program(args.command, args.grace)
        self._port = cleanup.enter_context(_identity.reserve_port())
        self._all_cpus = os.sched_getaffinity(0) if args.bind and hasattr(os, "sched_getaffinity") else None
        self._member = self._describe_member()
        self._reported = 0
        cleanup.callback(self._member.leave)

    def run(self) -> int:
        self._join()
        generation = failures = 0
        while True:
            try:
                assignment = self._member.wait(generation, timeout=self._args.timeout, show=log.info)
            except Dismissed as dismissal:
                if not dismissal.finished:
                    raise
                log.info("%s", dismissal)
                return 0
            generation = assignment.generation
            status = self._run_program(assignment)
            if self._program.told_to_end:
                return 128 + signal.SIGTERM if status is None else status
            if status is None:
                if self._member.dismissal:
                    raise self._member.dismissal
                continue
            if status == 0 or not self._args.restart:
                self._member.leave(finished=status == 0)
                return status
            # A program that fails because a peer was lost is not to blame.
            failures += not self._member.outdated(generation)
            if failures > self._args.max_failures:
                return status
            log.info("the program exited with %d, and will start again", status)
            self._member.regroup(generation, f"the program of {self._member.name} exited with {status}")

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
        sizes = args.workers and {"minWorkers": args.workers[0], "maxWorkers": args.workers[1], "servers": args.servers}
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
            roster=sizes,
            watch=args.restart,
        )

    def _join(self) -> None:
        """Pods often start before whatever declares their roster."""
        deadline, told = time.monotonic() + self._args.timeout, False
        while True:
            try:
                return self._member.join()
            except Refused as refusal:
                if refusal.status != 404 or time.monotonic() >= deadline:
                    raise
                if not told:
                    log.info("waiting: %s, or pass --workers", refusal.problem.get("detail"))
                told = True
                time.sleep(1)

    def _run_program(self, assignment: Assignment) -> int | None:
        env = self._environment(assignment)
        if self._all_cpus:
            # The last generation's binding must not narrow this one's.
            os.sched_setaffinity(0, self._all_cpus)
        binding.bind_before_start(self._client, self._args, env)
        log.info(
            "%s is %s %d in generation %d",
            self._member.name,
            assignment.role.lower().replace("_", " "),
            assignment.index,
            assignment.generation,
        )
        self._port.close()
        return self._program.run(env, lambda: self._should_stop(assignment.generation))

    def _should_stop(self, generation: int) -> bool:
        if self._member.dismissal:
            return True
        if self._reported < generation and self._member.outdated(generation):
            self._reported = generation
            outcome = "the program will start again" if self._args.restart else "without --restart, the program runs on"
            log.warning("generation %d has ended (%s); %s", generation, self._member.summary, outcome)
            return bool(self._args.restart)
        return False

    def _environment(self, assignment: Assignment) -> dict[str, str]:
        env = {**os.environ, **assignment.env, "BALLAST_URL": self._client.url}
        # Paddle's Gloo client can carry a token only in its path.
        if "SYS_JOB_ID" in assignment.env and env.get("BALLAST_TOKEN", "").startswith("bal_"):
            env["SYS_JOB_ID"] = f"{env['BALLAST_TOKEN']}/{env['SYS_JOB_ID']}"
        if "PADDLE_GLOBAL_RANK" in assignment.env:
            visible = env.get("CUDA_VISIBLE_DEVICES")
            env.setdefault("FLAGS_selected_gpus", "0" if visible and "," not in visible else env["LOCAL_RANK"])
            # Left to choose by itself, Paddle on CPU makes no process group, and the first all-reduce fails.
            if visible == "" or not any(Path("/dev", node).exists() for node in _ACCELERATOR_NODES):
                env.setdefault("PADDLE_DISTRI_BACKEND", "gloo")
        if len(env[_WORKER_LIST]) > _LONGEST_VARIABLE:
            backup = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()), "env.json")
            backup.write_text(json.dumps({_WORKER_LIST: env.pop(_WORKER_LIST)}))
            env["PADDLE_BACKUP_ENV_PATH"] = str(backup)
        return env


if __name__ == "__main__":
    main()
