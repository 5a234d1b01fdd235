"""Gets a pretrained model's files from the Hugging Face hub's cache, from the hub, or from a directory."""

import json
from dataclasses import dataclass
from pathlib import Path

from trainer.errors import UsageError, did_you_mean, reason

WEIGHTS_FILENAME = "model.safetensors"
SHARD_INDEX_FILENAME = "model.safetensors.index.json"
# The commits of the default encoders, so that a push to their `main` doesn't change results.
PINNED_REVISIONS = {
    "intfloat/e5-base-v2": "f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "timm/vit_small_patch14_dinov2.lvd142m": "4610ca143709d58a633b6397a74412c2c3842454",
}


class MissingFileError(UsageError):
    """A model that exists, but lacks the requested file."""


@dataclass
class ModelRepository:
    """The files of one model, all from one commit.

    Attributes:
        name: The model's name on the hub, or its directory.
        offline_override: An override that needs no download, for error messages.
        revision: The commit. If None, the first file that is fetched sets it. A directory has none.
    """

    name: str
    offline_override: str
    revision: str | None = None

    def fetch_file(self, filename: str) -> Path:
        """Return the local path of `filename`, and download it if it isn't cached."""
        directory = Path(self.name).expanduser()
        if directory.is_dir():
            if not (directory / filename).is_file():
                raise MissingFileError(f"{directory} has no {filename}.")
            return directory / filename
        try:
            path = self._download(filename, self.revision) if self.revision else self._download_first_file(filename)
        except Exception as error:  # the errors of the hub's client and its HTTP library share no class
            raise self._translate_error(error, filename) from None
        if path.parent.parent.name == "snapshots":
            self.revision = path.parent.name
        return path

    def fetch_weights(self) -> list[Path]:
        """Return the paths of the safetensors file or its shards, each checked for truncation."""
        try:
            paths = [self.fetch_file(WEIGHTS_FILENAME)]
        except UsageError as error:
            # Offline, a file that doesn't exist can't be told from one that isn't cached.
            if not isinstance(error, MissingFileError) and not self._is_cached(SHARD_INDEX_FILENAME):
                raise
            try:
                index_path = self.fetch_file(SHARD_INDEX_FILENAME)
            except MissingFileError:
                raise MissingFileError(f"{error} Weights are read only in the safetensors format.") from None
            paths = [self.fetch_file(filename) for filename in _read_shard_filenames(index_path)]
        for path in paths:
            _validate_safetensors(path)
        return paths

    def _download_first_file(self, filename: str) -> Path:
        """Download from the pinned revision if there is one and the hub serves it, and otherwise from `main`."""
        pinned_revision = PINNED_REVISIONS.get(self.name)
        if pinned_revision:
            try:
                return self._download(filename, pinned_revision)
            except Exception as error:  # a mirror may serve only `main`
                if _get_status_code(error) not in (403, 404) and not self._is_cached(filename):
                    raise
        return self._download(filename, "main")

    def _download(self, filename: str, revision: str) -> Path:
        import huggingface_hub

        # hf_hub_download alone would ask the hub on every run whether `main` has moved.
        cached_path = huggingface_hub.try_to_load_from_cache(self.name, filename, revision=revision)
        if isinstance(cached_path, str):
            return Path(cached_path)
        return Path(huggingface_hub.hf_hub_download(self.name, filename, revision=revision))

    def _is_cached(self, filename: str) -> bool:
        import huggingface_hub
        from huggingface_hub.errors import HFValidationError

        revisions = [self.revision] if self.revision else [PINNED_REVISIONS.get(self.name), "main"]
        try:
            return any(
                isinstance(huggingface_hub.try_to_load_from_cache(self.name, filename, revision=revision), str)
                for revision in revisions
            )
        except HFValidationError:
            return False

    def _translate_error(self, error: Exception, filename: str) -> UsageError:
        from huggingface_hub import errors

        path = Path(self.name).expanduser()
        directory_hint = did_you_mean(path.name, (entry.name for entry in path.parent.glob("*") if entry.is_dir()))
        offline_hint = f"With {self.offline_override}, nothing is downloaded."
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__ else error
        match cause:
            case errors.HFValidationError():
                message = f"There is no directory {self.name}, and it is not a valid hub model name.{directory_hint}"
            case errors.GatedRepoError():
                message = (
                    f"{self.name} is a gated model. Accept its terms on its page of the Hugging Face hub, and then "
                    "run `hf auth login` or set HF_TOKEN."
                )
            case errors.RepositoryNotFoundError():
                message = (
                    f"{self.name} is neither a directory nor a public model on the Hugging Face hub.{directory_hint} "
                    "For a private model, run `hf auth login` or set HF_TOKEN."
                )
            case errors.RevisionNotFoundError():
                message = f"The Hugging Face hub has no revision {self.revision or 'main'} of {self.name}."
            case errors.RemoteEntryNotFoundError():
                return MissingFileError(f"{self.name} has no {filename} on the Hugging Face hub.")
            case errors.OfflineModeIsEnabled():
                message = (
                    f"{self.name} is not a directory, its {filename} is not cached, and HF_HUB_OFFLINE forbids a "
                    f"download.{directory_hint} {offline_hint}"
                )
            case _:
                message = (
                    f"Can't get {filename} of {self.name} from the Hugging Face hub: {reason(cause).splitlines()[0]}\n"
                    "Check the name and the network, or set the environment variable HF_ENDPOINT to a mirror."
                    f"{directory_hint} {offline_hint}"
                )
        return UsageError(message)


def _get_status_code(error: Exception) -> int | None:
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    return getattr(response, "status_code", None)


def _read_shard_filenames(index_path: Path) -> list[str]:
    try:
        filenames = sorted(set(json.loads(index_path.read_bytes())["weight_map"].values()))
        is_valid = bool(filenames) and all(Path(filename).name == filename for filename in filenames)
    except (ValueError, KeyError, TypeError, AttributeError):
        is_valid = False
    if not is_valid:
        raise UsageError(f"{index_path} is corrupt: expected a weight_map from tensor names to file names.")
    return filenames


def _validate_safetensors(path: Path) -> None:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy"):  # compares the header's offsets with the file's size
            return
    except (OSError, SafetensorError) as error:
        raise UsageError(
            f"{path.resolve()} is truncated or corrupt ({error}). Replace it; in the hub's cache, delete it to "
            "download it again."
        ) from None
