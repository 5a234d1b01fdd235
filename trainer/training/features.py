"""Runs frozen encoders once over the data, and saves their weights once for a run."""

import hashlib
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from trainer.config.settings import Settings
from trainer.data.batches import BatchPreprocessor
from trainer.data.builtin.download import data_root
from trainer.data.cache import cached_features
from trainer.data.dataset import Dataset
from trainer.data.storage import Split
from trainer.engine.precision import set_tf32
from trainer.errors import UsageError
from trainer.models.pretrained import Pretrained, encoders_of
from trainer.run.folder import Run

CACHE_VERSION = 3  # raised when features are computed or stored differently, so that older ones aren't used


def get_encoder_cache_directory(settings: Settings) -> Path:
    return data_root(settings.data.get("root") or os.environ.get("TRAINER_DATA")) / "encoders"


def use_frozen_encoders(
    model: nn.Module,
    data: Dataset,
    feed: BatchPreprocessor,
    settings: Settings,
    is_resuming: bool,
    saved_weights: dict[str, Tensor] | None,
) -> Dataset:
    """Detach the model's frozen encoders, and return `data` with their features; or `data` itself if it is augmented.

    Args:
        model: May contain `Pretrained` encoders.
        data: The encoded splits.
        feed: Preprocesses the encoders' inputs.
        settings: The run's settings.
        is_resuming: Whether a checkpoint will be loaded.
        saved_weights: The detached encoders' weights. A run that began with augmentation has them in its checkpoints.
    """
    encoders = encoders_of(model).values()
    is_augmented = settings.augmenting.varies
    frozen = [encoder for encoder in encoders if encoder.frozen]
    if data.out_of_fold and len(frozen) < len(encoders):
        raise UsageError("Members that share a body would see each other's folds. To fine-tune, set model.members=1.")
    if not frozen or (not saved_weights and (is_resuming or is_augmented)):
        return data
    model.load_state_dict(saved_weights or {}, strict=False)
    for encoder in frozen:
        encoder.detach_network()
    if is_augmented:
        return data
    data = embed_dataset(data, frozen, feed, get_encoder_cache_directory(settings))
    for encoder in [] if is_resuming or settings.transfer.start_from else frozen:
        encoder.fit(data.train.inputs[list(data.schema.inputs).index(encoder.name)])
    return data


def embed_dataset(data: Dataset, encoders: list[Pretrained], feed: BatchPreprocessor, cache_directory: Path) -> Dataset:
    """Return the data with the encoders' features in place of their inputs."""
    train, val, test = embed_splits([data.train, data.val, data.test], encoders, feed, cache_directory)
    return replace(data, train=train, val=val, test=test)


def embed_splits(
    splits: list[Split], encoders: list[Pretrained], feed: BatchPreprocessor, cache_directory: Path
) -> list[Split]:
    """Return the splits with the encoders' features in place of their inputs."""
    encoders_by_index = {list(feed.schema.inputs).index(encoder.name): encoder for encoder in encoders}
    files = {
        index: cache_directory / f"{_get_cache_key(encoder, feed)}.features"
        for index, encoder in encoders_by_index.items()
    }

    @torch.no_grad()
    def embed(index: int, stored: Tensor) -> Tensor:
        with set_tf32(feed.device, False):
            return encoders_by_index[index].embed(feed.preprocess(index, stored.to(feed.device)))

    def embed_split(split: Split) -> Split:
        features = {
            index: cached_features(split.inputs[index], partial(embed, index), files[index], f"encoding {encoder.name}")
            for index, encoder in encoders_by_index.items()
        }
        return split.with_features(
            features, [split.inputs[index] for index in encoders_by_index if encoders_by_index[index].keeps_input]
        )

    return [embed_split(split) if len(split) else split for split in splits] if encoders else splits


def _get_cache_key(encoder: Pretrained, feed: BatchPreprocessor) -> str:
    scaling = [getattr(feed.schema.inputs[encoder.name], name, None) for name in ("shape", "mean", "std")]
    return _hash_weights(encoder.module.state_dict(), CACHE_VERSION, encoder.out_features, scaling)


def save_encoders(model: nn.Module, run: Run, cache_directory: Path) -> None:
    """Give the run the weights of the networks that are detached. Runs share one file where the disk allows links."""
    repositories = [encoder.repository for encoder in encoders_of(model).values() if encoder.repository]
    revisions = {repository.name: repository.revision for repository in repositories if repository.revision}
    if revisions:
        run.record_encoder_revisions(revisions)
    weights = {
        f"{name}.network.{key}": tensor
        for name, encoder in encoders_of(model).items()
        for network in encoder.detached
        for key, tensor in network.state_dict().items()
    }
    if weights:
        run.write_encoders(weights, cache_directory / f"{_hash_weights(weights)}.safetensors")


def _hash_weights(weights: dict[str, Tensor], *extra_values: object) -> str:
    """Hash a sample of every tensor, which tells trained networks apart in a hundredth of the time."""
    digest = hashlib.blake2b(repr((list(weights), extra_values)).encode(), digest_size=12)
    for tensor in weights.values():
        digest.update(tensor.flatten()[::101].cpu().numpy().tobytes())
    return digest.hexdigest()
