"""A ranking as a table in the terminal, as curves, and as a CSV file."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from trainer.report.differences import distinguishing, implied, spelled, varying
from trainer.report.layout import console, fields, filled, fits, prose, row_line, widths_of
from trainer.report.ranking import Entry, Group, contests, grouped, within_noise
from trainer.report.spreadsheet import as_csv
from trainer.report.text import duration, number, setting, short
from trainer.run.outputs import output_file

STYLES = {"running": "yellow", "failed": "red", "pruned": "dim", "interrupted": "yellow"}
MOST_CURVES = 10
NOISE = "The top two are within the noise: the order between them may be chance."
UNRANKED = "These runs have no validation split, so they are not ranked: choosing by test score would bias it."


def print_leaderboard(entries: Sequence[Entry]) -> None:
    out, rankings = console(), contests(entries)
    for index, ranking in enumerate(rankings):
        if len(rankings) > 1:
            out.print(prose(("\n" if index else "") + title(ranking, rankings), "bold"))
        out.print(table(ranking, entries))
        if defaults := implied([entry for group in ranking for entry in group.entries]):
            out.print("\nThese differ too, as defaults. Set one to hold it the same.", style="yellow")
            for cause, overrides in defaults.items():
                out.print(Text(cause, "cyan"), filled(overrides, 2), sep="\n")
        for line in _verdict(ranking, entries):
            out.print(line)


def rows_of(ranking: Sequence[Group], everyone: Sequence[Entry]) -> list[dict[str, str]]:
    """Return each row's cells by their headings: its place, its runs, its settings and its results."""
    keys, named, rows = distinguishing(ranking), run_names(everyone), []
    unfinished = any(group.first.status != "finished" for group in ranking)
    is_ranked = ranking[0].first.has_validation
    score_heading = f"{'val' if is_ranked else 'test'} {ranking[0].first.summary.get('monitor', 'score')}"
    for place, group in enumerate(ranking, 1):
        first, summaries = group.first, [entry.summary for entry in group.entries]
        epoch, epochs, seconds = (
            statistics.fmean(summary.get(key, 0) for summary in summaries)
            for key in ("best_epoch", "epochs", "seconds")
        )
        row = {
            "#": str(place) if is_ranked and first.status == "finished" else "",
            "run": ",".join(named[entry.run.path] for entry in group.entries),
            **{key: setting(first.settings.get(key, "-")) for key in keys},
            score_heading: _mean(group.scores if is_ranked else _get_test_scores(group)),
            "parameters": f"{first.summary['parameters']:,}" if "parameters" in first.summary else "-",
            "best epoch": f"{epoch:.0f}/{epochs:.0f}" if epochs else "-",
            "time": duration(seconds),
        }
        rows.append(row | ({"status": first.status} if unfinished else {}))
    return rows


def table(ranking: Sequence[Group], everyone: Sequence[Entry], most: int | None = None) -> Text:
    """Return the first `most` rows, and every running one. Settings that don't fit in columns go below their row."""
    keys, named, rows = distinguishing(ranking), run_names(everyone), rows_of(ranking, everyone)
    for stacked, below in ((False, []), (True, []), (False, keys), (False, ["run", *keys])):
        headings = [heading for heading in rows[0] if heading not in below]
        top = _on_two_lines(headings) if stacked else [headings]
        widths = widths_of([*top, *([row[heading] for heading in headings] for row in rows)])
        if fits(widths):
            break
    names = 2 + len(keys) - len(below)
    lines = [Text(row_line(cells, widths, names), "cyan") for cells in top]
    for place, (group, row) in enumerate(zip(ranking, rows, strict=True), 1):
        if most and place > most and group.first.status != "running":
            continue
        style = STYLES.get(group.first.status, "bold" if place == 1 and group.first.has_validation else "")
        lines.append(Text(row_line([row[heading] for heading in headings], widths, names), style))
        words = [named[entry.run.path] for entry in group.entries] if "run" in below else []
        if words := words + [spelled(group.first, [key]) for key in below if key in group.first.settings]:
            lines.append(Text(filled(words, widths[0] + 4), style))
    return Text("\n").join(lines)


def _on_two_lines(headings: list[str]) -> list[list[str]]:
    """Break each heading after its last dot or space."""
    cuts = [max(heading.rfind("."), heading.rfind(" ")) + 1 for heading in headings]
    pairs = [(heading[:cut].rstrip(), heading[cut:]) for heading, cut in zip(headings, cuts, strict=True)]
    return [list(line) for line in zip(*pairs, strict=True)]


