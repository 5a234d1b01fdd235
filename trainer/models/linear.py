"""Models of one layer."""

from typing import Any

from torch import Tensor, nn

from trainer.errors import UsageError
from trainer.models.encoders import Encoder
from trainer.schema import Schema
from trainer.values import Requirements


class OneLayer(nn.Module):
    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.encoder = Encoder(schema)
        self.head = nn.Linear(self.encoder.out_features, schema.outputs)
        # The problem is convex: there is no symmetry to break, and random weights are only noise to unlearn.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    @staticmethod
    def requirements(**_: Any) -> Requirements:
        return Requirements(takes_columns=True)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.head(self.encoder(*inputs))


class Softmax(OneLayer):
    """Softmax (multinomial logistic) regression. The softmax itself is part of the loss."""

    takes = ("image", "table", "text", "vector")

    def __init__(self, schema: Schema) -> None:
        if all(target.continuous for target in schema.targets):
            raise UsageError(
                f"model=softmax is for classes, but {schema.targets[0].name} is a number. Use model=linear."
            )
        super().__init__(schema)


class Linear(OneLayer):
    """Linear regression."""

    takes = ("table", "series", "text", "vector")

    def __init__(self, schema: Schema) -> None:
        if not any(target.continuous for target in schema.targets):
            raise UsageError(
                f"model=linear is for numbers, but {schema.targets[0].name} has classes. Use model=softmax, or "
                "loss=mse if the classes are numbers."
            )
        super().__init__(schema)
