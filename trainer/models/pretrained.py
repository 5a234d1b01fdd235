"""Pretrained networks that turn an image or a text into one vector. Their libraries are imported when one is built."""

from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn

from trainer.errors import UsageError, plural, reason, summarise
from trainer.hub import ModelRepository
from trainer.models.meta_init import build_uninitialized
from trainer.schema import Image, Subwords
from trainer.schema.batch import CachedFeatures
from trainer.schema.image import timm_recipe
from trainer.schema.subwords import PADDING

DEPTHS = (0.75, 1.0)  # of a text encoder, whose earlier layers keep what its last has been tuned to drop
MAX_DETAIL_LENGTH = 400  # characters of a library's error message


class Pretrained(nn.Module):
    """Gives (N, out_features) for the input `name`. Given `CachedFeatures` instead, it skips the network.

    Attributes:
        instead: The override that needs no download.
        repository: Where the pretrained weights come from, unless they are a file or there are none.
        keeps_input: Whether the model still needs the input itself, as a last argument, beside cached features.
    """

    network: Any
    mean: Tensor
    scale: Tensor
    out_features: int
    repository: ModelRepository | None = None
    keeps_input = False

    def __init__(self, name: str, instead: str) -> None:
        super().__init__()
        self.name, self.instead = name, instead
        self.detached: list[nn.Module] = []

    @property
    def module(self) -> Any:
        return self.detached[0] if self.detached else self.network

    @property
    def frozen(self) -> bool:
        return not any(parameter.requires_grad for parameter in self.module.parameters())

    def detach_network(self) -> None:
        """Take the network out of the model's state, since a run saves it once and not in each checkpoint."""
        self.detached = [self.network.eval()]
        del self.network

    def load_pretrained(self) -> None:
        raise NotImplementedError

    def embed(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def fit(self, features: Tensor) -> None:
        """Standardise the features from now on, as those of the training examples show."""
        features = self.normalise(features)
        self.mean.copy_(features.mean(0))
        self.scale.copy_(1 / features.std(0, correction=0).clamp(min=1e-3))

    def normalise(self, features: Tensor) -> Tensor:
        return features

    def _set_width(self, out_features: int) -> None:
        self.out_features = out_features
        self.register_buffer("mean", torch.zeros(out_features))
        self.register_buffer("scale", torch.ones(out_features))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.module.train(mode and not self.frozen)
        return self

    def forward(self, inputs: Tensor | CachedFeatures) -> Tensor:
        features = inputs.values if isinstance(inputs, CachedFeatures) else self.embed(inputs)
        return (self.normalise(features) - self.mean) * self.scale


class ImageEncoder(Pretrained):
    """A model of timm (Wightman, 2019). `pretrained` is whether it has the hub's weights, or a file of them."""

    def __init__(self, name: str, field: Image, model: str, pretrained: bool | str, instead: str) -> None:
        super().__init__(name, instead)
        self.model, self.file = model, pretrained if isinstance(pretrained, str) else None
        self.is_pretrained = bool(pretrained)
        self.options: dict[str, Any] = (
            {"img_size": (field.height, field.width)} if timm_recipe(model).fixed_input_size else {}
        )
        create_network = partial(self._create, pretrained=False)
        self.network = build_uninitialized(create_network) if pretrained else create_network()
        self._set_width(getattr(self.network, "head_hidden_size", self.network.num_features))

    def load_pretrained(self) -> None:
        if not self.is_pretrained:
            return
        from safetensors.torch import load_file

        overlay: dict[str, Any] = {"file": self.file, "custom_load": False}
        if not self.file:
            hub_name = timm_recipe(self.model).hf_hub_id
            if not hub_name:
                raise UsageError(
                    f"The hub has no weights for {self.model}. Set model.pretrained to a file, or to false."
                )
            self.repository = ModelRepository(hub_name, self.instead)
            shards = map(load_file, self.repository.fetch_weights())
            overlay["state_dict"] = {key: tensor for shard in shards for key, tensor in shard.items()}
        try:
            loaded = build_uninitialized(partial(self._create, pretrained=True, pretrained_cfg_overlay=overlay))
        except Exception as error:  # each format has its own
            details = " ".join(reason(error).split())[:MAX_DETAIL_LENGTH]
            raise UsageError(
                f"Can't get the weights of {self.model} from {self.file or 'the hub'}: {details}"
            ) from None
        self.network.load_state_dict(loaded.state_dict())

    def _create(self, **options: Any) -> Any:
        import timm

        return timm.create_model(self.model, num_classes=0, **self.options, **options)

    def embed(self, inputs: Tensor) -> Tensor:
        return self.module(inputs)

    def normalise(self, features: Tensor) -> Tensor:
        """Even out their scale, which differs widely between models, for the runs that don't `fit`."""
        return nn.functional.layer_norm(features, [self.out_features])


class TextEncoder(Pretrained):
    """A model of transformers (Wolf et al., 2020). A text is the mean of its tokens' states at each of DEPTHS."""

    def __init__(self, name: str, field: Subwords, instead: str) -> None:
        super().__init__(name, instead)
        import transformers

        self.encoder = field.encoder
        self.revision = field.revision
        # A run may be a stranger's, and these keys could name code to fetch.
        saved = {key: value for key, value in field.config.items() if "implementation" not in key and key != "auto_map"}
        if saved.get("model_type") not in transformers.CONFIG_MAPPING:
            raise UsageError(f"{field.encoder} needs code of its own, which is never run. Choose another encoder.")
        config = transformers.AutoConfig.for_model(**saved)
        if getattr(config, "is_encoder_decoder", False):
            raise UsageError(f"{field.encoder} has a decoder too. Choose an encoder, such as one of BERT's kind.")
        self.network = build_uninitialized(
            lambda: transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
        )
        if getattr(self.network, "pooler", None) is not None:
            self.network.pooler = None
        self.depths = sorted({round(share * config.num_hidden_layers) for share in DEPTHS})
        self._set_width(config.hidden_size * len(self.depths))

    def load_pretrained(self) -> None:
        import transformers

        self.repository = ModelRepository(self.encoder, self.instead, self.revision)
        directory = self.repository.fetch_weights()[0].parent
        verbosity = transformers.logging.get_verbosity()
        had_progress_bar = transformers.logging.is_progress_bar_enabled()
        transformers.logging.set_verbosity_error()  # it would list the weights of heads that aren't used
        transformers.logging.disable_progress_bar()
        try:
            loaded, report = type(self.network).from_pretrained(
                directory,
                config=self.network.config,
                use_safetensors=True,
                ignore_mismatched_sizes=True,  # they are reported below, by name
                output_loading_info=True,
            )
        finally:
            transformers.logging.set_verbosity(verbosity)
            if had_progress_bar:
                transformers.logging.enable_progress_bar()
        self._validate_loading_report(report)
        weights = loaded.state_dict()
        self.network.load_state_dict({key: weights[key] for key in self.network.state_dict()})

    def _validate_loading_report(self, report: dict[str, Any]) -> None:
        """Refuse weights that transformers has initialised at random. The pooler isn't used, so it may be absent."""
        used_keys = self.network.state_dict().keys()
        missing_keys = sorted(used_keys & set(report["missing_keys"]))
        if missing_keys:
            unexpected_keys = sorted(report["unexpected_keys"])
            hint = f" It has these instead: {summarise(unexpected_keys, 3)}." if unexpected_keys else ""
            raise UsageError(
                f"The checkpoint of {self.encoder} lacks {plural(len(missing_keys), 'key')} of "
                f"{type(self.network).__name__}: {summarise(missing_keys, 3)}.{hint}"
            )
        mismatched_keys = sorted(used_keys & {key for key, *_ in report["mismatched_keys"]})
        if mismatched_keys:
            raise UsageError(
                f"The checkpoint of {self.encoder} has other shapes than its config.json gives for: "
                f"{summarise(mismatched_keys, 3)}."
            )

    def embed(self, inputs: Tensor) -> Tensor:
        real = inputs != PADDING
        states = self.module(inputs.clamp(min=0), attention_mask=real.long(), output_hidden_states=True).hidden_states
        shares = (real / real.sum(1, keepdim=True))[..., None]
        return torch.cat([(states[depth] * shares).sum(1) for depth in self.depths], 1)


def encoders_of(model: nn.Module) -> dict[str, Pretrained]:
    """Return a model's pretrained encoders, by their names in it."""
    return {name: module for name, module in model.named_modules() if isinstance(module, Pretrained)}
