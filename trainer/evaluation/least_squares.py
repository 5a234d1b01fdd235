"""The closed-form solution of a linear model, and its coefficients in the columns' own units."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, cast

import torch
from rich.text import Text
from torch import nn

from trainer.data.batches import EvalBatches
from trainer.data.dataset import Dataset
from trainer.evaluation.evaluator import Evaluator
from trainer.models.linear import Linear
from trainer.report.layout import columns
from trainer.report.spreadsheet import write_rows
from trainer.report.text import number
from trainer.schema import Batch, Scores

MOST_SOLVED, MOST_SHOWN = 4000, 25  # features, coefficients


class Solved(NamedTuple):
    scores: Scores
    table: Text


def closed_form(evaluator: Evaluator, data: Dataset, folder: Path) -> Solved | None:
    """Solve a linear model whose input can name its coefficients. Both sets of them also go to a file."""
    trained, schema = evaluator.model, data.schema
    field, targets = cast(Any, schema.input), cast(Any, schema.targets)
    if not isinstance(trained, Linear) or len(schema.inputs) > 1 or not hasattr(field, "coefficients"):
        return None
    if field.shape[0] > MOST_SOLVED or not all(target.continuous for target in targets):
        return None
    exact = solve(trained, EvalBatches(data.train, evaluator.feed))
    rows, cells = [], []
    for index, target in enumerate(targets):
        ours, theirs = (
            field.coefficients(
                [target.std * w for w in head.weight[index].tolist()], target.decode(head.bias[index].item())
            )
            for head in (trained.head, exact.head)
        )
        prefix = f"{target.name}: " if len(targets) > 1 else ""
        rows += [{"target": target.name, "term": t, "trained": ours[t], "closed_form": theirs[t]} for t in ours]
        cells += [[prefix + term, number(ours[term]), number(theirs[term])] for term in ours]
    write_rows(folder / "coefficients.csv", rows)
    table = columns(["coefficient", "trained", "closed form"], cells[:MOST_SHOWN])
    return Solved(evaluator.with_model(exact).scores(data.test), table)


def solve(model: Linear, batches: Iterable[Batch]) -> Linear:
    """Return a copy of the model with the least-squares weights. The normal equations are summed batch by batch."""
    exact = copy.deepcopy(model)
    outputs, features = exact.head.weight.shape
    grams = torch.zeros(outputs, features + 1, features + 1).double()
    moments = torch.zeros(outputs, features + 1).double()
    for (inputs,), targets, *_ in batches:
        rows = nn.functional.pad(inputs.cpu().double(), (0, 1), value=1.0)
        for output, values in enumerate(torch.cat(targets, 1).cpu().double().T):
            known = ~values.isnan()
            grams[output] += rows[known].T @ rows[known]
            moments[output] += rows[known].T @ values[known]
    # One-hot columns add up to the constant one, so the matrix is singular.
    weights = (torch.linalg.pinv(grams, hermitian=True, rtol=1e-11) @ moments[..., None])[..., 0]
    exact.head.load_state_dict({"weight": weights[:, :-1], "bias": weights[:, -1]})
    return exact
