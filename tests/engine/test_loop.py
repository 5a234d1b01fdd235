import math
import re

import pytest
import torch
import torch.nn.functional as F
from support import TINY, assembled, assert_same_weights, looped, trained

from trainer.engine.early_stopping import EarlyStopping, copy_weights
from trainer.engine.learner import Learner
from trainer.engine.reporter import Reporter
from trainer.engine.signals import Signals
from trainer.errors import RunError, UsageError
from trainer.evaluation.evaluator import Evaluator
from trainer.run.folder import Run

PLAIN = (*TINY, "model.dropout=0", "scheduler=constant")
NAMESAKES = {
    "sgd": lambda groups: torch.optim.SGD(groups, 0.01, 0.9, nesterov=True),
    "adam": lambda groups: torch.optim.Adam(groups, 0.01),
    "adamw": lambda groups: torch.optim.AdamW(groups, 0.01),
    "rmsprop": lambda groups: torch.optim.RMSprop(groups, 0.01),
    "adagrad": lambda groups: torch.optim.Adagrad(groups, 0.01),
}


@pytest.mark.parametrize("name", NAMESAKES)
@pytest.mark.parametrize("extras", [False, True])
def test_the_weights_are_those_of_a_plain_pytorch_loop(name, extras):
    decay, l1, l2, smoothing, clip = (0.1, 1e-3, 1e-2, 0.1, 0.5) if extras else (0, 0, 0, 0, math.inf)
    overrides = [*PLAIN, f"optimizer={name}", "optimizer.lr=0.01", f"optimizer.weight_decay={decay}"]
    overrides += [f"penalty.l1={l1}", f"penalty.l2={l2}", f"loss.label_smoothing={smoothing}", "clip=0.5"] * extras
    untrained = assembled(*overrides).loop
    model = untrained.learner.model
    weights, biases = ([p for p in model.parameters() if p.ndim == ndim] for ndim in (2, 1))

    optimizer = NAMESAKES[name]([{"params": weights, "weight_decay": decay}, {"params": biases, "weight_decay": 0}])
    for epoch in range(2):
        for step in untrained.train.iterate_epoch(epoch):
            (((inputs,), (targets,), *_),) = step.batches
            loss = F.cross_entropy(model(inputs), targets, label_smoothing=smoothing)
            loss = loss + sum(l1 * weight.abs().sum() + l2 * weight.square().sum() for weight in weights)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), clip)
            optimizer.step()

    assert_same_weights(looped(*overrides).learner.model.state_dict(), model.state_dict(), 1e-4)


@pytest.mark.parametrize("examples", [97, 100])
def test_accumulating_gives_the_weights_of_the_larger_batch(examples):
    common = (*TINY, "model.dropout=0", "optimizer=sgd", f"data.limit={examples}")
    small, large = looped(*common, "batch_size=8", "accumulate=4"), looped(*common, "batch_size=32")
    assert_same_weights(small.learner.model.state_dict(), large.learner.model.state_dict(), 1e-6)


@pytest.mark.parametrize("examples", [65, 10])
def test_awkward_sizes_train_with_batch_norm(examples):
    loop = looped(*TINY, "model.batch_norm=true", "batch_size=64", f"data.limit={examples}", "epochs=5")
    assert loop.history[-1]["train_loss"] < loop.history[0]["train_loss"]
    assert sum(len(batch.rows) for batch in loop.val) == examples


def test_batch_norm_on_single_examples_is_refused():
    with pytest.raises(UsageError, match="Raise batch_size"):
        assembled(*TINY, "model.batch_norm=true", "batch_size=1")


def test_a_seed_fixes_the_weights_and_0_is_a_seed():
    first, again, other = (looped("data.limit=100", "epochs=1", f"seed={n}").early_stopping.weights for n in (0, 0, 1))
    assert_same_weights(first, again)
    assert not torch.equal(first["head.weight"], other["head.weight"])


@pytest.fixture
def script(monkeypatch):
    """Replace the validation accuracy of the first epochs, and keep the weights that each was given for."""
    accuracies, weights, evaluate = [], [], Learner.evaluate

    def scripted(learner, batches):
        weights.append(copy_weights(learner.model))
        return evaluate(learner, batches) | ({"accuracy": accuracies.pop(0)} if accuracies else {})

    monkeypatch.setattr(Learner, "evaluate", scripted)
    return accuracies, weights


