"""The MLP on tables, beside scikit-learn on the same splits and features.

usage: python benchmarks/own_data.py FOLDER [NAME...]

FOLDER holds tables/housing.csv, tables/titanic.csv and tables/bank.csv.
docs/benchmarks.md says where each comes from.
"""

import statistics
import sys

import numpy as np
import torch
from harness import row, train
from sklearn import ensemble, linear_model, metrics

from trainer.config.compose import Composer
from trainer.config.overrides import quote
from trainer.config.settings import Settings
from trainer.data.batches import EvalBatches
from trainer.engine.distributed import DistributedContext
from trainer.training.build import build_components

JOBS = {
    "housing": ("r2", "data=table data.path={}/tables/housing.csv model=mlp data.target=median_house_value"),
    "titanic": ("accuracy", "data=table data.path={}/tables/titanic.csv model=mlp data.target=Survived data.folds=5"),
    "bank": ("auc", "data=table data.path={}/tables/bank.csv model=mlp data.target=y"),
    "himmelblau": ("r2", "experiment=himmelblau"),
}


def peers(overrides: list[str], metric: str) -> list[float]:
    """The test scores of a linear model and of gradient boosting."""
    parts = build_components(Settings.of(Composer().config([quote(line) for line in overrides])), DistributedContext())
    splits = []
    for split in (parts.data.train, parts.data.test):
        batches = list(EvalBatches(split, parts.feed))
        x, y = torch.cat([batch.inputs[0] for batch in batches]), torch.cat([batch.targets[0] for batch in batches])
        known = ~y.flatten().isnan()
        splits.append((x[known].double().numpy(), y.flatten()[known].numpy()))
    (x, y), (test_x, test_y) = splits
    if metric == "r2":
        rivals = linear_model.Ridge(1e-3), ensemble.HistGradientBoostingRegressor(random_state=0)
    else:
        rivals = linear_model.LogisticRegression(max_iter=2000), ensemble.HistGradientBoostingClassifier(random_state=0)

    def score(fitted: object) -> float:
        if metric == "auc":
            return metrics.roc_auc_score(test_y, fitted.predict_proba(test_x)[:, 1])
        return fitted.score(test_x, test_y)

    return [score(rival.fit(x, y)) for rival in rivals]


if __name__ == "__main__":
    row("Data", "Metric", "train", "Linear", "Boosting", "Baseline", "Seconds")
    for name in sys.argv[2:] or JOBS:
        metric, command = JOBS[name]
        shared = [word.format(sys.argv[1]) for word in command.split()]
        folds = [[*shared, f"data.fold={fold}"] for fold in range(5 if "data.folds" in command else 1)]
        runs = [train(*overrides) for overrides in folds]
        ours, trivial = (f"{statistics.fmean(run[s][metric] for run in runs):.4f}" for s in ("test", "baseline"))
        rivals = [peers(overrides, metric) for overrides in folds]
        theirs = [f"{score:.4f}" for score in np.mean(rivals, 0)]
        row(name, metric, ours, *theirs, trivial, f"{statistics.fmean(run['wall'] for run in runs):.0f}")
