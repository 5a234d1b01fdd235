"""The default step function: the task's loss on the model's outputs."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from trainer.schema.batch import Batch, StepOutput
from trainer.tasks.multi import MultiTask


@dataclass(frozen=True)
class SupervisedStep:
    """A `StepFunction` that supports mixup and ensembles.

    Attributes:
        task: Computes the loss.
        has_member_axis: Whether the outputs are (N, members, outputs), of which each member has its own loss.
    """

    task: MultiTask
    has_member_axis: bool

    def __call__(self, forward: Callable[..., Tensor], batch: Batch) -> StepOutput:
        outputs = forward(*batch.model_inputs).float()
        loss = self._compute_loss(outputs, batch.targets)
        if batch.mix_weight is not None:
            partner_targets = tuple(targets.roll(1, 0) for targets in batch.targets)
            loss = batch.mix_weight * loss + (1 - batch.mix_weight) * self._compute_loss(outputs, partner_targets)
        predictions = outputs.detach().mean(1) if self.has_member_axis else outputs.detach()
        return StepOutput(loss, predictions)

    def _compute_loss(self, outputs: Tensor, targets: tuple[Tensor, ...]) -> Tensor:
        if not self.has_member_axis:
            return self.task.loss(outputs, targets)
        member_count = outputs.shape[1]
        repeated_targets = tuple(
            target[:, None].expand(-1, member_count, *target.shape[1:]).flatten(0, 1) for target in targets
        )
        return self.task.loss(outputs.flatten(0, 1), repeated_targets) / member_count
