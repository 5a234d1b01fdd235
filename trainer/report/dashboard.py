"""Serves TensorBoard, and has it open on the curves and the columns that matter."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from trainer.errors import UsageError
from trainer.metrics import shown_metrics
from trainer.report.differences import differing
from trainer.report.ranking import Entry
from trainer.run.find import runs_under

# Names are those of `trainer board`'s links. Trials that differ only in seed or fold share a colour.
BY_SETTINGS = r"regex:^(.*?)(?:\d+ (?!seed=|data.fold=)(.*?))?(?: (?:seed|data.fold)=\d+)*(?:/train|/val)?$"
# Unless the user has chosen otherwise: show the first epochs too, follow a running run, and leave room for charts.
OPENING_PAGE = """<!DOCTYPE html><title>TensorBoard</title><script>
try {
  const ours = {ignoreOutliers: false, autoReload: true, timeSeriesSettingsPaneOpened: false};
  ours.sideBarWidthInPercent = 30;
  localStorage._tb_global_settings = JSON.stringify({...ours, ...JSON.parse(localStorage._tb_global_settings || "{}")});
} finally {
  location.replace("/?%s" + location.hash);
}
</script>"""


def serve(logs: Path, port: int | None, folder: Path) -> str:
    """Start a server in a thread, and return its address. `logs` is the `folder` of runs, or links to them."""
    try:
        from tensorboard import default, program
    except ModuleNotFoundError as error:  # before 2.21, the server needs what setuptools has dropped
        raise UsageError(f"This TensorBoard needs {error.name}. Run: pip install --upgrade tensorboard") from None

    def server(application: Any, flags: Any) -> Any:
        return program.create_port_scanning_werkzeug_server(Dashboard(application, folder), flags)

    logging.getLogger("tensorboard").setLevel(logging.ERROR)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    board = program.TensorBoard(default.get_plugins(), server_class=server)
    board.configure(logdir=str(logs), host="127.0.0.1", port=port, load_fast="false", reload_multifile=True)
    try:
        return board.launch()
    except program.TensorBoardServerException as error:
        raise UsageError(f"{error.msg}. Choose another with --port.") from None


class Dashboard:
    """A WSGI application that answers two requests for TensorBoard's, and passes on all others."""

    def __init__(self, application: Any, folder: Path) -> None:
        self.application, self.folder = application, folder

    def __call__(self, request: dict[str, Any], respond: Any) -> Iterable[bytes]:
        from werkzeug import Response

        if request["PATH_INFO"] == "/" and not request.get("QUERY_STRING"):
            page = OPENING_PAGE % urlencode(first_view(self._entries()), quote_via=quote)
            return Response(page, mimetype="text/html")(request, respond)
        if request["PATH_INFO"] != "/data/plugin/hparams/experiment":
            return self.application(request, respond)
        response = Response.from_app(self.application, request | {"HTTP_ACCEPT_ENCODING": "identity"})
        if response.status_code == 200:
            response.set_data(json.dumps(with_telling_columns(json.loads(response.get_data()), self._entries())))
        return response(request, respond)

    def _entries(self) -> list[Entry]:
        entries = []
        for run in runs_under([self.folder]):
            with suppress(UsageError):  # TensorBoard shows a damaged run all the same
                entries.append(Entry.read(run))
        return entries


def first_view(entries: list[Entry]) -> dict[str, str]:
    """Return TensorBoard's own URL parameters: for one run, both splits' curves; for several, validation's."""
    tags: dict[str, None] = {}
    for summary in (entry.summary for entry in entries if "monitor" in entry.summary):
        scored = [f"val_{name}" for name in (summary["monitor"], *summary["val"])]
        tags |= dict.fromkeys(reversed(shown_metrics(summary["monitor"], scored)))
    pinned = json.dumps([{"plugin": "scalars", "tag": tag} for tag in tags or ["loss"]])
    view = {"pinnedCards": pinned, "smoothing": "0"}  # a point is a whole epoch's mean already
    split = "val" if any(entry.has_validation for entry in entries) else "train"
    return view | ({"runFilter": f"/{split}$", "runColorGroup": BY_SETTINGS} if len(entries) > 1 else {})


def with_telling_columns(experiment: dict[str, Any], entries: list[Entry]) -> dict[str, Any]:
    """Keep HParams' settings that vary, and put first what was chosen and the best weights' scores.

    It opens on the first five of each.
    """
    chosen, settings = differing(entries), experiment.get("hparamInfos", [])
    varying = [one for one in settings if one.get("differs") or one["name"] in chosen]

    def rank(metric: dict[str, Any]) -> tuple[bool, bool, bool]:
        tag, group = metric["name"]["tag"], metric["name"].get("group")
        return not ("/val_" in tag or "/test_" in tag), not ("/val_" in tag or group == "val"), tag.endswith("loss")

    return experiment | {
        "hparamInfos": sorted(varying, key=lambda one: one["name"] not in chosen) or settings,
        "metricInfos": sorted(experiment.get("metricInfos", []), key=rank),
    }
