"""Writing one sentence for another."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from trainer.errors import UsageError
from trainer.metrics import BLEU, LOSS, PERPLEXITY
from trainer.schema import Batch, FigureData, Scores, State, objects
from trainer.schema.capabilities import get_capabilities
from trainer.schema.text import EDGE
from trainer.tasks.task import Decoded, Decoding, Predictions
from trainer.tasks.tokens import TokenTask


class Translation(TokenTask):
    """The loss is by teacher forcing. BLEU is of what the model writes by itself, against the file's own sentences."""

    metrics, monitor, reads_outputs = (LOSS, PERPLEXITY, BLEU), "bleu", False
    translates_text = True

    @cached_property
    def bleu(self) -> Any:
        import sacrebleu  # which predicting needn't wait for

        return sacrebleu.BLEU(tokenize=self.target.tokenizer, force=True)

    def init_state(self) -> State:
        """Add counts of matched and written n-grams of four lengths, and of tokens written and in the references."""
        return super().init_state() | {"ngrams": torch.zeros(10, dtype=torch.int64)}

    def update_from_model(self, state: State, model: Any, batch: Batch) -> None:
        if get_capabilities(model).translate:
            score = self.bleu.corpus_score(self._written(model, batch.inputs[0]), [self._references(batch)])
            state["ngrams"] += state["ngrams"].new_tensor([*score.counts, *score.totals, score.sys_len, score.ref_len])

    def compute(self, state: State) -> Scores:
        *ngrams, written, wanted = state["ngrams"].tolist()
        if not wanted:  # nothing is decoded while training, nor by the baseline
            return super().compute(state)
        bleu = self.bleu.compute_bleu(ngrams[:4], ngrams[4:], written, wanted, smooth_method="exp")
        return super().compute(state) | {"bleu": bleu.score}

    def check_model(self, model: nn.Module, exporting: bool = False) -> None:
        super().check_model(model)
        if not get_capabilities(model).translate:
            raise UsageError(f"{type(model).__name__} needs a `translate` method for data=pairs, as Seq2Seq has.")
        if exporting:
            raise UsageError(
                "A translator can't be exported: it writes by a search that runs its decoder once for each token, "
                "which is no single graph. Use `trainer predict`, or `trainer.load` from Python."
            )

    def decode(self, values: Tensor, batch: Batch, model: Any, decoding: Decoding) -> Decoded:
        return {"prediction": objects(self._written(model, batch.inputs[0]))}

    def translate(self, model: Any, sentences: list[str], beam: int | None = None) -> list[str]:
        """Return each sentence's translation. An empty line stays empty."""
        field, device = self.schema.input, next(model.parameters()).device
        sources = field.encode([field.split(sentence) for sentence in sentences]).batch(torch.arange(len(sentences)))
        written = self._written(model, sources.to(device), beam)
        return [text if sentence.strip() else "" for sentence, text in zip(sentences, written, strict=True)]

    def sample(self, model: Any, batch: Callable[[], Batch]) -> str:
        few = batch()
        pairs = zip(self._references(few), self._written(model, few.inputs[0]), strict=True)
        return "\n".join(f"wanted: {wanted}\nwrote:  {written}" for wanted, written in pairs)

    def figures(self, predictions: Predictions) -> list[FigureData]:
        """Show where the model looks, for four sentences from short to long."""
        model, names, panels = predictions.model, predictions.columns.names, []
        if not get_capabilities(model).has_attention:
            return []
        by_length = sorted(range(len(names)), key=lambda row: len(names[row]))
        for row in dict.fromkeys(by_length[len(names) * fifth // 5] for fifth in (1, 2, 3, 4)):
            source = predictions.take(torch.tensor([row])).inputs[0]
            (written,) = model.translate(source)
            weights = model.attention(source, source.new_tensor([[EDGE, *written]]))[0].cpu().numpy()
            pieces = [self.target.text.decode([index]).strip() for index in written]
            panels.append((names[row][: source.shape[1]], [*pieces, "(end)"], weights))
        return [FigureData("attention", {"panels": panels})]

    def _written(self, model: Any, sources: Tensor, beam: int | None = None) -> list[str]:
        indices = model.translate(sources, beam) if beam else model.translate(sources)
        return [self.target.text.decode(sentence).strip() for sentence in indices]

    def _references(self, batch: Batch) -> list[str]:
        return batch.columns.targets[self.target.name][batch.rows.cpu().numpy()].tolist()
