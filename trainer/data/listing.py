"""Finds labelled files: in a folder for each class, with or without train, val and test above them."""

import os
import unicodedata
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from trainer.data.directory_names import (
    find_annotation_pair,
    find_split_names,
    is_auxiliary_name,
    parse_split_name,
)
from trainer.errors import UsageError, summarise

JUNK = ("__macosx", "__pycache__", "@eadir", "$recycle.bin")


class Item(NamedTuple):
    path: Path
    label: str
    origin: str


def list_folder(root: Path, origin: str, suffixes: Container[str], notes: list[str]) -> list[Item]:
    """List the files in `root`'s class directories, or, if `origin` is "train", in those of its split directories."""
    if not root.is_dir():
        raise UsageError(f"There is no folder {root}.")
    if origin != "train":
        return _list_classes(root, origin, suffixes, notes)
    directories = _list_directories(root, suffixes)
    if len(directories) == 1 and _list_directories(directories[0], suffixes):  # as an archive unpacks
        return list_folder(directories[0], origin, suffixes, notes)
    splits = _find_splits(directories, suffixes)
    if not splits:
        _reject_split_names(root, directories)
        return _list_classes(root, origin, suffixes, notes)
    for directory in directories:
        if directory not in splits:
            notes.append(
                f"{directory} was left out: it is not a train, val or test folder with a folder for each class."
            )
    return [
        item
        for directory, split in splits.items()
        for item in _list_classes(_unwrap_directory(directory, suffixes), split, suffixes, notes)
    ]


def split_of(name: str) -> str | None:
    """Return the split that a directory's name mentions, also in names such as training_set and seg_test."""
    return parse_split_name(name).split


def _find_splits(directories: list[Path], suffixes: Container[str]) -> dict[Path, str]:
    """Return the split of each directory that holds one's classes, or {} if `directories` are the classes."""
    names = {directory: parse_split_name(directory.name) for directory in directories}
    splits = {}
    classes = {}
    for directory, name in names.items():
        children = _list_directories(_unwrap_directory(directory, suffixes), suffixes) if name.split else []
        if name.split and len(children) >= (2 if name.split == "train" else 1):
            splits[directory] = name.split
            classes[directory] = {child.name.casefold() for child in children}
    train_directories = [directory for directory, split in splits.items() if split == "train"]
    if not train_directories:
        return {}
    train_directory = train_directories[0]
    siblings = [path for path in directories if path not in train_directories and not is_auxiliary_name(path.name)]
    shares_classes = any(classes.get(sibling, set()) & classes[train_directory] for sibling in siblings)
    qualifiers = ("", names[train_directory].qualifier)
    has_other_split = any(names[sibling].split and names[sibling].qualifier in qualifiers for sibling in siblings)
    if not siblings or shares_classes or has_other_split:
        return splits
    if names[train_directory].qualifier:  # a class such as train_station
        return {}
    raise UsageError(
        f"{train_directory} is either the training split, with the classes "
        f"{summarise(sorted(classes[train_directory]), 3)}, or a class beside "
        f"{summarise([sibling.name for sibling in siblings], 3)}. For a split, set data.path={train_directory}. "
        "For a class, rename it or move its files out of their subdirectories."
    )


def _reject_split_names(root: Path, directories: list[Path]) -> None:
    split_names = find_split_names([directory.name for directory in directories])
    if split_names:
        raise UsageError(
            f"{summarise(split_names, 4)} in {root} name splits, not classes, and there is no training split with a "
            "directory for each class. Put each class's files in a directory of its own, as in train/cat/, or set "
            "data.path to a table of file names and labels. If they are classes, rename them."
        )


def _list_classes(root: Path, origin: str, suffixes: Container[str], notes: list[str]) -> list[Item]:
    directories = _list_directories(root, suffixes)
    if not directories:
        raise UsageError(f"{root} needs a folder for each class, with that class's files inside.")
    annotation_pair = find_annotation_pair([directory.name for directory in directories])
    if annotation_pair:
        raise UsageError(
            f"{' and '.join(annotation_pair)} in {root} name inputs and their annotations, not classes. Segmentation "
            "and detection are not supported: data.path needs a directory for each class. If they are classes, "
            "rename them."
        )
    unlabelled_files = [
        path
        for path in list_visible(root)
        if path.is_file() and path.suffix.lower() in suffixes and path.stem.lower() not in ("license", "readme")
    ]
    if unlabelled_files:
        count = len(unlabelled_files)
        notes.append(f"Files left out for being in no class's folder: {count:,}, such as {unlabelled_files[0]}.")
    return [
        Item(file, unicodedata.normalize("NFC", directory.name), origin)  # macOS stores Korean names decomposed
        for directory in directories
        for file in files_below(directory, suffixes)
    ]


def _list_directories(parent: Path, suffixes: Container[str]) -> list[Path]:
    """Return the subdirectories that have a file with one of `suffixes` at any depth."""
    return [path for path in list_visible(parent) if path.is_dir() and any(files_below(path, suffixes))]


def _unwrap_directory(directory: Path, suffixes: Container[str]) -> Path:
    """Descend from train/ to train/train/, which unpacking one archive per split creates."""
    children = _list_directories(directory, suffixes)
    is_wrapper = [child.name for child in children] == [directory.name] and _list_directories(children[0], suffixes)
    return children[0] if is_wrapper else directory


def match_case(items: list[Item]) -> list[Item]:
    """Spell a class in val and test as train does."""
    known = {item.label for item in items if item.origin == "train"}
    spelling = {label.casefold(): label for label in sorted(known)}
    return [i if i.label in known else i._replace(label=spelling.get(i.label.casefold(), i.label)) for i in items]


def for_testing(items: list[Item], notes: list[str]) -> list[Item]:
    """Keep, of a folder that has its own splits, the test one, or else the validation one."""
    for origin in ("test", "val"):
        if chosen := [item for item in items if item.origin == origin]:
            notes.append(f"This folder has splits of its own, and only the {origin} one is scored.")
            return chosen
    return items


def list_visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not _is_junk(path.name))


def files_below(folder: Path, suffixes: Container[str]) -> Iterator[Path]:
    for parent, children, names in os.walk(folder):
        children[:] = sorted(name for name in children if not _is_junk(name))
        paths = (Path(parent, name) for name in sorted(names) if not _is_junk(name))
        yield from (path for path in paths if path.suffix.lower() in suffixes)


def _is_junk(name: str) -> bool:
    return name.startswith(".") or name.lower() in JUNK
