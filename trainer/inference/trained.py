"""A run from Python."""

import random
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from trainer.config.types import check_value
from trainer.errors import UsageError
from trainer.inference.evaluate import evaluate
from trainer.inference.output import up_to_first_answer
from trainer.inference.predict import predictions
from trainer.inference.predictor import Predictor
from trainer.tasks.task import Decoding
from trainer.values import Count, Probability


class Trained:
    """A run's best weights with its fitted preprocessing. `trainer.train` and `trainer.load` return one.

    Attributes:
        path: The run's folder.
        summary: What its `summary.json` holds.
        model: The network, in evaluation mode. It takes inputs that are already scaled.
    """

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.path: Path = predictor.run.path
        self.summary: dict[str, Any] = predictor.run.summary()
        self.model: nn.Module = predictor.model

    def __repr__(self) -> str:
        return f"Trained({str(self.path)!r})"

    def _repr_png_(self) -> bytes | None:
        """Return the curves, which a notebook then shows for this run."""
        return curves.read_bytes() if (curves := self.path / "curves.png").exists() else None

    def predict(
        self,
        inputs: Any,
        top_k: int = 1,
        *,
        probabilities: bool = False,
        threshold: float | None = None,
        positive: str | None = None,
    ) -> pd.DataFrame:
        """Predict for one input or a list. To a text model a `str` is a sentence, a `Path` a file."""
        self.model.eval()
        top_k, threshold = check_value("top_k", top_k, Count), check_value("threshold", threshold, Probability | None)
        decoding = Decoding(top_k, probabilities, threshold, None if positive is None else str(positive))
        parts = predictions(self._predictor, self._predictor.source.as_list(inputs), decoding, warnings.warn)
        rows = pd.concat([*up_to_first_answer(parts), *parts], ignore_index=True)
        rows = rows[[*rows.columns.drop("problem"), "problem"]]
        one_for_each = isinstance(inputs, pd.Series) or (isinstance(inputs, pd.DataFrame) and "row" in rows)
        if one_for_each and len(rows) == len(inputs):
            return rows.drop(columns="row", errors="ignore").set_axis(inputs.index)
        return rows

    def evaluate(self, data: str | Path | None = None) -> dict[str, float]:
        """Return the metrics on a labelled file or folder, or else on the run's test split."""
        self.model.eval()
        return evaluate(self._predictor, data, warnings.warn)[0].scores

    def generate(
        self, prompt: str = "", length: int = 500, temperature: float = 0.8, top_k: int | None = None, seed: int = 0
    ) -> str:
        """Return the prompt and its continuation, from a run on a corpus."""
        task: Any = self._predictor.task.tasks[0]
        if not task.continues_text:
            raise UsageError("Only a run on data=corpus continues a text. Use predict.")
        return task.continue_text(self.model.eval(), prompt, length, temperature, top_k, seed)

    def export(self, path: str | Path, int8: bool = False) -> None:
        from trainer.inference.export import export

        if self._predictor.feed.device.type != "cpu":
            raise UsageError("A model is exported from the CPU. Load it without a device.")
        state = random.getstate()  # which quantising draws from on Windows
        try:
            export(self._predictor, Path(path).expanduser(), int8)
        finally:
            random.setstate(state)
