"""Write runs and sweeps up as one HTML file that needs no network."""

import argparse
from pathlib import Path

from trainer.cli.loading import add_trust, find_folders, read_entries, split_settings, tell
from trainer.errors import UsageError
from trainer.report.text import print_result, short
from trainer.run.outputs import output_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "words", nargs="+", metavar="RUN_OR_SWEEP", help="folders or `latest`; and settings such as data.path=moved.csv"
    )
    add("-o", "--output", type=Path, metavar="FILE.html", help="default: report.html, in the first one's folder")
    add("--title", help="default: the name of the data")
    add_trust(parser)


def run(arguments: argparse.Namespace) -> None:
    names, settings = split_settings(arguments.words)
    if not names:
        raise UsageError("Name a run's or a sweep's folder, or `latest`.")
    folders = find_folders(names)
    output = arguments.output.expanduser() if arguments.output else folders[0] / "report.html"
    if output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"A report is written as .html, which a browser can print as PDF. Rename {output.name}.")
    entries = read_entries(folders)

    with output_file(output, [entry.run for entry in entries]) as file:
        from trainer.inference.write_up import write_up
        from trainer.report.page import as_html

        page = write_up(folders, entries, settings, arguments.trust, tell)
        file.write(as_html(page, arguments.title).encode(errors="backslashreplace"))
    print_result(f"Wrote {short(output)}")
