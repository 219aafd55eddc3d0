"""ballast-run: registers, waits for a role, and runs a program with its environment."""

import argparse
import contextlib
import importlib.metadata
import logging
import os
import re
import shutil
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from ballast_client import binding
from ballast_client.client import BallastError, Client, Refused
from ballast_client.roster._check import CHECK_SECONDS
from ballast_client.roster._monitor import exit_statuses
from ballast_client.run._program import Interrupted
from ballast_client.run._supervisor import Supervisor

log = logging.getLogger("ballast_client")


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
            sys.exit(Supervisor(client, args, cleanup).run())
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
    add("--version", action="version", version=f"%(prog)s {_version()}")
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
    add("--multiple-of", type=int, metavar="N", help="with --workers: keep their number a multiple of this")
    add("--lease", metavar="SECONDS", help="with --workers: how long a member may be silent")
    add("--last-call", metavar="SECONDS", help="with --workers: how long to wait for more than the minimum")
    add("--hang-timeout", metavar="SECONDS", help="with --workers: how long steps may stand still (default: 300)")
    add("--drain-timeout", metavar="SECONDS", help="with --workers: how long a drain may take (default: 300)")
    add(
        "--max-restarts-without-progress", type=int, metavar="N", help="with --workers: the run then fails (default: 3)"
    )
    add(
        "--run-id",
        default=os.environ.get("BALLAST_RUN_ID") or None,
        help="a late member of a run that is over starts no other (default: BALLAST_RUN_ID)",
    )
    add("--nproc-per-node", type=int, default=1, metavar="N", help="processes to start; they count as one worker")
    add("--timeout", type=float, default=3600, metavar="SECONDS", help="how long to wait for a role (default: 3600)")
    add("--restart", action="store_true", help="restart the program in each new generation, and when it fails")
    add("--restart-scope", choices=["self", "workers", "all"], help="whom a failure restarts (default: workers)")
    add("--max-failures", type=int, default=3, metavar="N", help="own failures to bear within an hour (default: 3)")
    add("--fatal-exit-codes", type=_statuses, default=(), metavar="N,...", help="exit statuses that fail the whole run")
    add("--on-hang", choices=["stop", "report"], help="default: stop, with --restart, if the program reports its steps")
    add("--no-hook", action="store_true", help="do not watch torch for steps and saves (or set BALLAST_HOOK=0)")
    add("--check", metavar="COMMAND", help="a shell command that tests this node, at the start and after each failure")
    add("--check-timeout", type=float, default=CHECK_SECONDS, metavar="SECONDS", help="for --check (default: 300)")
    add("--grace", type=float, default=30, metavar="SECONDS", help="from SIGTERM to SIGKILL in a stop (default: 30)")
    binding.add_arguments(parser)
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = parser.parse_args(argv)
    args.command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not args.command:
        parser.error("name the program after --")
    if args.job is None and (not args.bind or args.role or args.workers or args.from_env or args.restart or args.check):
        parser.error("--job is required, unless --bind stands alone")
    for option in (
        "servers",
        "multiple_of",
        "lease",
        "last_call",
        "hang_timeout",
        "drain_timeout",
        "max_restarts_without_progress",
    ):
        if getattr(args, option) is not None and not args.workers:
            parser.error(f"--{option.replace('_', '-')} declares the roster together with --workers; give both")
    if args.restart_scope and not args.restart:
        parser.error("--restart-scope has no effect without --restart; add it")
    if args.nproc_per_node < 1:
        parser.error(f"--nproc-per-node is {args.nproc_per_node}; give 1 or more")
    if args.nproc_per_node > 1 and args.bind:
        parser.error(
            "--bind binds one process; with --nproc-per-node, run `ballast-run --bind -- PROGRAM` as the program"
        )
    if args.nproc_per_node > 1 and (args.from_env or args.servers or args.role not in (None, "worker")):
        parser.error("--nproc-per-node is for the workers of a collective job, without --from-env")
    if args.from_env and (args.role or args.endpoint or args.device or args.index is not None):
        parser.error("--from-env gives the role, endpoint, index and device; leave those options out")
    return args


def _version() -> str:
    try:
        return importlib.metadata.version("ballast-client")
    except importlib.metadata.PackageNotFoundError:
        return "(not installed)"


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


def _statuses(text: str) -> list[int]:
    try:
        return exit_statuses(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _bind_and_exec(client: Client, args: argparse.Namespace) -> NoReturn:
    binding.bind_before_start(client, args, os.environ)
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(args.command[0], args.command)
