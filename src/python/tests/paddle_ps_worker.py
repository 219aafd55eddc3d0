"""A server or a worker of a parameter-server model with an embedding and dense layers, for paddlepaddle 2.6.2.

The mode is "async" or "geo". Where the roster has a Gloo store, the workers keep in step at a barrier.
"""

import contextlib
import os
import sqlite3  # noqa: F401  (conda's Python must load it before Paddle loads an older libstdc++)
import sys
import time
from pathlib import Path

if os.environ["TRAINING_ROLE"] == "TRAINER" and Path("crash").exists() and os.environ["PADDLE_TRAINER_ID"] == "0":
    Path("crash").unlink()
    sys.exit("crashed before the first push")

import numpy
import paddle
from paddle.distributed import fleet

IDS, WIDTH, ROWS, GEO = 16, 8, 640, sys.argv[1] == "geo"

paddle.enable_static()
fleet.init()
ids = paddle.static.data("ids", [None, 1], "int64", lod_level=1)
values, label = (paddle.static.data(name, [None, size], "float32") for name, size in (("x", WIDTH), ("y", 1)))
if GEO:
    embedded = paddle.static.nn.embedding(ids, [IDS, 8], is_sparse=True)
else:
    embedded = paddle.static.nn.sparse_embedding(ids, [IDS, 8])
by_id = paddle.sum(paddle.static.nn.sequence_pool(embedded, "sum").reshape([-1, 8]), axis=1, keepdim=True)
loss = paddle.mean((paddle.static.nn.fc(paddle.static.nn.fc(values, 4), 1) + by_id - label) ** 2)
strategy = fleet.DistributedStrategy()
strategy.a_sync = True
if GEO:
    strategy.a_sync_configs = {"k_steps": 2}
fleet.distributed_optimizer(paddle.optimizer.Adam(0.01), strategy).minimize(loss)

if fleet.is_server():
    if GEO:
        # Paddle's barrier hangs for good if one worker reaches the next barrier before the server's thread has woken
        # for the other. On busy cores that happens, unless the server's threads come first.
        with contextlib.suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(1))
    fleet.init_server()
    print("server started", flush=True)
    fleet.run_server()
    sys.exit()

executor = paddle.static.Executor(paddle.CPUPlace())
executor.run(paddle.static.default_startup_program())
fleet.init_worker()
print(f"worker started as {os.getpid()}.", flush=True)

rows, file = numpy.random.randn(ROWS, WIDTH), Path(f"rows-{os.getpid()}")
keys = numpy.arange(ROWS) % (IDS - 1) + 1
labels = rows.sum(1) + keys % 2 * 4 - 2
file.write_text("".join(f"1 {keys[n]} {WIDTH} {' '.join(map(str, rows[n]))} 1 {labels[n]}\n" for n in range(ROWS)))
data = paddle.distributed.QueueDataset()
data.init(batch_size=64, thread_num=1, pipe_command="cat", use_var=[ids, values, label])
data.set_filelist([str(file)])


def weight(name):
    return numpy.array(paddle.static.global_scope().find_var(name).get_tensor())


def held_loss():
    """Of the weights that this worker holds, before it trains on them. Only in GEO mode is the embedding among them."""
    error = rows @ weight("fc_0.w_0") @ weight("fc_1.w_0")[:, 0] - rows.sum(1)
    if GEO:
        error += weight("embedding_0.w_0")[keys].sum(1) - (keys % 2 * 4 - 2)
    return error.var()


def all_finish():
    finish = Path("finish").exists()
    return finish if os.environ.get("PADDLE_WITH_GLOO") != "1" else all(fleet.util.all_gather(finish))


while not all_finish():
    print(f"loss {held_loss():.4f}", flush=True)
    executor.train_from_dataset(paddle.static.default_main_program(), data)
    time.sleep(0.05)
fleet.stop_worker()
