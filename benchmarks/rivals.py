"""The other ways to train a model on CIFAR-10, each with the model, optimizer and augmentation that `train` is given.

usage: python benchmarks/rivals.py tutorial|lightning|bare WORKERS SECONDS OVERRIDE...

Prints "ready" at the first step, and at the end the examples in a second, not counting the first steps.
"""

import itertools
import sys
import time
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

from trainer.config.compose import Composer
from trainer.config.settings import Settings, build
from trainer.schema import Image, Label, Schema

MEAN, STD = [0.4914, 0.4822, 0.4465], [0.247, 0.243, 0.261]
SCHEMA = Schema({"images": Image(3, 32, 32, MEAN, STD)}, (Label("label", list("0123456789")),))
WARM_UP = 6  # steps, which also use up what the loader's workers have read ahead


class Watch:
    def __init__(self, seconds: float, settings: Settings) -> None:
        self.seconds, self.settings, self.steps, self.started = seconds, settings, 0, 0.0

    def is_over(self) -> bool:
        """Call after each step."""
        self.steps += 1
        if self.steps == 1:
            print("ready", flush=True)
        if self.steps == WARM_UP:
            self.started = self._now()
        if self.steps <= WARM_UP or time.perf_counter() - self.started < self.seconds:
            return False
        print("speed", (self.steps - WARM_UP) * self.settings.batch_size / (self._now() - self.started), flush=True)
        return True

    def _now(self) -> float:
        if self.settings.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()


def loader(settings: Settings, workers: int) -> torch.utils.data.DataLoader:
    from torchvision import datasets, transforms

    from trainer.data.builtin.download import data_root

    crop = transforms.RandomCrop(32, settings.augmenting.crop, padding_mode="reflect")
    steps = [crop, transforms.RandomHorizontalFlip(), transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    images = datasets.CIFAR10(data_root(settings.data["root"]), transform=transforms.Compose(steps))
    options = {"num_workers": workers, "persistent_workers": workers > 0, "pin_memory": settings.device == "cuda"}
    return torch.utils.data.DataLoader(images, settings.batch_size, shuffle=True, drop_last=True, **options)


def sgd(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    return torch.optim.SGD(model.parameters(), **{k: v for k, v in settings.optimizer.items() if k != "_target_"})


def tutorial(settings: Settings, workers: int, watch: Watch) -> None:
    model = build(settings.network, SCHEMA).to(settings.device)
    optimizer, total = sgd(model, settings), 0.0
    for images, labels in itertools.chain.from_iterable(itertools.repeat(loader(settings, workers))):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images.to(settings.device)), labels.to(settings.device))
        loss.backward()
        optimizer.step()
        total += loss.item()
        if watch.is_over():
            return


def lightning(settings: Settings, workers: int, watch: Watch) -> None:
    """With no logger, progress bar or checkpoints, all of which `train` has."""
    import lightning

    class Classifier(lightning.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.model = build(settings.network, SCHEMA)

        def training_step(self, batch: Any) -> torch.Tensor:
            loss = F.cross_entropy(self.model(batch[0]), batch[1])
            self.log("loss", loss)
            return loss

        def on_train_batch_end(self, *_: Any) -> None:
            self.trainer.should_stop = watch.is_over()

        def configure_optimizers(self) -> torch.optim.Optimizer:
            return sgd(self.model, settings)

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    lightning.Trainer(accelerator=settings.device, devices=1, max_epochs=-1, **quiet).fit(
        Classifier(), loader(settings, workers)
    )


def bare(settings: Settings, _: int, watch: Watch) -> None:
    """With the memory layout, the allocator and the optimizer of `train`, so that it is the limit for its loop."""
    from trainer.engine.memory import keep_freed_memory
    from trainer.engine.parameters import build_parameter_groups
    from trainer.training.model import build_model

    keep_freed_memory()
    model = build_model(settings.network, SCHEMA, device := torch.device(settings.device))
    optimizer, weights = (
        build(settings.optimizer | {"lr": 1e-4}, build_parameter_groups(model)),
        list(model.parameters()),
    )
    images = torch.randn(settings.batch_size, 32, 32, 3, device=device).permute(0, 3, 1, 2)
    labels = torch.randint(10, (settings.batch_size,), device=device)
    while not watch.is_over():
        F.cross_entropy(model(images), labels).backward()
        optimizer.step()
        for weight in weights:
            weight.grad = None


if __name__ == "__main__":
    name, workers, seconds, *overrides = sys.argv[1:]
    chosen = Settings.of(Composer().config(overrides))
    {"tutorial": tutorial, "lightning": lightning, "bare": bare}[name](
        chosen, int(workers), Watch(float(seconds), chosen)
    )
