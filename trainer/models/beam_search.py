"""Beam search, which turns a model's scores for the next token into whole sentences."""

from collections.abc import Callable

import torch
from torch import Tensor

from trainer.schema.text import EDGE, RESERVED


def beam_search(step: Callable[[Tensor, Tensor, Tensor], Tensor], limits: Tensor, beam: int) -> list[list[int]]:
    """Return, for each of a batch of sources, the sentence with the best mean score per token.

    Args:
        step: Given each open sentence's last token, the source that it belongs to, and the row of the previous call
            that it grew from, returns the scores of its next token.
        limits: The most tokens that each source's sentence may have.
        beam: How many sentences stay open for each source.
    """
    sources = torch.arange(len(limits), device=limits.device)  # those that are not done
    parents, written = sources, limits.new_full((len(limits), 1, 1), EDGE)  # (sources, open, length)
    totals, ended = torch.zeros(len(limits), 1, device=limits.device), torch.zeros_like(limits)[:, None].bool()
    results: list[list[int]] = [[] for _ in sources]
    while len(sources):
        count, width, length = written.shape
        scores = step(written[..., -1].flatten(), sources.repeat_interleave(width), parents)
        scores = scores.float().log_softmax(1).view(count, width, -1)
        scores[..., :EDGE] = -torch.inf
        scores[..., RESERVED:].masked_fill_((ended | (length > limits[sources, None]))[..., None], -torch.inf)
        scores[..., EDGE].masked_fill_(ended, 0.0)  # an ended sentence stays in the running as it is
        totals, best = (totals[..., None] + scores).flatten(1).topk(min(beam, scores.shape[2] - EDGE))
        origins, tokens = best // scores.shape[2], best % scores.shape[2]
        rows = torch.arange(count, device=best.device)[:, None]
        written = torch.cat([written[rows, origins], tokens[..., None]], 2)
        ended = (tokens == EDGE) | ~totals.isfinite()

        done = ended.all(1)
        winners = (totals / ((written != EDGE).sum(2) + 1))[done].argmax(1)
        for source, sentence in zip(sources[done].tolist(), written[rows[done, 0], winners].tolist(), strict=True):
            results[source] = [token for token in sentence if token != EDGE]
        parents = (rows * width + origins)[~done].flatten()
        sources, written, totals, ended = sources[~done], written[~done], totals[~done], ended[~done]
    return results
