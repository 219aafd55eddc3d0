"""A server or a worker of an asynchronous parameter-server model with a sparse embedding, for paddlepaddle 2.6.2."""

import os
import sqlite3  # noqa: F401  (conda's Python must load it before Paddle loads an older libstdc++)
import time
from pathlib import Path

import numpy
import paddle
from paddle.distributed import fleet

from ballast_client import progress

IDS, BATCH = 50, 64

paddle.enable_static()
fleet.init()
ids = paddle.static.data("ids", [None, 1], "int64")
label = paddle.static.data("label", [None, 1], "float32")
embedded = paddle.static.nn.sparse_embedding(ids, [IDS, 8])
bias = paddle.static.create_parameter([1], "float32", is_bias=True)
loss = paddle.mean((3 * paddle.sum(embedded, axis=1, keepdim=True) + bias - label) ** 2)
strategy = fleet.DistributedStrategy()
strategy.a_sync = True
fleet.distributed_optimizer(paddle.optimizer.Adam(0.001), strategy).minimize(loss)

if fleet.is_server():
    fleet.init_server()
    print("server started", flush=True)
    fleet.run_server()
else:
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    fleet.init_worker()
    print(f"worker started as {os.getpid()}.", flush=True)
    step = 0
    while not Path("finish").exists():
        progress.report(step)
        batch = numpy.random.randint(1, IDS, (BATCH, 1))
        [value] = executor.run(feed={"ids": batch, "label": (batch % 2 * 2 - 1).astype("float32")}, fetch_list=[loss])
        print(f"loss {float(value):.4f}", flush=True)
        step += 1
        time.sleep(0.02)
    # Paddle's stop_worker waits at a barrier that a restarted worker is out of step with.
    os._exit(0)
