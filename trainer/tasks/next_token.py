"""Predicting each token from those before it, and generating text that way."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from trainer.schema import Batch
from trainer.schema.capabilities import get_capabilities
from trainer.schema.text import PAD, RESERVED
from trainer.tasks.task import Decoded, Decoding, likeliest
from trainer.tasks.tokens import TokenTask

CONTEXT = 256  # tokens, for a model that keeps no memory


class LanguageModelling(TokenTask):
    ranks = True
    continues_text = True

    def decode(self, values: Tensor, batch: Batch, model: Any, decoding: Decoding) -> Decoded:
        last = values[torch.arange(len(values)), (batch.inputs[0] != PAD).sum(1).cpu() - 1]
        return likeliest(self.schema.input.vocabulary, last[:, RESERVED:], decoding.top_k)

    def sample(self, model: Any, batch: Callable[[], Batch]) -> str:
        return self.continue_text(model, "", 200, 0.8, None, 0).strip()

    @torch.no_grad()
    def continue_text(
        self, model: Any, prompt: str, length: int, temperature: float, top_k: int | None, seed: int
    ) -> str:
        """Return the prompt and `length` sampled tokens. Without a prompt, begin as after the end of a line."""
        field, generator, device = (
            self.schema.input,
            torch.Generator().manual_seed(seed),
            next(model.parameters()).device,
        )
        start = field.indices(field.split(prompt or "\n")) if prompt or field.knows("\n") else [RESERVED]
        tokens, unread, memory = list(start), start, None
        advance = get_capabilities(model).advance
        for _ in range(length):
            if advance:
                scores, memory = advance(torch.tensor([unread], device=device), memory)
            else:
                scores = model(torch.tensor([tokens[-CONTEXT:]], device=device))[:, -1]
            known = scores[0, RESERVED:].float().cpu()
            kept, indices = known.topk(min(top_k or len(known), len(known)) if temperature else 1)
            drawn = torch.multinomial(((kept - kept[0]) / (temperature or 1)).softmax(0), 1, generator=generator)
            unread = [RESERVED + int(indices[drawn])]
            tokens += unread
        return prompt + field.decode(tokens[len(start) :])
