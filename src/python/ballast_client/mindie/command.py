"""The command: the scheduler's own flags, and a few for Ballast."""

import argparse
import importlib.util
import ipaddress
import logging
import os
import re
import signal
import socket
import sys
from collections.abc import Sequence
from typing import Any

from ballast_client.client import BallastError, Client, Refused
from ballast_client.mindie.queues import serve
from ballast_client.mindie.relay import Relay
from ballast_client.mindie.reports import Model

_PUBLISHED_KEY = "secret_key"

log = logging.getLogger("ballast_client")


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse(argv)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s ballast-mindie: %(message)s")
    if importlib.util.find_spec("numpy") is None:
        log.error("the workers report NumPy arrays; install numpy")
        return 1
    model = Model(flags.block_num, flags.expert_num, flags.world_size, _slots_per_rank(flags))
    relay = Relay(Client(flags.url), flags.job or _job_name(flags.port, model), model, _declaration(flags, model))
    try:
        address = serve((flags.host, flags.port), flags.auth_key.encode(), relay.uploads, relay.instructions)
    except OSError as error:
        log.error("cannot listen on %s:%d: %s; choose another --host or --port", flags.host, flags.port, error)
        return 1
    log.info("listening on %s:%d", *address)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        relay.run()
    except KeyboardInterrupt:
        return 0
    except Refused as refusal:
        log.error("%s%s", refusal, "; or name another job with --job" if refusal.status == 409 else "")
        return 2 if refusal.status < 500 else 1
    except BallastError as error:
        log.error("%s", error)
        return 1


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Exits with status 2 on flags that cannot work, or that would open the port to anyone."""
    parser = argparse.ArgumentParser(prog="ballast-mindie", description="Stands in for MindIE-SD's expert scheduler.")
    add = parser.add_argument_group("the scheduler's flags").add_argument
    add("--world_size", type=int, default=8, help="ranks (8)")
    add("--host", default="localhost", help="the address to listen on (localhost)")
    add("--port", type=int, default=50001, help="(50001)")
    add("--expert_num", type=int, default=32, help="experts in a layer (32)")
    add("--block_num", type=int, default=30, help="layers that have experts (30)")
    add("--max_move", type=int, default=5, help="in EX, the most swaps in one change of a layer (5)")
    add("--redundant", type=int, default=0, help="spare slots on each rank (0)")
    add("--mode", choices=["A2A", "AG", "EX"], default="A2A", help="(A2A)")
    add("--auth_key", default=os.environ.get("EPLB_AUTH_KEY", _PUBLISHED_KEY), help="the workers' key (EPLB_AUTH_KEY)")
    add = parser.add_argument_group("Ballast's flags").add_argument
    add("--url", help="of Ballast (BALLAST_URL); its token is read from BALLAST_TOKEN")
    add("--job", default=os.environ.get("BALLAST_JOB"), help="(BALLAST_JOB, or a name from the host, port and shape)")
    add("--min_gain", type=float, default=0.02, help="skip a change that gains less (0.02)")
    add("--min_tokens", type=int, default=0, help="the tokens that a layer needs before it is planned (0)")
    add("--cool_down", default="30s", help="the pause between two plans of a layer (30s)")
    flags = parser.parse_args(argv)

    for name, least in {"world_size": 1, "expert_num": 1, "block_num": 1, "max_move": 0, "redundant": 0}.items():
        if getattr(flags, name) < least:
            parser.error(f"--{name} is {getattr(flags, name)}, but must be {least} or more")
    if not 0 <= flags.port <= 65535:
        parser.error(f"--port is {flags.port}, but must be from 0 to 65535")
    if _slots_per_rank(flags) * flags.world_size < flags.expert_num:
        parser.error(f"{flags.expert_num} experts do not divide among {flags.world_size} ranks; add --redundant 1")
    if flags.auth_key in (_PUBLISHED_KEY, "") and not _is_loopback(flags.host):
        parser.error(
            f"--host '{flags.host}' is not loopback, and anyone who knows the default key could send pickles to it;"
            " give this command and the workers a secret of your own in EPLB_AUTH_KEY or --auth_key"
        )
    return flags


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _slots_per_rank(flags: argparse.Namespace) -> int:
    return int(min(flags.expert_num, flags.expert_num // flags.world_size + flags.redundant))


def _job_name(port: int, model: Model) -> str:
    """The same at each start, and another when the shape changes, which a job's cannot."""
    host = re.sub(r"[^A-Za-z0-9._-]", "-", socket.gethostname())[:64]
    return f"mindie-{host}-{port}-{model.layers}x{model.experts}-{model.ranks}x{model.slots_per_rank}"


def _declaration(flags: argparse.Namespace, model: Model) -> dict[str, Any]:
    declaration = {
        "layers": model.layers,
        "experts": model.experts,
        "ranks": model.ranks,
        "slots": model.ranks * model.slots_per_rank,
        "delivery": "OBSERVED",
        "mindie": {"mode": flags.mode, "maxSwaps": flags.max_move},
        "minGain": flags.min_gain,
        "minTokens": flags.min_tokens,
        "coolDown": flags.cool_down,
    }
    block, rest = divmod(model.experts, model.ranks)
    if not rest:
        # Each worker starts with its own block of experts, and its spare slots empty.
        slots = range(model.slots_per_rank)
        row = [rank * block + slot if slot < block else -1 for rank in range(model.ranks) for slot in slots]
        declaration["placement"] = [row] * model.layers
    return declaration
