import random
from pathlib import Path

import pytest
import sacrebleu
import torch
from support import assembled, assert_same_run, command, events, resumed, stopped_after, trained
from texts import FORMATS, write_text

import trainer
from trainer.config.catalog import list_compatible_models
from trainer.errors import UsageError
from trainer.inference.predictor import Predictor
from trainer.models.beam_search import beam_search

SMALL = "model.hidden=32", "model.embedding=16"
PAIRINGS = [
    (kind, model)
    for kind in FORMATS
    for model in list_compatible_models(kind)
    if model not in ("linear", "huggingface")
]
VARIANTS = [
    ("text", "rnn model.cell=jordan model.layers=2"),
    ("text", "mlp data.hashing=true"),
    ("tagged", "lstm model.layers=2 data.hashing=true"),
    ("corpus", "rnn model.cell=jordan data.unit=word"),
    ("pairs", "seq2seq model.attention=false model.cell=gru model.layers=2"),
    ("pairs", "seq2seq model.cell=jordan model.bidirectional=false data.hashing=true"),
]


@pytest.mark.parametrize(("kind", "model"), PAIRINGS + VARIANTS)
def test_contract_every_parameter_learns_and_padding_changes_nothing(kind, model):
    parts = assembled(*write_text(kind), *f"model={model}".split())
    learner, train = parts.loop.learner, parts.data.train
    ends = train.in_order()[[0, 1, -1]]  # the shortest beside the longest
    both, alone = train.take(ends), train.take(ends[:1])
    learner.task.loss(learner.model(*both.inputs), both.targets).backward()
    assert [name for name, p in learner.model.named_parameters() if p.grad is None or not p.grad.any()] == []
    learner.optimizer.step()
    with learner.evaluation_mode():
        single = learner.model(*alone.inputs)[0]
        torch.testing.assert_close(learner.model(*both.inputs)[0][: len(single)], single, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("model", ["lstm", "softmax", "mlp"])
def test_reviews_are_classified(model):
    assert trained(*write_text("text"), f"model={model}", "epochs=10").summary()["test"]["accuracy"] > 0.95


def test_stars_are_a_number_under_a_regression_loss():
    overrides = write_text("text")
    Path("data.txt").write_text(Path("data.txt").read_text("utf-8").replace("good", "5").replace("bad", "1"), "utf-8")
    assert trained(*overrides, *SMALL, "loss=mse", "epochs=10").summary()["test"]["rmse"] < 1


def test_one_city_is_a_destination_after_to_and_an_origin_after_from():
    run = trained(*write_text("tagged"), *SMALL, "epochs=10")
    assert run.summary()["test"]["f1"] > 0.97
    tagger = Predictor(run.path)
    tokens = tagger.schema.input.encode([["flight", "to", "oslo"], ["flight", "from", "oslo"]])
    tags = tagger.model.cpu()(tokens.batch(torch.arange(2)))[:, 2].argmax(1)
    assert [tagger.schema.targets[0].classes[tag] for tag in tags] == ["B-destination", "B-origin"]


def test_an_lstm_remembers_across_a_long_gap():
    """Read one way, the last token's tag is the first token, 40 tokens back."""
    draw = random.Random(0)
    keys = draw.choices("xy", k=400)
    noise = ("".join(f"{word} none\n" for word in draw.choices("abc", k=40)) for _ in keys)
    Path("gap.txt").write_text(
        "\n".join(f"{key} O\n{gap.replace('none', 'O')}? B-{key}\n" for key, gap in zip(keys, noise, strict=True)),
        "utf-8",
    )
    plain = "model.bidirectional=false", "model.dropout=0", "model.word_dropout=0"
    assert trained("data=tagged", "data.path=gap.txt", *SMALL, *plain, "epochs=20").summary()["test"]["f1"] > 0.95


def test_a_corpus_is_continued():
    run = trained(*write_text("corpus"), *SMALL, "data.length=32", "batch_size=8", "epochs=8")
    summary = run.summary()
    assert summary["test"]["perplexity"] < 1.2 < 10 < summary["baseline"]["perplexity"]
    assert [step for tag, step, _ in events(run.path) if tag.startswith("samples")] == list(range(1, 9))
    done = command(
        "trainer", "generate", "latest", "--prompt", "the cat", "--length", "22", "--top-k", "1", "device=cpu"
    )
    assert done.stdout == "the cat sat on the mat.\n小貓坐在地\n"
    first, again, other = (trainer.load(run.path).generate("", 50, 3.0, None, seed) for seed in (1, 1, 2))
    assert first == again != other


def test_a_corpus_refuses_to_be_read_both_ways():
    with pytest.raises(UsageError, match="would see the token"):
        assembled(*write_text("corpus"), "model.bidirectional=true")


def test_seq2seq_learns_to_reverse_and_its_bleu_is_sacrebleus():
    overrides = (*write_text("pairs"), "model.hidden=64", "model.embedding=32", "data.test_size=0.1")
    early = trained(*overrides, "epochs=3")
    parts = assembled(*overrides)
    wanted = parts.data.test.columns.targets["translation"].tolist()
    sources = [" ".join(reversed(sentence.split())) for sentence in wanted]
    translator = Predictor(early.path)
    written = translator.task.tasks[0].translate(translator.model, sources)
    assert written[:20] == [
        translator.task.tasks[0].translate(translator.model, [source])[0] for source in sources[:20]
    ]
    bleu = sacrebleu.corpus_bleu(written, [wanted], tokenize=translator.schema.targets[0].tokenizer)
    assert 0 < early.summary()["test"]["bleu"] == pytest.approx(bleu.score)

    assert trained(*overrides, "epochs=10", "output=run").summary()["test"]["bleu"] > 90
    done = command("trainer", "generate", "run", "--beam", "1", input="a b c d\n\n天 e f\n")
    assert done.stdout == "d c b a\n\nf e 天\n"


def test_a_beam_finds_the_sentence_that_greedy_decoding_misses():
    # After the edge (2), token 3 is likelier than 4; but nothing that follows 3 is likely, and 4 surely ends.
    table = torch.tensor([[0.2] * 5] * 2 + [[0, 0, 0, 0.6, 0.4], [0, 0, 0.4, 0.3, 0.3], [0, 0, 1, 0, 0]]).log()
    results = [beam_search(lambda tokens, *_: table[tokens], torch.tensor([5]), beam) for beam in (1, 2)]
    assert results == [[[3]], [[4]]]


@pytest.mark.parametrize("kind", FORMATS)
def test_resuming_is_exact(kind):
    overrides = (*write_text(kind), *SMALL, "epochs=2", "batch_size=8", "data.limit=40")
    with stopped_after(7):
        trained(*overrides, "output=run")
    assert_same_run(resumed("run"), trained(*overrides))


def test_a_sweep_runs_and_its_best_run_writes():
    command("train", "-m", *write_text("corpus"), *SMALL, "epochs=2", "optimizer.lr=1e-6,0.03", "output=sweep")
    best = Predictor(Path("sweep")).model.head.weight
    assert torch.equal(best, Predictor(Path("sweep/1")).model.head.weight)
