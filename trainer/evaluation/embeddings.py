"""What a model's head is given for some examples, which TensorBoard's projector shows."""

import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from trainer.data.batches import EvalBatches
from trainer.data.storage import Split
from trainer.evaluation.evaluator import Evaluator
from trainer.report.projector import THUMBNAIL, write_projector
from trainer.schema.capabilities import get_capabilities

MOST_EXAMPLES, MOST_NUMBERS = 1000, 250_000


def project(evaluator: Evaluator, split: Split, folder: Path) -> None:
    """Write the projector's files, if the model has a hidden layer and answers once for each example."""
    schema, dense = evaluator.feed.schema, [one for one in evaluator.model.modules() if isinstance(one, nn.Linear)]
    head: Any = get_capabilities(evaluator.model).head
    head = head if hasattr(head, "in_features") else dense[-1] if dense else None
    if schema.per_token or head is None:
        return
    has_no_hidden_layer = set(evaluator.model.parameters()) <= set(head.parameters())
    if has_no_hidden_layer and not split.cached_indices:
        return
    rows = split.sample(min(MOST_EXAMPLES, max(100, MOST_NUMBERS // head.in_features)))
    vectors: list[Tensor] = []
    pictures, true, predicted, task = [], [], [], evaluator.task.tasks[0]
    with head.register_forward_pre_hook(lambda _, inputs: vectors.append(inputs[0].flatten(1).cpu())):
        for batch, outputs in evaluator.scorer.predict(EvalBatches(split, evaluator.feed, rows)):
            true += task.spell_targets(batch.targets[0].cpu())
            predicted += task.spell_outputs(evaluator.task.split(outputs)[0].cpu())
            own = evaluator.take(split, batch.rows) if 0 in batch.cached_indices else batch
            if not isinstance(shown := schema.input.preview(own.inputs[0]), str):
                stride = math.ceil(max(shown.shape[2:]) / THUMBNAIL)
                pictures.append(shown[:, :, ::stride, ::stride].permute(0, 2, 3, 1).cpu())
    if [len(part) for part in vectors] != [len(part) for part in rows.split(evaluator.feed.batch_size)] or not true:
        return  # the head is not called once on each batch
    labels = {"true": true, "predicted": predicted, "example": [str(split.columns.name(row)) for row in rows.tolist()]}
    write_projector(folder, torch.cat(vectors).numpy(), labels, torch.cat(pictures).numpy() if pictures else None)
