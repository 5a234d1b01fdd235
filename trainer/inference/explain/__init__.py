"""What a trained model has learned, and why it answers as it does. With several targets, it is about the first."""

from collections.abc import Callable, Sequence
from typing import Any

from trainer.data.dataset import Dataset, note_failures
from trainer.errors import UsageError
from trainer.inference.explain.base import Explainer
from trainer.inference.explain.columns import ColumnExplainer, TableExplainer
from trainer.inference.explain.images import ImageExplainer
from trainer.inference.explain.suspects import suspects
from trainer.inference.explain.words import SubwordExplainer, WordExplainer
from trainer.inference.predictor import Predictor
from trainer.schema import Columns, FigureData

# By the kind of input.
EXPLAINERS: dict[str, type[Explainer]] = {
    "image": ImageExplainer,
    "table": TableExplainer,
    "series": ColumnExplainer,
    "text": WordExplainer,
    "subwords": SubwordExplainer,
}


def explainer_for(predictor: Predictor) -> Explainer:
    kind, *other_kinds = (field.kind for field in predictor.schema.inputs.values())
    if predictor.schema.per_token or (kind != "table" and set(other_kinds) - {"table"}):
        return Explainer(predictor)  # only a table's explainer passes on other texts and images
    return EXPLAINERS.get(kind, Explainer)(predictor)


def explain(predictor: Predictor, given: Sequence[Any], tell: Callable[[str], None]) -> list[FigureData]:
    """Explain the answers for the `given` inputs; or, without any, the model on the run's own data."""
    explainer = explainer_for(predictor)
    if not given:
        return _of_run(explainer, predictor.data())
    if not explainer.most_inputs:
        raise UsageError("This kind of run is explained as a whole. Leave the inputs out.")
    reading, parts, most = predictor.reading("predict"), list[Columns](), explainer.most_inputs
    for part in predictor.source.read_each(given, reading):
        note_failures(part, reading)
        parts += [Columns(part.inputs, places=part.places, names=part.names)[~part.failed]] if part.inputs else []
        if sum(map(len, parts)) > most:
            reading.notes.append(f"Only the first {most} inputs are explained.")
            break
    for note in dict.fromkeys(reading.notes):
        tell(note)
    if not sum(map(len, parts)):
        raise UsageError("No input could be read.")
    return explainer.of_inputs(Columns.join(parts)[:most])


def _of_run(explainer: Explainer, data: Dataset) -> list[FigureData]:
    if not (figures := [*explainer.of_held_out(data.test), *suspects(explainer.evaluator, data)]):
        raise UsageError("There is nothing to explain in this kind of run. `trainer report` shows what there is.")
    return figures
