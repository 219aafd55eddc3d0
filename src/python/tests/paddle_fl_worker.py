"""One worker of test_paddle_fl.py: fits a line to generated data. Usage: stock|subclass JOB NAME"""

import json
import os
import random
import sys
from pathlib import Path

# Fleet's datasets and FLClient need Paddle's older program format.
os.environ["FLAGS_enable_pir_api"] = "0"  # noqa: SIM112

import paddle
from paddle.distributed import fleet
from paddle.distributed.ps.coordinator import FLClient

from ballast_client.federation import Federation
from ballast_client.paddle_client import BallastFLClient
from ballast_client.paddle_transport import attach

SAMPLES = 60


def set_up(fl_client, **runner):
    paddle.enable_static()
    role_maker = fleet.PaddleCloudRoleMaker()
    fleet.init(role_maker)
    x = paddle.static.data("x", [-1, 1], "float32")
    y = paddle.static.data("y", [-1, 1], "float32")
    loss = paddle.nn.functional.mse_loss(paddle.static.nn.fc(x, 1), y)
    paddle.optimizer.SGD(0.1).minimize(loss)
    steps = paddle.static.create_global_var([1], 0, "float32", persistable=True, name="steps")
    with paddle.static.default_main_program()._lr_schedule_guard(is_with_opt=True):
        steps.block.append_op(type="increment", inputs={"X": steps}, outputs={"Out": steps}, attrs={"step": 1.0})

    draw = random.Random(1)
    points = [draw.uniform(-1, 1) for _ in range(SAMPLES)]
    Path("data.txt").write_text("".join(f"1 {point:.4f} 1 {5 * point + 5:.4f}\n" for point in points))
    training, testing = paddle.distributed.QueueDataset(), paddle.distributed.QueueDataset()
    for dataset in (training, testing):
        dataset.init(batch_size=8, thread_num=1, use_var=[x, y], pipe_command="cat")
        dataset.set_filelist(["data.txt"])

    config = {"runner.epochs": 3, "runner.use_gpu": 0, "runner.print_interval": 100}
    config.update({f"runner.{name}": value for name, value in runner.items()})
    fl_client.set_basic_config(role_maker, config, {"loss": loss})
    fl_client.set_train_dataset_info(training, ["data.txt"])
    fl_client.set_test_dataset_info(testing, ["data.txt"])
    fl_client.set_train_example_num(SAMPLES)
    return fl_client


def run_stock(job):
    fl_client = set_up(FLClient())
    attach(fl_client, job)
    states = []
    pull = fl_client.pull_fl_strategy

    def noting_pull():
        strategy = pull()
        states.append(strategy["next_state"])
        return strategy

    fl_client.pull_fl_strategy = noting_pull
    fl_client.run()

    Federation(f"{job}-alone").declare(2)
    attach(fl_client, f"{job}-alone")
    return {"states": states, "alone": pull()["next_state"]}


def value(name):
    return paddle.static.global_scope().find_var(name).get_tensor().__array__().item()


class Watched(BallastFLClient):
    """Notes each save, which needs parameter servers, and whether each inference left the weights alone."""

    def __init__(self, job, name):
        super().__init__(job, client_id=name)
        self.saved, self.inferred = [], []

    def callback_save_model(self):
        self.saved.append(self.epoch_idx)

    def callback_infer(self):
        before = value("fc_0.w_0")
        super().callback_infer()
        self.inferred.append(value("fc_0.w_0") == before)


def run_subclass(job, name):
    dump = {"need_dump": True, "dump_fields_path": "dump", "dump_fields": ["x", "y"], "dump_param": ["fc_0.w_0"]}
    fl_client = set_up(Watched(job, name), **dump)
    fl_client.run()
    speeds = fl_client.train_statical_info["speed"]
    return {"steps": value("steps"), "saved": fl_client.saved, "inferred": fl_client.inferred, "speeds": speeds}


if __name__ == "__main__":
    kind, job, name = sys.argv[1:]
    Path("outcome.json").write_text(json.dumps(run_stock(job) if kind == "stock" else run_subclass(job, name)))
