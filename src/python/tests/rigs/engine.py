"""Starts the ranks of one engine replica and drives them."""

import contextlib
import functools
import importlib
import logging
import multiprocessing.connection
import multiprocessing.forkserver
import os
import signal
import socket
import sys
import traceback
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from unittest import mock

import torch
import torch.distributed as dist
from engines.serving import ENVIRONMENT, import_path

PATIENCE_SECONDS = 300
# The steps that each engine is set to count in a cycle.
STEPS_COUNTED = 2
# Ranks are forked from a process that has imported these, which takes longer than any scenario.
PRELOADED = ["vllm.v1.worker.cpu_worker", "vllm.v1.worker.gpu.model_runner"]


@dataclass(frozen=True)
class Shape:
    layers: int
    experts: int
    ranks: int
    slots: int
    nodes: int = 1
    groups: int = 1

    @property
    def per_rank(self):
        return self.slots // self.ranks


@functools.cache
def forks():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with mock.patch.dict(os.environ, ENVIRONMENT, PYTHONPATH=os.pathsep.join(import_path("vllm"))):
        multiprocessing.forkserver.ensure_running()
    return context


class Engine:
    """`site` is where the package is installed. `env_of_rank` adds to `env` on single ranks."""

    def __init__(self, name, shape, site, log, env, env_of_rank=None, **options):
        self.shape, self._log = shape, Path(log)
        self._log.touch()
        self._store = dist.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
        self._ranks = {}
        path = [str(site), *import_path("vllm", name)]
        for rank in range(shape.ranks):
            ours, theirs = forks().Pipe()
            own_env = env | (env_of_rank or {}).get(rank, {})
            arguments = (theirs, name, rank, shape, self._store.port, path, str(log), own_env, options)
            process = forks().Process(target=run_rank, args=arguments)
            process.start()
            theirs.close()
            self._ranks[rank] = process, ours
        self.serving = list(self._ranks)
        try:
            self._replies(self.serving)
        except BaseException:
            self.stop()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def call(self, method, *args, ranks=None):
        ranks = ranks or self.serving
        for rank in ranks:
            self._ranks[rank][1].send((method, args))
        return self._replies(ranks)

    def cycle(self, load):
        """Serves `load` until a cycle has ended, and returns the number of experts that ranks received."""
        assert self.serve(load, steps=None)
        return self.received()

    def serve(self, load, steps):
        """Whether a cycle ended within so many steps. `load` is what a rank sends in a step, or that for each rank."""
        for rank in self.serving:
            self._ranks[rank][1].send(("serve", ((load[rank] if load.dim() == 3 else load).tolist(), steps)))
        ended = set(self._replies(self.serving))
        assert len(ended) == 1, "the ranks are out of step"
        return ended.pop()

    def received(self):
        """Since the last call. It also checks that the ranks agree, and that each has the weights that it should."""
        placement = self.placement()
        for layer, row in enumerate(placement):
            held = {expert for rank in self.serving for expert in row.view(-1, self.shape.per_rank)[rank].tolist()}
            assert held >= set(range(self.shape.experts)), f"layer {layer} has lost an expert"
        for rank, weights in zip(self.serving, self.call("experts_in_weights"), strict=True):
            assert weights == placement.view(len(placement), -1, self.shape.per_rank)[:, rank].tolist()
        return sum(self.call("take_received"))

    def placement(self):
        first, *others = self.call("placement")
        assert all(other == first for other in others), "the ranks disagree"
        return torch.tensor(first)

    def rank_loads(self, load):
        """What each rank gets when all send the same mix, each by its own maps."""
        by_slot = torch.tensor(self.call("send", load.tolist())).sum(0)
        return by_slot.view(len(load), -1, self.shape.per_rank).sum(2).double()

    def balance(self, load):
        by_rank = self.rank_loads(load)[:, self.serving]
        return (by_rank.mean(1).sum() / by_rank.amax(1).sum()).item()

    def kill(self, rank):
        process, pipe = self._ranks.pop(rank)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
        pipe.close()
        self.serving = [each for each in self.serving if each != rank]

    def stop(self):
        for rank in list(self._ranks):
            self.kill(rank)

    def _replies(self, ranks):
        pipes = {self._ranks[rank][1]: rank for rank in ranks}
        replies = {}
        while pipes:
            ready = multiprocessing.connection.wait(list(pipes), PATIENCE_SECONDS)
            assert ready, f"ranks {list(pipes.values())} hang:\n{self.log[-3000:]}"
            for pipe in ready:
                rank = pipes.pop(pipe)
                failure, replies[rank] = pipe.recv()
                assert failure is None, f"rank {rank} failed:\n{failure}\n{self.log[-3000:]}"
        return [replies[rank] for rank in ranks]


def run_rank(pipe, name, rank, shape, port, path, log, env, options):
    os.setsid()
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    for variable in [each for each in os.environ if each.startswith("BALLAST_")]:
        del os.environ[variable]
    os.environ.update(env)
    socket.gethostname = lambda: f"node-{rank * shape.nodes // shape.ranks}"
    sys.path[:0] = path
    logging.basicConfig(level=logging.INFO, stream=sys.stderr, force=True)
    multiprocessing.set_start_method("fork", force=True)
    try:
        timeout = timedelta(seconds=PATIENCE_SECONDS)
        store = dist.TCPStore("127.0.0.1", port, timeout=timeout)
        dist.init_process_group("gloo", store=store, rank=rank, world_size=shape.ranks, timeout=timeout)
        engine = importlib.import_module(f"rigs.{name}_rank").Rank(rank, shape, store, **options)
        pipe.send((None, None))
        while True:
            method, args = pipe.recv()
            pipe.send((None, getattr(engine, method)(*args)))
    except EOFError:
        os.killpg(0, signal.SIGKILL)
    except BaseException:
        pipe.send((traceback.format_exc(), None))
