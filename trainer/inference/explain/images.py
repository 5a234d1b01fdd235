"""The first layer's filters, each stage's feature maps, and the parts of an image that decided."""

import math
from itertools import chain
from pathlib import PurePath

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trainer.data.dataset import make_split
from trainer.data.storage import Split
from trainer.inference.explain.base import Explainer
from trainer.models.layers import Flatten
from trainer.models.tracing import Layer, tracing
from trainer.schema import Columns, FigureData

EXAMPLES, MOST_FILTERS, MOST_MAPS = 10, 64, 12
SMALLEST_MAP = 4  # pixels; a smaller one can't say where


class ImageExplainer(Explainer):
    most_inputs = 30

    def of_held_out(self, split: Split) -> list[FigureData]:
        """Explain examples of as many classes as can be."""
        rows, labels = split.sample(50 * EXAMPLES), split.targets[0]
        classes = labels[rows].unique(dim=0, return_inverse=True)[1]
        earlier = (classes[:, None] == classes).tril(-1).sum(1)  # of the same class
        chosen = earlier.argsort(stable=True)[:EXAMPLES]
        rows = rows[chosen[classes[chosen].argsort(stable=True)]]
        names = [f"true: {name}" for name in self.task.spell_targets(labels[rows])]
        return self._figures(self.evaluator.take(split, rows).inputs, names)

    def of_inputs(self, columns: Columns) -> list[FigureData]:
        split = make_split(self.predictor.source, columns, self.predictor.schema, "predict")
        names = [PurePath(str(place)).name for place in columns.places]
        return self._figures(self.evaluator.take(split, split.in_order()).inputs, names)

    def compute_image_outputs(self, images: Tensor) -> Tensor:
        """Return the outputs with any columns of a table at their means, so that only the images vary."""
        fields = list(self.predictor.schema.inputs.values())[1:]
        return self.outputs(images, *(images.new_zeros(len(images), *field.shape) for field in fields))

    def _figures(self, inputs: tuple[Tensor, ...], names: list[str]) -> list[FigureData]:
        images = inputs[0]
        with torch.no_grad():
            outputs = self.outputs(*inputs).cpu()
            with tracing(self.model) as trace:
                self.compute_image_outputs(images[:1])
        pictures = self.field.preview(images).permute(0, 2, 3, 1).cpu().numpy()
        method, heat = self.saliency(images, outputs.argmax(1).to(self.device), trace.layers)
        captions = [list(pair) for pair in zip(names, self.captions(outputs), strict=True)]
        figures = [FigureData("saliency", {"images": pictures, "heat": heat, "captions": captions, "method": method})]
        if stages := _stages(trace.layers):
            figures.insert(0, FigureData("feature_maps", {"image": pictures[0], "stages": stages}))
        return self._filters(trace.layers) + figures

    def saliency(self, images: Tensor, classes: Tensor, layers: list[Layer]) -> tuple[str, np.ndarray]:
        """Return a method's name, and (N, H, W) values from 0 to 1 for how much each place speaks for the classes."""
        from captum.attr import LayerGradientXActivation, Occlusion

        def evidence(inputs: Tensor) -> Tensor:
            return self.task.evidence(self.compute_image_outputs(inputs))

        if sum(isinstance(layer.module, nn.Conv2d) for layer in layers) > 1 and (found := _last_maps(layers)):
            # Each gradient stays at its place, as in HiResCAM (Draelos and Carin, 2020). That equals Grad-CAM where the
            # maps are averaged, and is still true where dense layers read them.
            method, attribute = "Grad-CAM", LayerGradientXActivation(evidence, found[0]).attribute
            pairs = zip(images.detach().requires_grad_().split(1), classes.tolist(), strict=True)
            heat = torch.cat([attribute(one.clone(), index, attribute_to_layer_input=found[1]) for one, index in pairs])
        else:
            method, (channels, *sides) = "occlusion", images.shape[1:]
            strides = [math.ceil(side / (14 if self.field.small else 6)) for side in sides]
            window = (channels, *(min(2 * stride, side) for stride, side in zip(strides, sides, strict=True)))
            heat = Occlusion(evidence).attribute(images, window, (channels, *strides), target=classes)
        heat = F.interpolate(heat.detach().sum(1, keepdim=True).relu(), images.shape[2:], mode="bilinear")[:, 0]
        return method, (heat / heat.amax((1, 2), keepdim=True).clamp(min=1e-12)).cpu().numpy()

    def _filters(self, layers: list[Layer]) -> list[FigureData]:
        """Show the first weights that read the image: a convolution's, or those of a dense layer on all its pixels."""
        (channels, height, width), channels_last = self.field.shape, False
        for layer in layers:
            channels_last = channels_last or isinstance(layer.module, Flatten)
            own = chain(layer.module.parameters(recurse=False), layer.module.buffers(recurse=False))
            if (weight := next((tensor for tensor in own if tensor.ndim > 1), None)) is None:
                continue
            filters = weight.detach()[:MOST_FILTERS].cpu()
            if filters.shape[1:] == (channels * height * width,) and channels_last:
                filters = filters.view(-1, height, width, channels).permute(0, 3, 1, 2)
            elif filters.shape[1:] == (channels * height * width,):
                filters = filters.view(-1, channels, height, width)
            if filters.ndim != 4 or filters.shape[1] != channels:
                return []
            shown = {"filters": filters.permute(0, 2, 3, 1).numpy(), "layer": layer.name, "total": len(weight)}
            return [FigureData("filters", shown)]
        return []


def _side(tensor: Tensor | None) -> int:
    return min(tensor.shape[2:]) if tensor is not None and tensor.ndim == 4 else 0


def _last_maps(layers: list[Layer]) -> tuple[nn.Module, bool] | None:
    """Return the module that has the last maps of a fair size, and whether they are its input.

    What the next layer is given is preferred, since a shortcut may have been added in between.
    """
    once = [one for one in layers if sum(other.module is one.module for other in layers) == 1]
    place = max((place for place, one in enumerate(once) if _side(one.output) >= SMALLEST_MAP), default=None)
    if place is None:
        return None
    takers = [one for one in once[place + 1 : place + 2] if _side(one.input) == _side(once[place].output)]
    return (takers[0].module, True) if takers else (once[place].module, False)


def _stages(layers: list[Layer]) -> list[tuple[str, np.ndarray]]:
    """Return, for each size of map, the last such maps' shape, and the (channels, H, W) of them that vary most."""
    first = next((place for place, layer in enumerate(layers) if _side(layer.output)), len(layers))
    seen = [tensor for layer in layers[first:] for tensor in (layer.input, layer.output)][1:]  # without the image
    last = {tensor.shape[2:]: tensor[0].cpu() for tensor in seen if tensor is not None and _side(tensor) > 1}
    return [
        ("x".join(map(str, maps.shape)), maps[maps.flatten(1).std(1).argsort(descending=True)[:MOST_MAPS]].numpy())
        for maps in last.values()
    ]
