"""A run from start to end: its directory, its reports and its status."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress

from rich.text import Text

from trainer.config.settings import Config, Settings
from trainer.config.trust import foreign_targets
from trainer.engine.distributed import DistributedContext, init_distributed
from trainer.engine.memory import explain_out_of_memory
from trainer.engine.reporter import Reporter, ShouldPrune, never_prune
from trainer.engine.signals import Signals
from trainer.errors import TrainerError, WriteError, reason
from trainer.evaluation.evaluator import Evaluator
from trainer.evaluation.findings import Findings
from trainer.report.board import Board
from trainer.report.layout import fields, prose
from trainer.report.recorder import Recorder
from trainer.report.terminal import Display
from trainer.report.text import run_argument, short
from trainer.run.find import restarted_run
from trainer.run.folder import Run
from trainer.run.origin import Origin, launch_id, restarts
from trainer.run.place import claimed, locked
from trainer.training.build import build_components
from trainer.training.components import Components
from trainer.training.dataset_cache import DatasetCache
from trainer.training.features import get_encoder_cache_directory, save_encoders
from trainer.training.refit import refit_forecaster
from trainer.training.resume import restore_checkpoint


def train(config: Config, origin: Origin, display: Display) -> Run:
    """Train a new run. Its directory is created only after the data and the model have been checked.

    Args:
        config: The composed config.
        origin: The command's overrides and start time, which are recorded.
        display: Where progress is shown.
    """
    settings = Settings.of(config)
    with init_distributed() as world, ExitStack() as stack:
        if world.all_reduce_max(restarts())[0] and (
            existing_run := world.call_on_main(lambda: restarted_run(config, launch_id()))
        ):
            _resume_in_context(existing_run, config, display, world)
            return existing_run

        def claim_run_directory() -> Run:
            title = f"{settings.choices['model']}_{settings.choices['data']}"
            run = Run(stack.enter_context(claimed(settings.output, title)))
            run.create(config, origin.record())
            return run

        with world.propagate_errors(), _explain_memory_errors(config):
            components = build_components(settings, world, start_time=origin.since)
        run = world.call_on_main(claim_run_directory)
        _run_loop(run, config, components, display)
        return run


def resume(
    run: Run,
    config: Config,
    display: Display,
    changes: Sequence[str] = (),
    should_prune: ShouldPrune = never_prune,
    dataset_cache: DatasetCache | None = None,
) -> None:
    """Continue a run from its last checkpoint.

    Args:
        run: A run that has been created, whether or not it has begun.
        config: The run's config, with `changes` applied.
        display: Where progress is preview_batch.
        changes: The overrides that were applied, for the record.
        should_prune: Called with the history after each epoch; True ends the run as pruned.
        dataset_cache: Shared by runs that may reuse each other's data.
    """
    with init_distributed() as world:
        _resume_in_context(run, config, display, world, changes, should_prune, dataset_cache)


def _resume_in_context(
    run: Run,
    config: Config,
    display: Display,
    world: DistributedContext,
    changes: Sequence[str] = (),
    should_prune: ShouldPrune = never_prune,
    dataset_cache: DatasetCache | None = None,
) -> None:
    with ExitStack() as stack:
        world.call_on_main(lambda: stack.enter_context(locked(run.path)))
        checkpoint = world.call_on_main(run.latest_checkpoint)
        saved_schema = world.call_on_main(run.schema) if checkpoint else None
        encoder_weights = world.call_on_main(run.encoders) if checkpoint else None
        with world.propagate_errors(), _explain_memory_errors(config):
            components = build_components(
                Settings.of(config), world, saved_schema, encoder_weights=encoder_weights, dataset_cache=dataset_cache
            )
            notes = restore_checkpoint(components, checkpoint, changes) if checkpoint else []
        del checkpoint, encoder_weights
        if changes and world.is_main:
            run.amend(config, changes)
            notes.append(f"Changed: {' '.join(changes)}")
        _run_loop(run, config, components, display, notes, should_prune)


def _run_loop(
    run: Run,
    config: Config,
    components: Components,
    display: Display,
    notes: Sequence[str] = (),
    should_prune: ShouldPrune = never_prune,
) -> None:
    """Run the loop to its end and score the test split, or record why not."""
    loop = components.loop
    display = display if loop.world.is_main else Display()
    with Signals() as signals, _open_reporter(run, config, components, display, notes) as reporter:
        try:
            with _explain_memory_errors(config):
                with display.training(len(loop.train), loop.train.example_count, loop.step):
                    loop.run(reporter, signals, should_prune)
                if loop.finished:
                    refit_forecaster(run, components, display, signals)
                    reporter.finish_run()
                else:
                    reporter.record_status("pruned")
        except KeyboardInterrupt:
            reporter.record_status("interrupted")
            command = f"trainer resume {run_argument(run.path, bool(foreign_targets(config)))}"
            display.conclude(Text(f"Interrupted and saved in epoch {len(loop.history) + 1}. Go on with:\n{command}"))
            raise
        except Exception as error:
            with suppress(TrainerError):  # the disk may be what failed
                reporter.record_status("failed", error=reason(error), retry=isinstance(error, WriteError))
            raise


def _explain_memory_errors(config: Config) -> AbstractContextManager[None]:
    return explain_out_of_memory(config["batch_size"], config["accumulate"])


@contextmanager
def _open_reporter(
    run: Run, config: Config, components: Components, display: Display, notes: Sequence[str]
) -> Iterator[Reporter]:
    loop = components.loop
    data = components.data
    if not loop.world.is_main:
        yield Reporter()
        return
    run.write_schema(components.serialize_schema())
    save_encoders(loop.learner.model, run, get_encoder_cache_directory(components.settings))
    with closing(Board(run.path, config, loop.history)) as board:
        evaluator = Evaluator(loop.learner.model, components.task, components.feed)
        findings = Findings(components.settings, data, loop, evaluator, run.path, board)
        recorder = Recorder(run, board, display, components.collect_metadata(), findings, bool(foreign_targets(config)))
        recorder.say(fields(components.describe() | {"run": short(run.path)}))
        for note in dict.fromkeys((*components.notes, *notes)):
            recorder.say(prose(note, "yellow"))
        board.graph(components.graph)
        first_batch = next(loop.train.iterate_epoch(0)).batches[0]
        preview_batch = evaluator.take(data.train, first_batch.rows) if first_batch.cached_indices else first_batch
        board.inputs(data.schema.input.preview(preview_batch.inputs[0]))
        yield recorder
