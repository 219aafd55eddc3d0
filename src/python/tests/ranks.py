"""Runs many cases on one group of torch ranks, as each process takes seconds to import torch."""

import datetime
import json
import os
import time
import uuid
from pathlib import Path

import torch
import torch.distributed as dist

from ballast_client import BallastError, Client, Refused


def run(cases, world_size):
    """Forks the ranks. Each writes what its cases returned, or why they were refused, to `rank-N.json`."""
    torch.multiprocessing.start_processes(_rank, (cases, world_size), world_size, start_method="fork")


def _rank(rank, cases, world_size):
    os.environ.update(
        RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(world_size), LOCAL_WORLD_SIZE=str(world_size)
    )
    timeout = datetime.timedelta(seconds=200)
    dist.init_process_group("gloo", f"file://{Path.cwd()}/store", timeout, world_size, rank)
    results = {}
    for name, case in cases.items():
        try:
            results[name] = case()
        except Refused:
            raise
        except BallastError as error:
            results[name] = {"error": str(error)}
        dist.barrier()
    Path(f"rank-{rank}.json").write_text(json.dumps(results))


def new_name():
    name = [f"moe-{uuid.uuid4().hex[:8]}"]
    dist.broadcast_object_list(name)
    return name[0]


def new_job(**shape):
    job = new_name()
    if dist.get_rank() == 0:
        Client().call("PUT", f"/jobs/{job}/experts", {"trigger": "MANUAL", **shape})
    dist.barrier()
    return job


def rearrange(job):
    """The experts that only one rank holds turn hot, so some must move. The two ranks take turns."""
    if dist.get_rank() == 0:
        client, path = Client(), f"/jobs/{job}/experts"
        while any(each["state"] != "DONE" for each in client.call("GET", f"{path}/rearrangements")["items"]):
            time.sleep(0.05)
        version, counts = client.call("GET", path)["placementVersion"], []
        for row in client.call("GET", f"{path}/placement")["placement"]:
            cold = row[len(row) // 2 :] if version % 2 else row[: len(row) // 2]
            counts.append([10**3 if expert in cold else 10**8 + 10**7 * expert for expert in range(max(row) + 1)])
        client.call("POST", f"{path}/loads", {"counts": counts})
        change = client.call("POST", f"{path}/rearrangements", {"mode": "REPLAN"})
        assert change["state"] == "STAGING", change
    dist.barrier()
