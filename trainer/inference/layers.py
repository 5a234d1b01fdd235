"""A model's layers as a table, with the output shape, parameters and multiply-adds of each."""

from typing import Any, NamedTuple, Self

from torch import nn

from trainer.models.tracing import count_layers
from trainer.schema import Schema

TOKENS = 32


class LayerTable(NamedTuple):
    """A row for each layer, and a `caption` that says which input they are for."""

    rows: list[dict[str, Any]]
    caption: str

    @classmethod
    def of(cls, model: nn.Module, schema: Schema) -> Self:
        """The model must be on the CPU."""
        layers = count_layers(model.eval(), inputs := schema.example(TOKENS))
        rows = [
            {"name": one.name, "type": one.kind, "shape": one.shape, "parameters": one.parameters, "macs": one.macs}
            for one in layers
        ]
        is_text = "length" in schema.input.free_axes
        return cls(
            rows, f"For one text of {TOKENS} tokens" if is_text else f"For one input of {_by(inputs[0].shape[1:])}"
        )

    def cells(self) -> list[list[str]]:
        """Return the headings, the rows and their total, as text."""
        total = {key: sum(row[key] for row in self.rows) for key in ("parameters", "macs")}
        rows = [*self.rows, {"name": "total", "type": "", "shape": []} | total]
        cells = [
            [row["name"], row["type"], _by(row["shape"]), f"{row['parameters']:,}", f"{row['macs']:,}"] for row in rows
        ]
        return [["layer", "type", "output", "parameters", "multiply-adds"], *cells]


def _by(shape: Any) -> str:
    return "x".join(map(str, shape))
