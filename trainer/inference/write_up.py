"""Gathers what a report shows: a comparison for each sweep, and a chapter on each named run or sweep's best."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from trainer.data.dataset import Dataset
from trainer.errors import UsageError
from trainer.inference.explain import explainer_for
from trainer.inference.layers import LayerTable
from trainer.inference.predictor import Predictor
from trainer.report import leaderboard
from trainer.report.differences import distinguishing, implied
from trainer.report.gallery import draw_figures
from trainer.report.page import Chapter, Page, Picture, Section, Table
from trainer.report.ranking import Entry, contests
from trainer.report.terminal import headline, score_cells, verdict
from trainer.report.text import setting
from trainer.run.find import is_sweep
from trainer.schema import FigureData

Tell = Callable[[str], None]
SETTING_GROUPS = ("model", "optimizer", "scheduler", "loss", "penalty", "data.augment")
VALIDATION_NOTE = "The validation split chose the best epoch."
TEST_NOTE = "The test split was scored once, and the baseline ignores its input."


def write_up(folders: list[Path], entries: list[Entry], settings: Sequence[str], trusted: bool, tell: Tell) -> Page:
    inside = {folder: [one for one in entries if _is_in(one, folder)] for folder in folders}
    chapters = [_comparison(f"Comparison: {folder.name}", own) for folder, own in inside.items() if len(own) > 1]
    if len(single := [own[0] for own in inside.values() if len(own) == 1]) > 1:
        chapters.append(_comparison("Comparison", single))
    for entry in _featured(inside.values()):
        predictor = Predictor(entry.run.path, ["device=cpu", *settings], trusted)
        name = leaderboard.run_names(entries)[entry.run.path]
        chapters.append(Chapter(f"{entry.choices['model']}: run {name}", _sections(entry, predictor, tell)))
    if not chapters:
        raise UsageError(f"{folders[0]} has not finished. Go on with `trainer resume`, and then write the report.")
    names = dict.fromkeys(entry.data_name for entry in entries)
    return Page(f"Training on {', '.join(names)}", chapters)


def _is_in(entry: Entry, folder: Path) -> bool:
    return entry.run.path.resolve().is_relative_to(folder.resolve())


def _featured(folders: Iterable[list[Entry]]) -> list[Entry]:
    """Return the best finished run in each folder, for each data and metric that it has."""
    featured: dict[Path, Entry] = {}
    for inside in folders:
        winners = [ranking[0].best for ranking in contests(inside) if ranking[0].first.status == "finished"]
        featured |= {entry.run.path: entry for entry in winners}
    return list(featured.values())


def _comparison(heading: str, entries: list[Entry]) -> Chapter:
    sweeps = [entry for entry in entries if entry.run.path.name == "0" and is_sweep(entry.run.path.parent)]
    sections = [Section("", [entry.run.origin()["command"] for entry in sweeps])]
    for ranking in (rankings := contests(entries)):
        rows, everyone = leaderboard.rows_of(ranking, entries), [entry for group in ranking for entry in group.entries]
        table = Table([list(rows[0]), *(list(row.values()) for row in rows)], 2 + len(distinguishing(ranking)))
        sentences = [f"By its defaults, {cause} also has {', '.join(own)}." for cause, own in implied(everyone).items()]
        sentences += [leaderboard.NOISE] if leaderboard.is_close(ranking) else []
        if best := leaderboard.winner(ranking):
            sentences.append(f"The ranking is by validation. On the test split, the first has {best['test']}.")
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "compared_curves.png")
            pictures = [Picture.read(path)] if leaderboard.draw_curves(path, ranking, entries) else []
        title = leaderboard.title(ranking, rankings) if len(rankings) > 1 else "Leaderboard"
        sections.append(Section(title, table=table, sentences=sentences, pictures=pictures))
    if scores := [file for entry in sweeps if (file := entry.run.path.with_name("scores.png")).is_file()]:
        sections.append(Section("The score against each setting", pictures=list(map(Picture.read, scores))))
    return Chapter(heading, sections)


def _sections(entry: Entry, predictor: Predictor, tell: Tell) -> list[Section]:
    summary, layers = entry.summary, LayerTable.of(predictor.model, predictor.schema)
    splits_note = f"{VALIDATION_NOTE} {TEST_NOTE}" if entry.has_validation else TEST_NOTE
    said = [headline(summary), splits_note, *summary.get("remarks", []), *filter(None, [verdict(summary)])]
    try:
        data = predictor.data()
    except UsageError as error:
        tell(f"The report has no mistakes or explanations. {error}")
        counts = ", ".join(f"{count:,} {split}" for split, count in summary["examples"].items())
        about = Section("Data", facts={"data": f"{entry.data_name}: {predictor.schema.describe()}", "splits": counts})
        about.sentences, findings = ["The data was not at hand, so mistakes and explanations are left out."], []
    else:
        about = Section("Data", facts=data.describe(entry.data_name), sentences=list(dict.fromkeys(data.reading.notes)))
        findings = _findings(predictor, data, tell)
    return [
        Section("How to reproduce it", [entry.command], _settings(entry)),
        about,
        Section("Layers", table=Table(layers.cells(), 2), sentences=[f"{layers.caption}."]),
        Section("Curves", pictures=_pictures([predictor.curves()], tell)),
        Section("Scores", table=Table(score_cells(summary)), sentences=said),
        *(section for section in findings if section.pictures),
    ]


def _findings(predictor: Predictor, data: Dataset, tell: Tell) -> list[Section]:
    figures = predictor.evaluator.figures(data.test, predictor.evaluator.result(data.test), data.val)
    explanations = [] if predictor.schema.per_token else explainer_for(predictor).of_held_out(data.test)
    return [
        Section("Mistakes", pictures=_pictures(figures, tell)),
        Section("What it has learned", pictures=_pictures(explanations, tell)),
    ]


def _settings(entry: Entry) -> dict[str, str]:
    """Return the run's settings as a line for each group, and what it ran on."""
    facts, settings, origin = {}, entry.settings, entry.run.origin()
    for group in SETTING_GROUPS:
        own = {key.removeprefix(f"{group}."): value for key, value in settings.items() if key.startswith(f"{group}.")}
        spelled = [f"{key}={setting(value)}" for key, value in own.items() if value is not None]
        facts[group] = ", ".join([*filter(None, [entry.choices.get(group)]), *spelled])
    facts["run"] = f"{entry.summary['epochs']} epochs, batch {entry.summary['step_size']}, seed {settings['seed']}"
    versions = ", ".join(f"{name} {version}" for name, version in origin.get("versions", {}).items())
    return facts | {"device": entry.summary["device"], "versions": versions}


def _pictures(figures: list[FigureData], tell: Tell) -> list[Picture]:
    with tempfile.TemporaryDirectory() as scratch:
        for note in draw_figures(figures, Path(scratch)):
            tell(note)
        return [Picture.read(Path(scratch, f"{figure.name}{figure.suffix}.png")) for figure in figures]
