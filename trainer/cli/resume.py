"""Go on with a run or a sweep from where it stopped."""

import argparse

from trainer.cli.loading import add_trust, find
from trainer.run.find import is_sweep
from trainer.run.folder import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's or a sweep's folder, or `latest`")
    parser.add_argument("overrides", nargs="*", help="such as epochs=30, device=cpu or search.trials=50")
    add_trust(parser)


def run(arguments: argparse.Namespace) -> None:
    from trainer.config.saved import apply_resume_overrides, saved_config
    from trainer.report.layout import console
    from trainer.report.terminal import Terminal, result

    folder = find(arguments.run)
    if is_sweep(folder):
        from trainer.sweep.driver import resume_sweep

        resume_sweep(folder, arguments.overrides, arguments.trust)
        return
    stopped = Run(folder, arguments.trust)
    summary = stopped.summary()
    config, changes = apply_resume_overrides(saved_config(stopped), arguments.overrides)
    if summary["status"] == "finished" and not changes:
        console().print(result(summary))
        timed = config["time_limit"] and summary["epochs"] != config["epochs"]
        more = f"time_limit={2 * config['time_limit']:g}" if timed else f"epochs={2 * summary['planned_epochs']}"
        console().print(f"\nThis run is complete. To train it further, add {more}.")
        return

    from trainer.training.train import resume

    resume(stopped, config, Terminal(), changes)
