import gzip
import hashlib
import io
import pickle
import struct
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from support import trained
from torchvision import datasets

from trainer.data.builtin.public import PublicImages
from trainer.data.builtin.public_files import read_cifar
from trainer.errors import UsageError


def md5(content):
    return hashlib.md5(content).hexdigest()


@pytest.fixture
def server():
    """Serves `files` on loopback, and notes each request in `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append(self.path)
            content = served.files.get(self.path[1:])
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content or b"")))
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.files, served.asked, served.url = {}, [], f"http://127.0.0.1:{served.server_port}/"
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.shutdown()


@pytest.fixture
def mnist(server, monkeypatch):
    for part, count in (("train", 40), ("t10k", 20)):
        images = struct.pack(">4I", 0x803, count, 28, 28) + np.random.bytes(count * 784)
        labels = struct.pack(">2I", 0x801, count) + bytes(index % 10 for index in range(count))
        server.files[f"{part}-images-idx3-ubyte.gz"] = gzip.compress(images)
        server.files[f"{part}-labels-idx1-ubyte.gz"] = gzip.compress(labels)
    monkeypatch.setattr(datasets.MNIST, "mirrors", [f"{server.url}gone/", server.url])
    monkeypatch.setattr(datasets.MNIST, "resources", [(name, md5(content)) for name, content in server.files.items()])
    return server


def test_a_set_is_downloaded_once_however_many_ask(mnist):
    with ThreadPoolExecutor(3) as pool:
        sources = list(pool.map(lambda _: PublicImages("mnist", "root").arrays(), range(3)))
    assert [source.images.shape for source in sources] == [(60, 28, 28, 1)] * 3
    assert len([path for path in mnist.asked if "gone" not in path]) == 4


@pytest.mark.parametrize("kept", [0, 3, 1000])
def test_a_truncated_file_is_repaired(mnist, kept):
    whole = PublicImages("mnist", "root").arrays()
    file = Path("root/MNIST/raw/train-images-idx3-ubyte")
    file.write_bytes(file.read_bytes()[:kept])
    assert PublicImages("mnist", "root").arrays().images.tobytes() == whole.images.tobytes()


def test_a_damaged_download_is_not_kept(mnist):
    mnist.files["train-images-idx3-ubyte.gz"] = b"a captive portal's page"
    with pytest.raises(UsageError, match="arrived damaged"):
        PublicImages("mnist", "root").arrays()
    assert not list(Path("root/MNIST/raw").iterdir())


def test_offline_the_message_says_which_files_go_where_and_that_works(mnist):
    files, mnist.files = mnist.files, {}
    with pytest.raises(UsageError) as refusal:
        PublicImages("mnist", "root").arrays()
    assert all(part in str(refusal.value) for part in (str(Path("root/MNIST/raw")), *files))
    for name, content in files.items():
        Path("root/MNIST/raw", name).write_bytes(content)
    assert len(PublicImages("mnist", "root").arrays().labels) == 60


def test_cifar100_downloads_and_trains_with_100_classes(server, monkeypatch):
    batch = {"data": np.random.randint(256, size=(200, 3072), dtype=np.uint8), "fine_labels": list(range(100)) * 2}
    members = {"train": batch, "test": batch, "meta": {"fine_label_names": [f"class {n}" for n in range(100)]}}
    members = {name: pickle.dumps(content) for name, content in members.items()}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(f"cifar-100-python/{name}")
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    server.files["cifar"] = packed.getvalue()
    facts = {"url": f"{server.url}cifar", "tgz_md5": md5(packed.getvalue())}
    facts |= {f"{name}_list": [[name, md5(members[name])]] for name in ("train", "test")}
    for name, value in (facts | {"meta": datasets.CIFAR100.meta | {"md5": md5(members["meta"])}}).items():
        monkeypatch.setattr(datasets.CIFAR100, name, value)
    run = trained("data=cifar100", "model=lenet", "epochs=1")
    assert run.checkpoint("best")["model"]["head.weight"].shape == (100, 84)
    assert (PublicImages("cifar100", "public").arrays().images[:200] == datasets.CIFAR100("public").data).all()


def test_a_pickle_in_the_data_folder_runs_no_code():
    class Payload:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    Path("train").write_bytes(pickle.dumps({"data": Payload()}))
    with pytest.raises(pickle.UnpicklingError):
        read_cifar(Path(), ["train"], "test", "meta", "label")
    assert not Path("ran").exists()


def test_files_are_read_as_torchvision_reads_them(mnist):
    ours, theirs = PublicImages("mnist", "root").arrays(), datasets.MNIST("root")
    assert (ours.images[:40, ..., 0] == theirs.data.numpy()).all() and ours.labels[
        :40
    ].tolist() == theirs.targets.tolist()
    assert ours.classes == theirs.classes
