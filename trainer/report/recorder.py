"""Passes what the loop does on to the run's folder, TensorBoard and the terminal."""

from typing import Any, Protocol

from rich.text import Text

from trainer.engine.reporter import Reporter, Row
from trainer.report.board import Board
from trainer.report.layout import fields
from trainer.report.terminal import Display, epoch_cells, result
from trainer.report.text import run_argument, short
from trainer.run.folder import Run


class Findings(Protocol):
    """What a run shows beyond its scores: `shown` in the terminal, and `files` in its folder."""

    shown: list[Text]
    files: list[str]

    def after_epoch(self, epoch: int) -> None: ...

    def conclude(self) -> dict[str, Any]: ...

    def commands(self, run: str) -> dict[str, str]: ...


class Recorder(Reporter):
    """The reporter of the main process."""

    def __init__(
        self, run: Run, board: Board, display: Display, facts: dict[str, Any], findings: Findings, needs_trust: bool
    ) -> None:
        self.run, self.board, self.display, self.facts, self.findings = run, board, display, facts, findings
        self.summary: dict[str, Any] = {"status": "running", "epochs": 0, "best_epoch": 0, "val": {}} | facts
        self.lines: list[str] = []
        self.needs_trust = needs_trust

    def say(self, text: Text) -> None:
        self.display.say(text)
        self.run.log(text.plain)

    def report_step(self, step: int, total_steps: int) -> None:
        self.display.step(step, total_steps)

    def report_epoch(self, row: Row, epochs: int, is_best: bool) -> None:
        cells = epoch_cells(row, self.summary["monitor"])
        self.display.epoch(int(row["epoch"]), epochs, cells, is_best)
        named = "  ".join(f"{heading} {cell}" for heading, cell in cells.items())
        self.lines.append(f"epoch {row['epoch']}/{epochs}  {named}{' *' if is_best else ''}")
        if row["epoch"] > self.board.epochs:  # a run that goes on from previous.pt has logged it already
            self.board.epoch(row)
            self.findings.after_epoch(int(row["epoch"]))

    def save_checkpoint(self, checkpoint: dict[str, Any], epochs: int) -> None:
        """Write the checkpoint and the summary. `last.pt` comes first, since the rest can be made from it."""
        best, history = checkpoint["best"], checkpoint["history"]
        self.facts["planned_epochs"] = self.summary["planned_epochs"] = epochs  # a time limit keeps changing it
        self.run.keep_previous()
        self.run.write_checkpoint("last", checkpoint | {"facts": self.facts})
        if best["epoch"] != self.summary["best_epoch"]:
            self.run.write_checkpoint("best", {"model": best["weights"], "epoch": best["epoch"], "val": best["scores"]})
        self.board.flush()
        self.run.write_history(history)
        seconds = sum(row["seconds"] for row in history)
        self.summary |= {"epochs": len(history), "best_epoch": best["epoch"], "seconds": seconds, "val": best["scores"]}
        self.summary["peak_epoch"] = best.get("peak", best)["epoch"]
        self._flush()

    def record_status(self, status: str, **details: Any) -> None:
        self.summary = self.run.summary() | {"status": status} | details  # as of the last save that succeeded
        self._flush()
        if status in ("finished", "pruned"):
            self.board.result(self.summary)
            self.board.flush()
            self.run.drop_previous()

    def finish_run(self) -> None:
        self.record_status("finished", **self.findings.conclude())
        place, shown = short(self.run.path), [*self.findings.shown, result(self.summary)]
        self.run.log("\n".join(text.plain for text in shown))
        next_steps = {"run": place, "with": ", ".join(self.findings.files), "curves": f"trainer board {place}"}
        next_steps |= self.findings.commands(run_argument(self.run.path, self.needs_trust))
        self.display.conclude(Text("\n\n").join([*shown, fields({k: v for k, v in next_steps.items() if v})]))

    def _flush(self) -> None:
        self.run.write_summary(self.summary)
        self.run.log("\n".join(self.lines))
        self.lines.clear()
