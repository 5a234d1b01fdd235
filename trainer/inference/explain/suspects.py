"""The labels that are likeliest to be wrong: those that the model contradicts most surely, in any split."""

import numpy as np
import torch

from trainer.data.dataset import Dataset
from trainer.evaluation.evaluator import Evaluator
from trainer.schema import FigureData
from trainer.tasks.task import Answers

MOST, SHOWN = 1000, 18


def suspects(evaluator: Evaluator, data: Dataset) -> list[FigureData]:
    """List the examples whose label the model contradicts."""
    if data.schema.per_token or data.train.related:
        return []
    task, splits = evaluator.task.tasks[0], {"train": data.train, "val": data.val, "test": data.test}
    if data.out_of_fold:  # a member that has not seen a label can't have memorised it
        splits = {"train": data.val, "test": data.test}
    splits = {name: split for name, split in splits.items() if len(split)}
    answers = [evaluator.answers(split)[0] for split in splits.values()]
    names = np.repeat(list(splits), [len(split) for split in splits.values()]).tolist()
    rows, targets, outputs = Answers.join(one for own in answers for one in own)
    if (margins := task.error_margins(targets, outputs)) is None:
        return []
    if not (count := min(int((margins > 0).sum()), MOST)):
        return []
    worst = margins.nan_to_num(-torch.inf).argsort(descending=True, stable=True)[:count]
    found = [(names[one], int(rows[one])) for one in worst.tolist()]
    spelled = zip(
        task.spell_targets(targets[worst]), task.spell_outputs(outputs[worst]), margins[worst].tolist(), strict=True
    )
    table = [
        {"example": str(splits[name].columns.name(row)), "place": splits[name].columns.place(row), "split": name}
        | {"label": label, "prediction": prediction, "doubt": round(doubt, 4)}
        for (name, row), (label, prediction, doubt) in zip(found, spelled, strict=True)
    ]
    if all(row["place"] == row["example"] for row in table):
        table = [{key: cell for key, cell in row.items() if key != "place"} for row in table]
    inputs = (evaluator.take(splits[name], torch.tensor([row])).inputs[0] for name, row in found[:SHOWN])
    pictures = [one for one in map(data.schema.input.preview, inputs) if not isinstance(one, str)]
    images = torch.cat(pictures).permute(0, 2, 3, 1).cpu().numpy() if pictures else None
    return [FigureData("suspects", {"rows": table[:SHOWN], "images": images}, table)]
