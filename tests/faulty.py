"""A user's model that can be told to fail, at one step of one process."""

import os
import signal
import sys
import time
from pathlib import Path

import torch
from torch import nn


class Faulty(nn.Module):
    def __init__(self, schema, fault, step, rank, pause):
        super().__init__()
        self.fault, self.left, self.pause = fault if rank == int(os.environ.get("RANK", 0)) else "none", step, pause
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(784, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.2))
        self.head = nn.Linear(16, schema.outputs)

    def forward(self, images):
        if self.training:
            time.sleep(self.pause)
            self.left -= 1
            if self.left == 0 and self.fault != "none":
                images = self.fail(images)
        return self.head(self.body(images))

    def fail(self, images):
        first_time = not Path("failed").exists()
        Path("failed").touch()
        if self.fault == "raise":
            raise ValueError("a bug of the user's")
        if self.fault == "exit":
            sys.exit(3)
        if self.fault == "memory":
            torch.empty(1 << 50)
        if self.fault == "hang":
            time.sleep(60)
        if self.fault == "kill" or (self.fault == "kill_once" and first_time):
            os.kill(os.getpid(), 9)
        if self.fault == "term_once" and first_time:
            signal.raise_signal(signal.SIGTERM)
        return images * float("nan") if self.fault == "diverge" else images
