"""The loop with a step source and a step function that are not the built-in ones."""

import copy

import pytest
import torch
import torch.nn.functional as F
from support import assert_same_weights, stopped_after, task_for
from torch import nn

from trainer.engine.budget import StepBudget
from trainer.engine.distributed import DistributedContext
from trainer.engine.early_stopping import EarlyStopping
from trainer.engine.learner import Learner
from trainer.engine.loop import Loop
from trainer.engine.parameters import build_parameter_groups
from trainer.engine.reporter import Reporter
from trainer.engine.schedules import Constant
from trainer.engine.signals import Signals
from trainer.schema import Label
from trainer.schema.batch import Batch, Step, StepOutput, StepSource
from trainer.values import Penalty

INPUTS = torch.randn(10, 3, generator=torch.Generator().manual_seed(0))
TARGETS = (INPUTS[:, 0] > 0).long()
BATCH_ROWS = torch.arange(10).split(4)
EPOCHS = 2


class ListSource(StepSource):
    example_count = len(INPUTS)

    def __len__(self):
        return len(BATCH_ROWS)

    def iterate_epoch(self, epoch, start=0, get_progress=None):
        for rows in BATCH_ROWS[start:]:
            batch = Batch((INPUTS[rows],), (TARGETS[rows],), rows, None)
            yield Step([(batch, torch.empty(len(rows), 0))], lambda batch, _: batch, 1 / len(rows))


class CheckpointCollector(Reporter):
    def save_checkpoint(self, checkpoint, epochs):
        self.checkpoint = copy.deepcopy(checkpoint)


def compute_penalised_loss(forward, batch):
    outputs = forward(*batch.model_inputs)
    loss = F.cross_entropy(outputs, batch.targets[0], reduction="sum") + outputs.square().sum()
    return StepOutput(loss, outputs.detach(), {"input_mean": batch.inputs[0].mean()})


def build_loop():
    torch.manual_seed(0)
    model = nn.Linear(3, 2)
    learner = Learner(
        model,
        task_for([Label("sign", ["negative", "positive"])]),
        torch.optim.SGD(build_parameter_groups(model), lr=0.1),
        compute_penalised_loss,
        device=torch.device("cpu"),
        world=DistributedContext(),
        precision="fp32",
        compiled=False,
        clip=None,
        penalty=Penalty(0.0, 0.0),
        ema_decay=0.0,
    )
    schedule = Constant(StepBudget(EPOCHS, len(BATCH_ROWS)))
    return Loop(learner, ListSource(), None, schedule, EarlyStopping("loss", None))


def test_loop_minimises_the_step_functions_loss_and_logs_its_values():
    loop = build_loop()
    expected_model = copy.deepcopy(loop.learner.model)
    optimizer = torch.optim.SGD(expected_model.parameters(), lr=0.1)
    for rows in BATCH_ROWS * EPOCHS:
        outputs = expected_model(INPUTS[rows])
        optimizer.zero_grad()
        (F.cross_entropy(outputs, TARGETS[rows]) + outputs.square().sum(1).mean()).backward()
        optimizer.step()

    loop.run(Reporter(), Signals())
    assert_same_weights(loop.learner.model.state_dict(), expected_model.state_dict(), 1e-6)
    assert [row["train_input_mean"] for row in loop.history] == pytest.approx([INPUTS.mean().item()] * EPOCHS)


def test_logged_values_and_weights_survive_a_resume_inside_an_epoch():
    collector = CheckpointCollector()
    with stopped_after(2), Signals() as signals:
        build_loop().run(collector, signals)
    resumed_loop = build_loop()
    resumed_loop.load_state_dict(collector.checkpoint)
    resumed_loop.run(Reporter(), Signals())
    uninterrupted_loop = build_loop()
    uninterrupted_loop.run(Reporter(), Signals())

    assert_same_weights(resumed_loop.learner.model.state_dict(), uninterrupted_loop.learner.model.state_dict())
    assert resumed_loop.history[0]["train_input_mean"] == uninterrupted_loop.history[0]["train_input_mean"]
