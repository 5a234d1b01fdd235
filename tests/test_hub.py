"""The hub's real client against a mock hub on the loopback interface."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import save
from support import trained, write_encoder
from texts import write_text

from trainer.errors import UsageError
from trainer.hub import PINNED_REVISIONS, ModelRepository

OLD_COMMIT = "a" * 40
NEW_COMMIT = "b" * 40
WEIGHTS = save({"weight": torch.ones(100)})


class MockHubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server.hub
        revision, filename = self.path.split("/")[-2:]
        commit = hub.main if revision == "main" else revision
        content = hub.commits.get(commit, {}).get(filename, b"")
        if hub.failures:
            status, error_code = hub.failures.pop()
        elif commit not in hub.commits:
            status, error_code = 404, "RevisionNotFound"
        else:
            status, error_code = (200, "") if content else (404, "EntryNotFound")
        self.send_response(status)
        self.send_header("X-Error-Code", error_code)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        """Keep requests out of the test output."""


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler) as server:
        files = {"config.json": b"old", "model.safetensors": WEIGHTS}
        server.hub = SimpleNamespace(main=OLD_COMMIT, commits={OLD_COMMIT: files}, files=files, failures=[])
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("time.sleep", lambda _: None)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.hub
        server.shutdown()


def open_repository(name="org/model"):
    return ModelRepository(name, "model=lstm")


def test_a_rate_limit_is_retried(hub):
    hub.failures = [(429, "")] * 2
    assert open_repository().fetch_file("config.json").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((403, "GatedRepo"), "gated model.*HF_TOKEN"),
        ((404, "RepoNotFound"), "neither a directory nor a public model"),
        ((404, "EntryNotFound"), "has no config.json"),
        ((503, ""), "(?s)503.*HF_ENDPOINT.*model=lstm"),
    ],
)
def test_each_failure_has_its_message(hub, failure, message):
    hub.failures = [failure] * 20
    with pytest.raises(UsageError, match=message):
        open_repository().fetch_file("config.json")


@pytest.mark.parametrize("name", ["./encodr", "encodr"])
def test_a_mistyped_directory_gets_a_suggestion(hub, name):
    hub.failures = [(404, "RepoNotFound")]
    Path("encoder").mkdir()
    with pytest.raises(UsageError, match=r"directory.*Did you mean 'encoder'"):
        open_repository(name).fetch_weights()


def test_all_files_come_from_one_commit_when_main_moves(hub):
    repository = open_repository()
    repository.fetch_file("config.json")
    hub.commits[NEW_COMMIT] = {"model.safetensors": save({"weight": torch.zeros(1)})}
    hub.main = NEW_COMMIT
    assert repository.fetch_weights()[0].read_bytes() == WEIGHTS
    assert repository.revision == OLD_COMMIT


@pytest.mark.parametrize(("is_served", "expected"), [(True, b"pinned"), (False, b"old")])
def test_a_default_encoder_is_pinned_where_the_hub_serves_that_revision(hub, is_served, expected):
    name = "intfloat/e5-small-v2"
    if is_served:
        hub.commits[PINNED_REVISIONS[name]] = {"config.json": b"pinned"}
    assert open_repository(name).fetch_file("config.json").read_bytes() == expected


def test_shards_are_downloaded_and_then_found_offline(hub, monkeypatch):
    index = json.dumps({"weight_map": {"a": "1.safetensors", "b": "2.safetensors", "c": "2.safetensors"}}).encode()
    hub.commits[OLD_COMMIT] = {
        "model.safetensors.index.json": index,
        "1.safetensors": WEIGHTS,
        "2.safetensors": WEIGHTS,
    }
    paths = open_repository().fetch_weights()
    assert [path.name for path in paths] == ["1.safetensors", "2.safetensors"]
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert open_repository().fetch_weights() == paths
    with pytest.raises(UsageError, match="HF_HUB_OFFLINE"):
        open_repository("org/other").fetch_weights()


def test_truncated_weights_are_named(hub):
    hub.files["model.safetensors"] = WEIGHTS[:-50]
    with pytest.raises(UsageError, match="truncated or corrupt"):
        open_repository().fetch_weights()


def test_a_run_records_its_encoders_revision(hub):
    hub.files.update({path.name: path.read_bytes() for path in Path(write_encoder()).iterdir()})
    run = trained(*write_text("text"), "model=huggingface", "model.name=org/model", "epochs=1")
    assert run.origin()["encoder_revisions"] == {"org/model": OLD_COMMIT}
