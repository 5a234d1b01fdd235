"""Builds data, model, task and loop from the settings. It is the one place where they meet."""

import math
import time
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from trainer.config.settings import Settings, build, locate_target
from trainer.data.batches import BatchPreprocessor, EvalBatches, TrainSteps
from trainer.data.dataset import Dataset
from trainer.engine.batch_norm import MAX_EXAMPLES, BatchNormCalibrator, find_batch_norm_layers
from trainer.engine.budget import StepBudget, TimeBudget, TimeLimit
from trainer.engine.device import choose_device
from trainer.engine.distributed import DistributedContext
from trainer.engine.early_stopping import EarlyStopping
from trainer.engine.graph import GraphedLearner, should_use_graphs
from trainer.engine.learner import Learner
from trainer.engine.loop import Loop
from trainer.engine.parameters import build_parameter_groups
from trainer.engine.precision import choose_precision
from trainer.engine.reporter import Reporter
from trainer.engine.schedules import Plateau, Schedule
from trainer.engine.signals import Signals
from trainer.errors import UsageError, suggest
from trainer.metrics import ACCURACY, LOSS, PERPLEXITY, find_metric
from trainer.report.board import Node
from trainer.schema import Schema
from trainer.schema.capabilities import get_capabilities
from trainer.tasks.multi import MultiTask, count_targets
from trainer.training import transfer
from trainer.training.checks import check_compiler, check_model
from trainer.training.components import Components
from trainer.training.dataset_cache import DatasetCache
from trainer.training.features import use_frozen_encoders
from trainer.training.loading import load_data
from trainer.training.model import build_model
from trainer.training.supervised_step import SupervisedStep
from trainer.values import Stopping

AUTO_PATIENCE = 10
INIT_SAMPLE_SIZE = 1000  # training examples, for a model that fits its initial weights
SHUTDOWN_SECONDS = 0.3
PLOTTING_SECONDS = 1.0


def build_components(
    settings: Settings,
    world: DistributedContext,
    saved_schema: dict[str, Any] | None = None,
    start_time: float | None = None,
    encoder_weights: dict[str, torch.Tensor] | None = None,
    dataset_cache: DatasetCache | None = None,
) -> Components:
    """Load the data, and build the model and the loop.

    Args:
        settings: The run's settings.
        world: The processes that train together.
        saved_schema: The schema of a run that is about to load a checkpoint.
        start_time: When a time limit starts, on the monotonic clock; by default now. Downloads don't count.
        encoder_weights: The saved weights of such a run's frozen encoders.
        dataset_cache: Supplies the data, if an earlier run has loaded the same.
    """
    start_time = time.monotonic() if start_time is None else start_time
    _resolve_hardware(settings, world)  # refuses a wrong device before the data is read
    data = load_data(settings, saved_schema or transfer.get_expected_inputs(settings), dataset_cache)
    start_time += min(data.reading.waited, time.monotonic() - start_time)  # a sweep's later trials haven't waited
    return assemble_components(settings, data, world, start_time, bool(saved_schema), encoder_weights)


def assemble_components(
    settings: Settings,
    data: Dataset,
    world: DistributedContext,
    start_time: float = 0.0,
    is_resuming: bool = False,
    encoder_weights: dict[str, torch.Tensor] | None = None,
) -> Components:
    """Build the model and the loop for loaded `data`. `is_resuming` skips the initial weights."""
    device, precision, advice = _resolve_hardware(settings, world)
    model, task, train, graph = _build_checked_model(settings, data, device, world)
    feed = train.feed
    load_start_time = time.monotonic()
    if not is_resuming:
        transfer.load_initial_weights(
            model, settings, EvalBatches(data.train, feed.alone(), data.train.sample(INIT_SAMPLE_SIZE))
        )
        start_time += time.monotonic() - load_start_time  # they may have been downloaded
    body_lr_scale = transfer.configure_body(model, settings)
    feature_data = use_frozen_encoders(model, data, feed, settings, is_resuming, encoder_weights)
    if feature_data is not data:
        data = feature_data
        train = _build_train_steps(settings, data, feed)
    fine_tunes = get_capabilities(model).is_pretrained and not (
        settings.transfer.freeze or settings.transfer.start_from
    )
    if fine_tunes and not is_resuming:
        model.load_state_dict(_train_head(settings, data), strict=False)
    if not world.is_main:
        torch.manual_seed(settings.seed + world.rank)  # the same initial weights, but different dropout masks

    optimizer = build(settings.optimizer, build_parameter_groups(model, body_lr_scale))
    uses_graphs = should_use_graphs(
        settings.graph, [model, task, *feed.preprocessors], optimizer, device, world, precision
    )
    learner = (GraphedLearner if uses_graphs else Learner)(
        model,
        task,
        optimizer,
        SupervisedStep(task, get_capabilities(model).has_member_axis),
        device=device,
        world=world,
        precision=precision,
        compiled=settings.compile,
        clip=settings.clip,
        penalty=settings.penalty,
        ema_decay=settings.ema,
    )
    recomputes_batch_norm = settings.recompute_batch_norm and bool(find_batch_norm_layers(model))
    schedule = build(settings.scheduler, _build_budget(settings, data, len(train), start_time, recomputes_batch_norm))
    calibrator = BatchNormCalibrator(learner, train, schedule) if recomputes_batch_norm else None
    stopping = _build_early_stopping(settings.early_stopping, task, schedule, data)
    val_batches = EvalBatches(data.val, feed) if len(data.val) else None
    if val_batches is None and isinstance(schedule, Plateau):
        raise UsageError(
            "scheduler=plateau follows the validation score, but data.val_size=0 leaves no validation data. "
            "Set data.val_size above 0, or use scheduler=cosine."
        )
    loop = Loop(learner, train, val_batches, schedule, stopping, calibrator)
    return Components(settings, data, task, feed, loop, graph, [*data.reading.notes, *filter(None, [advice])])