def draw_curves(path: Path, ranking: Sequence[Group], everyone: Sequence[Entry]) -> bool:
    """Draw the best rows' curves on one chart, and return whether any had an epoch to draw."""
    from trainer.report.sweep_plots import draw_comparison  # which imports matplotlib

    keys, scored = distinguishing(ranking), [group for group in ranking if group.scores]
    named = run_names(everyone)
    lines = [
        (spelled(group.first, keys) or named[group.first.run.path], [entry.run.history() for entry in group.entries])
        for group in scored[:MOST_CURVES]
    ]
    if lines := [(label, histories) for label, histories in lines if all(histories)]:
        draw_comparison(path, lines, scored[0].first.summary["monitor"], len(scored))
    return bool(lines)


def _get_test_scores(group: Group) -> list[float]:
    scores = [entry.summary.get("test", {}).get(entry.summary.get("monitor")) for entry in group.entries]
    return [score for score in scores if score is not None]


def _mean(scores: list[float]) -> str:
    if len(scores) > 1:
        mean, deviation = statistics.fmean(scores), statistics.stdev(scores)
        spread = f"{deviation:.4f}" if deviation < 1e-3 <= abs(mean) else number(deviation)
        return f"{number(mean)} ± {spread} (n={len(scores)})"
    return number(scores[0] if scores else None)


def run_names(everyone: Sequence[Entry]) -> dict[Path, str]:
    """Return each run's path from the folder that all are in; or its whole path, if they are on several drives."""
    paths = [entry.run.path for entry in everyone]
    parents = {path.parent for path in paths}
    shared = next((top for top in paths[0].parents if all(one.is_relative_to(top) for one in parents)), None)
    return {path: (path.relative_to(shared) if shared else path).as_posix() for path in paths}


def title(ranking: list[Group], rankings: list[list[Group]]) -> str:
    first = ranking[0].first
    shared = set.intersection(*(set(other[0].first.contest) for other in rankings))
    own = [part for part in first.contest if "=" in part and part not in shared and not part.endswith("=None")]
    own += [spelled(first, ["data.target"])] if first.settings.get("data.target") else []
    return f"{' '.join([first.data_name, *own])}, by {first.summary['monitor']}"


def winner(ranking: Sequence[Group]) -> dict[str, str]:
    """Return the best run's folder, its row's test score and its command, by their labels; or nothing."""
    if not (finished := _finished(ranking)):
        return {}
    best, monitor = finished[0].best, finished[0].first.summary["monitor"]
    tests = _get_test_scores(finished[0])
    test = f"{monitor} {_mean(tests)}"
    if len(tests) == 1 and (ends := best.summary.get("interval", {}).get(monitor)):
        test += f", 95% interval {number(ends[0])} to {number(ends[1])}"
    return {"best": short(best.run.path), "test": test, "command": best.command}


def is_close(ranking: Sequence[Group]) -> bool:
    return len(finished := _finished(ranking)) > 1 and within_noise(*finished[:2])


def _finished(ranking: Sequence[Group]) -> list[Group]:
    return [group for group in ranking if group.first.status == "finished" and group.scores]


def _verdict(ranking: list[Group], everyone: Sequence[Entry]) -> list[Text]:
    named = run_names(everyone)
    failed = [group.first for group in ranking if group.first.status == "failed"]
    lines = [
        prose(f"{','.join(named[entry.run.path] for entry in alike)} failed: {alike[0].summary.get('error')}", "red")
        for alike in grouped(failed, lambda entry: entry.summary.get("error"))
    ]
    if not ranking[0].first.has_validation:
        lines.append(prose(UNRANKED, "yellow"))
    if is_close(ranking):
        lines.append(Text(NOISE, "yellow"))
    if best := winner(ranking):
        lines.append(fields(best))
    return [Text(), *lines] if lines else []


def write_csv(path: Path, entries: Sequence[Entry]) -> None:
    keys, rows = varying(entries), []
    for entry in (entry for ranking in contests(entries) for group in ranking for entry in group.entries):
        summary = entry.summary
        row = {"run": str(entry.run.path)} | {key: entry.settings.get(key) for key in keys}
        row |= {"status": entry.status, "metric": summary.get("monitor"), "score": entry.score}
        row |= {"best_epoch": summary.get("best_epoch"), "epochs_run": summary.get("epochs")}
        row["parameters"] = summary.get("parameters")
        row |= {f"{split}_{name}": value for split in ("val", "test") for name, value in summary.get(split, {}).items()}
        rows.append(row | {"seconds": summary.get("seconds"), "error": summary.get("error"), "command": entry.command})
    with output_file(path, [entry.run for entry in entries]) as file:
        file.write(as_csv(rows))
