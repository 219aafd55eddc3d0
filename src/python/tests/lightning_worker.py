"""One host of test_frameworks.py's pre-emption. Rank 0 logs each step of the optimiser with its learning rate."""

import os
import time
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

from ballast_client.callbacks.lightning import BallastCallback


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 1)

    def training_step(self, rows):
        time.sleep(0.05)
        self.trainer.should_stop = self.trainer.strategy.broadcast(Path("finish").exists())
        return self.linear(rows).square().mean()

    def on_before_optimizer_step(self, optimizer):
        if self.global_rank == 0:
            with Path("steps").open("a") as log:
                print(os.environ["BALLAST_GENERATION"], self.global_step, optimizer.param_groups[0]["lr"], file=log)

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), 1e-6)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: step)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


trainer = lightning.Trainer(
    devices=1,
    num_nodes=2,
    strategy="ddp",
    max_epochs=-1,
    accumulate_grad_batches=2,
    callbacks=[BallastCallback(), ModelCheckpoint("checkpoints", save_last=True)],
    logger=False,
    enable_progress_bar=False,
)
trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(28, 4)), ckpt_path="last")