def build_untrained_model(settings: Settings) -> tuple[nn.Module, Schema]:
    """Build and check the model on the CPU. The data sizes it, and no weights are loaded."""
    data = load_data(settings, transfer.get_expected_inputs(settings))
    return _build_checked_model(settings, data, torch.device("cpu"), DistributedContext())[0], data.schema


def _resolve_hardware(settings: Settings, world: DistributedContext) -> tuple[torch.device, str, str]:
    """Return the device, the precision, and any advice on a GPU that can't be used."""
    device, _, advice = choose_device(settings.device, world.local_rank, world.size)
    if settings.compile:
        check_compiler(device)
    return device, choose_precision(settings.precision, device, locate_target(settings.network)), advice


def _build_checked_model(
    settings: Settings, data: Dataset, device: torch.device, world: DistributedContext
) -> tuple[nn.Module, MultiTask, TrainSteps, list[Node]]:
    """Return a new model, the task and training steps that it was checked against, and its layer graph."""
    feed = BatchPreprocessor(
        data.schema, device, _resolve_batch_size(settings, len(data.train)), world.rank, world.size
    )
    train = _build_train_steps(settings, data, feed)
    task = MultiTask(data.schema, settings.loss, count_targets(data.schema, data.train.all_targets())).to(device)
    torch.manual_seed(settings.seed)
    model = build_model(settings.network, data.schema, device)
    return model, task, train, check_model(model, task, train)


def _build_train_steps(settings: Settings, data: Dataset, feed: BatchPreprocessor) -> TrainSteps:
    return TrainSteps(data.train, feed, settings.augmenting, settings.accumulate, settings.seed)


def _train_head(settings: Settings, data: Dataset) -> dict[str, torch.Tensor]:
    """Train the head on the frozen body's features, since a new head's gradients would distort pretrained weights."""
    unaugmented_data = {key: value for key, value in settings.data.items() if key != "augment"}
    head_overrides: Any = {"epochs": "auto", "time_limit": None, "compile": False, "ema": 0.0, "data": unaugmented_data}
    loop = assemble_components(
        replace(settings, model=settings.model | {"freeze": True}, **head_overrides), data, DistributedContext()
    ).loop
    loop.run(Reporter(), Signals())
    return loop.early_stopping.weights


def _resolve_batch_size(settings: Settings, example_count: int) -> int:
    """Resolve the setting. `auto` is a power of two that gives an epoch about `auto_batch_steps`."""
    if settings.batch_size != "auto":
        return settings.batch_size
    return min(max(2 ** round(math.log2(example_count / settings.auto_batch_steps)), 16), settings.auto_batch_limit)


def _build_budget(
    settings: Settings, data: Dataset, steps_per_epoch: int, start_time: float, recomputes_batch_norm: bool
) -> StepBudget:
    epochs = settings.epochs
    auto = settings.auto_epochs
    if epochs == "auto":
        epochs = min(max(round(auto.steps / steps_per_epoch), auto.least), auto.most)
    if not settings.time_limit:
        return StepBudget(epochs or 1, steps_per_epoch)
    train_count = len(data.train.all_targets()[0])
    test_count = len(data.test.all_targets()[0])
    val_count = len(data.val.all_targets()[0]) if len(data.val) else 0
    if recomputes_batch_norm:  # which is timed as part of each validation
        val_count += train_count * min(MAX_EXAMPLES, len(data.train)) // len(data.train)
    # The last validation, a sample of the training split, and the test split.
    final_scoring_fraction = (1.5 * val_count + test_count) / train_count
    reserved_seconds = SHUTDOWN_SECONDS + (PLOTTING_SECONDS if settings.figures else 0)
    # The rest of the time is for refitting on all of the data.
    time_fraction = len(data.train) / (len(data.train) + len(data.whole or ()))
    limit = TimeLimit(
        time_fraction * settings.time_limit,
        start_time,
        val_count / train_count,
        final_scoring_fraction,
        reserved_seconds,
        settings.compile,
    )
    return TimeBudget(epochs, steps_per_epoch, limit)


def _build_early_stopping(stopping: Stopping, task: MultiTask, schedule: Schedule, data: Dataset) -> EarlyStopping:
    monitor = task.monitor if stopping.monitor == "auto" else stopping.monitor
    metrics = task.metric_names
    if monitor not in metrics:
        raise UsageError(f"early_stopping.monitor: this data has no metric '{monitor}'. {suggest(monitor, metrics)}")
    patience = stopping.patience
    if patience == "auto":  # an annealed run peaks at its end, even after a long plateau
        patience = None if schedule.anneals else AUTO_PATIENCE
    sample_size = len(data.val)
    if sample_size and data.schema.per_token and find_metric(monitor) in (LOSS, PERPLEXITY, ACCURACY):
        sample_size = len(data.val.all_targets()[0])  # these are means over tokens
    return EarlyStopping(monitor, patience, stopping.min_delta, stopping.tolerance, sample_size)
