"""What a user would write instead of each command: short scripts on torch, pandas and their usual companions.

usage: python benchmarks/plain.py NAME ARGUMENT...

Each imports only what it needs. The networks have the shapes of ours; where one is only used, its weights are random.
"""

import sys
from pathlib import Path
from typing import Any


def _mlp(inputs: int, outputs: int = 1) -> Any:
    from torch import nn

    return nn.Sequential(nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, outputs))


def _fit(model: Any, batches: Any, loss: Any, epochs: int = 1) -> None:
    import torch
    from torch.utils.tensorboard import SummaryWriter

    optimizer, board = torch.optim.AdamW(model.parameters()), SummaryWriter("plain")
    for epoch in range(epochs):
        for inputs, targets in batches:
            optimizer.zero_grad()
            (error := loss(model(inputs), targets)).backward()
            optimizer.step()
        board.add_scalar("loss", error.item(), epoch)
    torch.save(model.state_dict(), "plain/model.pt")


def _table(file: str) -> tuple[Any, Any]:
    import pandas as pd
    import torch

    frame = pd.read_csv(file)
    numbers = pd.get_dummies(frame.drop(columns=["id", "y"])).to_numpy("float32")
    return frame, (torch.from_numpy(numbers) - 0.1) / 0.9


def read(file: str) -> None:
    import pandas as pd
    import torch  # noqa: F401

    pd.read_csv(file)


def table(file: str) -> None:
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    frame, inputs = _table(file)
    rows = TensorDataset(inputs, torch.tensor(frame[["y"]].to_numpy("float32")))
    _fit(_mlp(inputs.shape[1]), DataLoader(rows, 256, shuffle=True), torch.nn.functional.mse_loss)


def predict(file: str) -> None:
    import torch

    frame, inputs = _table(file)
    model = _mlp(inputs.shape[1])
    with torch.no_grad():
        answers = torch.cat([model(part) for part in inputs.split(4096)])
    frame[["id"]].assign(prediction=answers[:, 0].numpy()).to_csv("plain.csv")


def photos(folder: str) -> None:
    import torch
    from torchvision import datasets, transforms

    steps = transforms.Compose([transforms.Resize(64), transforms.CenterCrop(64), transforms.ToTensor()])
    loader = torch.utils.data.DataLoader(datasets.ImageFolder(folder, steps), 32, shuffle=True, num_workers=2)
    _fit(torch.nn.Sequential(torch.nn.Flatten(), _mlp(3 * 64 * 64, 2)), loader, torch.nn.functional.cross_entropy)


def text(file: str, epochs: str) -> None:
    """With 0 epochs, it only tokenises."""
    import re
    from collections import Counter

    import pandas as pd
    import torch
    from torch import nn

    frame = pd.read_csv(file)
    texts = [re.findall(r"\w+|\S", one.lower()) for one in frame.text]
    index = {word: n for n, (word, _) in enumerate(Counter(w for one in texts for w in one).most_common(30_000), 1)}
    rows = [(torch.tensor([index.get(w, 0) for w in one]), y) for one, y in zip(texts, frame.label, strict=True)]

    class Network(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.words, self.head = nn.Embedding(len(index) + 1, 128), nn.Linear(256, 2)
            self.lstm = nn.LSTM(128, 128, batch_first=True, bidirectional=True)

        def forward(self, tokens: torch.Tensor) -> torch.Tensor:
            return self.head(self.lstm(self.words(tokens))[0].amax(1))

    def collate(some: list) -> tuple[torch.Tensor, torch.Tensor]:
        return nn.utils.rnn.pad_sequence([one for one, _ in some], True), torch.tensor([y for _, y in some])

    if int(epochs):
        loader = torch.utils.data.DataLoader(rows, 64, shuffle=True, collate_fn=collate)
        _fit(Network(), loader, nn.functional.cross_entropy, int(epochs))


def generate(length: str) -> None:
    import torch
    from torch import nn

    words, lstm, head = nn.Embedding(30, 64), nn.LSTM(64, 384, batch_first=True), nn.Linear(384, 30)
    token, memory, written = torch.zeros(1, 1).long(), None, []
    with torch.no_grad():
        for _ in range(int(length)):
            state, memory = lstm(words(token), memory)
            written.append((token := torch.multinomial((head(state[0]) / 0.8).softmax(1), 1)).item())


def translate(file: str) -> None:
    """Greedily, in batches of 64, to as many words as the longest source has."""
    import torch
    from torch import nn

    lines = [[len(word) for word in line.split()] for line in Path(file).read_text().splitlines()]
    words, encoder = nn.Embedding(300, 128), nn.LSTM(128, 128, batch_first=True, bidirectional=True)
    decoder, head = (
        nn.LSTM(128, 256, batch_first=True),
        nn.Sequential(nn.Linear(512, 128), nn.Tanh(), nn.Linear(128, 300)),
    )
    with torch.no_grad():
        for start in range(0, len(lines), 64):
            sources = nn.utils.rnn.pad_sequence([torch.tensor(one) for one in lines[start : start + 64]], True)
            states, token, memory = encoder(words(sources))[0], sources[:, :1], None
            for _ in range(sources.shape[1] + 1):
                query, memory = decoder(words(token), memory)
                token = head(torch.cat([query, (query @ states.mT).softmax(2) @ states], 2)).argmax(2)


def export() -> None:
    import onnxruntime
    import torch

    example = torch.zeros(2, 60)
    torch.onnx.export(_mlp(60), (example,), "plain.onnx", input_names=["x"], verbose=False)
    onnxruntime.InferenceSession("plain.onnx").run(None, {"x": example.numpy()})


def explain(file: str) -> None:
    """Permutation importance and partial dependence, by scikit-learn, on 1,500 rows."""
    import matplotlib.pyplot as plt
    import torch
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.inspection import PartialDependenceDisplay, permutation_importance

    frame, inputs = _table(file)
    network, rows = _mlp(inputs.shape[1]), inputs[:1500].numpy()

    class Model(RegressorMixin, BaseEstimator):
        def fit(self, *_: Any) -> "Model":
            self.fitted_ = True
            return self

        def predict(self, values: Any) -> Any:
            return network(torch.as_tensor(values))[:, 0].detach().numpy()

    importance = permutation_importance(Model().fit(), rows, frame.y[:1500]).importances_mean
    plt.barh(range(len(importance)), importance)
    plt.savefig("importance.png")
    PartialDependenceDisplay.from_estimator(Model().fit(), rows[:300], range(6), grid_resolution=32)
    plt.savefig("effects.png")


def compare(folder: str) -> None:
    import json

    import matplotlib.pyplot as plt
    import pandas as pd
    import yaml

    runs = [
        {"run": run, **yaml.safe_load((run / "config.yaml").read_bytes()), **json.loads(summary.read_bytes())}
        for summary in Path(folder).glob("*/summary.json")
        for run in [summary.parent]
    ]
    board = pd.json_normalize(runs).sort_values("val.rmse")
    print(board[["run", "optimizer.lr", "val.rmse"]].to_string())
    for run in board.run[:10]:
        plt.plot(pd.read_csv(run / "metrics.csv").val_loss)
    plt.savefig("compare.png")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