def test_the_best_epoch_is_the_one_tested_and_kept(script, monkeypatch):
    (accuracies, weights), tested, result = script, [], Evaluator.result

    def watched(evaluator, split):
        tested.append(copy_weights(evaluator.scorer.model))
        return result(evaluator, split)

    monkeypatch.setattr(Evaluator, "result", watched)
    accuracies += [0.1, 0.2, 0.9, 0.3, 0.4]
    run = trained(*TINY, "epochs=5")
    summary = run.summary()
    assert (summary["epochs"], summary["best_epoch"], summary["val"]["accuracy"]) == (5, 3, 0.9)
    assert len(tested) == 1
    assert_same_weights(tested[0], weights[2])
    assert_same_weights(run.checkpoint("best")["model"], weights[2])
    assert_same_weights(run.checkpoint("last")["model"], weights[4])


@pytest.mark.parametrize(
    ("overrides", "epochs"),
    [
        ("scheduler=cosine", 16),
        ("scheduler=constant", 12),
        ("scheduler=cosine early_stopping.patience=3", 5),
        ("early_stopping.patience=3 early_stopping.min_delta=0.2", 4),
        ("scheduler=constant early_stopping=none", 16),
    ],
)
def test_early_stopping_on_a_flat_stretch(script, overrides, epochs):
    script[0].extend([0.4, 0.5] + [0.45] * 13 + [0.9])
    loop = looped(*TINY, "epochs=16", "early_stopping.tolerance=0", *overrides.split())
    assert (len(loop.history), loop.early_stopping.epoch) == (epochs, 16 if epochs == 16 else 2)


@pytest.mark.parametrize(
    ("tolerance", "accuracy", "loss", "best"),
    [
        (0.01, 0.867, 0.39, 2),
        (0, 0.867, 0.39, 1),
        (0.01, 0.86, 0.39, 1),
        (0.01, 0.874, 0.44, 1),
        (0.01, 0.876, 0.44, 2),
    ],
)
def test_a_lower_loss_makes_up_for_a_fall_within_the_tolerance(tolerance, accuracy, loss, best):
    stopping = EarlyStopping("accuracy", None, tolerance=tolerance)
    stopping.update(1, {"accuracy": 0.875, "loss": 0.43}, torch.nn.Identity())
    stopping.update(2, {"accuracy": accuracy, "loss": loss}, torch.nn.Identity())
    assert stopping.epoch == best


@pytest.mark.parametrize("bad_step", [6, 8])
def test_a_nan_stops_the_run_at_its_step_and_is_never_saved(monkeypatch, tmp_path, bad_step):
    step, steps = Learner.step, []

    def poisoned(learner, *arguments):
        steps.append(None)
        if len(steps) == bad_step:
            learner.model.head.weight.data.fill_(math.nan)
        return step(learner, *arguments)

    monkeypatch.setattr(Learner, "step", poisoned)
    monkeypatch.setattr("trainer.engine.guards.SHORT_EPOCH_SECONDS", 0)
    with pytest.raises(RunError, match=re.escape(f"step {bad_step} (epoch 2). Try a lower rate")):
        trained(*TINY, "output=run")
    run = Run(tmp_path / "run")
    assert (run.summary()["status"], run.summary()["best_epoch"]) == ("failed", 1)
    assert all(t.isfinite().all() for name in ("best", "last") for t in run.checkpoint(name)["model"].values())


def test_a_step_reads_nothing_back_from_the_device(monkeypatch):
    loop = assembled("data.limit=100", "clip=1", "penalty.l1=1e-5", "data.augment.cutout=4").loop
    with monkeypatch.context() as patch:
        for name in ("item", "tolist", "cpu", "numpy", "__bool__", "__float__"):
            patch.setattr(torch.Tensor, name, lambda _, name=name: pytest.fail(f"a step called {name}"))
        loss = loop.learner.step(next(loop.train.iterate_epoch(0)), 1.0, loop.metric_state)
    assert loss > 0


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_learns_and_scores_in_full(precision):
    loop = assembled(*TINY, f"precision={precision}", "epochs=6").loop
    seen = set()
    loop.learner.model.head.register_forward_hook(lambda head, _, output: seen.add((head.training, output.dtype)))
    loop.run(Reporter(), Signals())
    assert seen == {(True, torch.bfloat16 if precision == "bf16" else torch.float16), (False, torch.float32)}
    assert loop.history[-1]["val_loss"] < loop.history[0]["val_loss"]
