"""What the page can ask for. A face is named by an id from the study's list, and never by a path."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
from flask import Blueprint, Flask, Response, abort, request, send_from_directory

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.analysis.marks import Mark
from brow_lib.core.errors import BrowError
from brow_lib.io.video.sound import SOUND_RATE
from brow_lib.show.colours import PHASE_COLOURS
from brow_lib.show.review.desk import Desk, Edit

_PAGE = Path(__file__).parent / "page"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}  # Windows may know others for them
_MOST_FRAMES, _MOST_SOUND_SECONDS, _MOST_REQUEST_BYTES = 30, 30, 20_000_000
_UNSEEN = 255  # among scores, which are sent in hundredths
Json = dict[str, Any]


def make_app(desk: Desk) -> Flask:
    app, page = Flask(__name__, static_folder=None), Blueprint("page", __name__, url_prefix="/<key>")
    app.config["MAX_CONTENT_LENGTH"] = _MOST_REQUEST_BYTES

    @page.get("/", defaults={"name": "index.html"})
    @page.get("/<name>")
    def file(name: str) -> Response:
        return send_from_directory(_PAGE, name, mimetype=_TYPES.get(Path(name).suffix))

    @page.get("/api/study")
    def study() -> Json:
        return {
            "name": desk.home.name,
            "coder": desk.coder,
            "faces": desk.faces(),
            "actions": [{"code": code, "name": action.name} for code, action in ACTIONS.items()],
            "colours": PHASE_COLOURS,
            "soundRate": SOUND_RATE,
        }

    @page.get("/api/counts")
    def counts() -> Json:
        return desk.counts()

    @page.get("/api/<face>/outline")
    def outline(face: str) -> Json:
        return desk.outline(face)

    @page.get("/api/<face>/scores")
    def scores(face: str) -> Json:
        table = desk.scores(face, every_frame="fine" in request.args)
        codes = [code for code in ACTIONS if code in table and table[code].notna().any()]
        return {
            "times": _packed(table["time"].ffill().to_numpy("<f8") if codes else np.zeros(0)),
            "scores": {code: _packed((100 * table[code]).round().fillna(_UNSEEN).to_numpy("u1")) for code in codes},
        }

    @page.get("/api/<face>/marks")
    def marks(face: str) -> Json:
        return desk.marks(face)

    @page.post("/api/<face>/marks")
    def change(face: str) -> Json:
        try:
            sent = request.get_json()
            edits = [Edit([*map(_mark, edit["remove"])], [*map(_mark, edit["add"])]) for edit in sent["edits"]]
            seen = sent["version"], sent["analysis"]
        except (KeyError, TypeError, ValueError):
            abort(400, "These are not edits of marks.")
        return desk.change(face, edits, *seen)

    @page.get("/api/<face>/state")
    def state(face: str) -> Json:
        return desk.state(face)

    @page.get("/api/<face>/reel")
    def reel(face: str) -> Json:
        try:
            own = desk.reel(face)
        except BrowError as error:
            return {"times": "", "names": [], "note": str(error)}
        return {"times": _packed(own.track.times.astype("<f8")), "names": own.track.names, "note": own.note}

    @page.get("/api/<face>/frames/<int:first>/<int:count>")
    def frames(face: str, first: int, count: int) -> Json:
        return {"frames": desk.reel(face).frames(first, min(count, _MOST_FRAMES), close="close" in request.args)}

    @page.get("/api/<face>/still/<float:time>")
    def still(face: str, time: float) -> Json:
        try:
            return desk.reel(face).still(time)
        except BrowError:
            return {}  # the reel's note says why

    @page.get("/api/<face>/sound/<int:start>/<int:seconds>")
    def sound(face: str, start: int, seconds: int) -> Json:
        return {"samples": _packed(desk.reel(face).sound(start, min(seconds, _MOST_SOUND_SECONDS)).astype("<i2"))}

    @page.errorhandler(BrowError)
    @page.errorhandler(OSError)
    def trouble(error: Exception) -> tuple[Json, int]:
        return {"trouble": str(error)}, 422

    app.register_blueprint(page)
    return app


def _packed(values: np.ndarray) -> str:
    return base64.b64encode(values.tobytes()).decode()


def _mark(sent: Json) -> Mark:
    phases = tuple((str(name), _seconds(start), _seconds(end)) for name, start, end in sent["phases"])
    side = None if sent["side"] is None else str(sent["side"])
    return Mark(str(sent["action"]), _seconds(sent["start"]), _seconds(sent["end"]), side, phases, str(sent["origin"]))


def _seconds(sent: float) -> float:
    if not abs(sent) < 1e10:
        raise ValueError(sent)
    return float(sent)
