"""Serving the review page to this machine alone. A face is named by an id from the study's list, never by a path."""

import atexit
import base64
import html
import os
import re
import secrets
import threading
import webbrowser
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from flask import Blueprint, Flask, Response, abort, redirect, request, send_from_directory
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Response as AnyResponse

from brow_lib.core.colours import PHASE_COLOURS
from brow_lib.core.errors import BrowError
from brow_lib.core.shipped import shipped_file
from brow_lib.io.video import SOUND_RATE
from brow_lib.tool.actions.catalogue import ACTIONS, action_of
from brow_lib.tool.checked import Passage
from brow_lib.tool.events import Event
from brow_lib.tool.reviewing.overview import Overview
from brow_lib.tool.reviewing.session import ReviewSession
from brow_lib.tool.study.coding import Edit

Json = dict[str, Any]
Value = TypeVar("Value")

LOOPBACK = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # on any port, so that an SSH tunnel works
_HEADERS = {
    "Cache-Control": "no-store",  # or the browser would keep faces on disk
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PAGE = shipped_file("tool/reviewing/page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}  # Windows may know others for them
_MAX_FRAMES = 30
_MAX_SOUND_SECONDS = 30
_MAX_REQUEST_BYTES = 20_000_000
_UNSEEN = 255  # among scores, which are sent in hundredths


class Review:
    """A review that is being served. In a notebook it is shown as a link.

    Attributes
    ----------
    address : str
        The page's address. It holds a key, which is new each time, and without which nothing is served.
    """

    def __init__(self, session: ReviewSession, browser: bool) -> None:
        self._session = session
        self._overview = Overview(session)
        key = secrets.token_urlsafe(24)
        app = make_app(session, self._overview)
        guard(app, key)
        first_visit = admit_once(app, key)
        self._server = make_server(LOOPBACK, 0, app, threaded=True, request_handler=_Unlogged)
        origin = f"http://{LOOPBACK}:{self._server.server_port}"
        self.address = f"{origin}/{key}/"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        atexit.register(self.close)
        if browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(origin + first_visit,), daemon=True).start()

    def close(self) -> None:
        """Stop serving, and finish any pick, and bring the tables up to date with the last corrections."""
        atexit.unregister(self.close)
        self._server.shutdown()
        self._overview.close()
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Review({self.address})"

    def _repr_html_(self) -> str:
        return f'<a href="{html.escape(self.address)}" target="_blank" rel="noreferrer">Open the review</a>'


class _Unlogged(WSGIRequestHandler):
    def log(self, *_: object) -> None:
        """Every line would hold the key."""


def review(folder: str | os.PathLike[str], *, coder: str | None = None, browser: bool = True) -> Review:
    """Serve a page, to this machine alone, on which a study's events are seen on the face and corrected.

    It returns at once, and serves until `close` is called or Python ends.

    Parameters
    ----------
    folder
        The output folder of `analyze`.
    coder
        A second coder's name. They see no scores and nobody else's marks, and theirs go to `coders/<name>`.
    browser
        Whether to open the page in the default browser.

    Returns
    -------
    Review
        With the page's `address`.
    """
    return Review(ReviewSession(folder, coder), browser)


def guard(app: Flask, key: str) -> None:
    """The key is the first part of every path. A cookie would also be sent to other programs' ports."""

    @app.url_value_preprocessor
    def take_key_from_arguments(_: str | None, values: dict[str, Any] | None) -> None:
        if values:
            values.pop("key", None)

    @app.before_request
    def refuse_strangers() -> None:
        host = request.headers.get("Host", "")
        own_origin = f"http://{host}"
        if not _OWN_HOST.fullmatch(host) or request.headers.get("Origin", own_origin) != own_origin:
            abort(403, "The review answers only its own page, on this machine.")
        if request.endpoint != "first_visit" and not _is_secret(request.path.split("/")[1], key):
            abort(403, "Use the whole address that `brow review` printed. It is new each time.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response


def admit_once(app: Flask, key: str) -> str:
    """A path that leads to the page once. The browser is started with it, since other users can read command lines."""
    tickets = [secrets.token_urlsafe(24)]

    @app.get("/open/<ticket>")
    def first_visit(ticket: str) -> AnyResponse:
        if not any(_is_secret(ticket, unused) for unused in tickets):
            abort(403, "Use the address that `brow review` printed.")
        tickets.pop()
        return redirect(f"/{key}/")

    return f"/open/{tickets[0]}"


def _is_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def make_app(session: ReviewSession, overview: Overview) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    page = Blueprint("page", __name__, url_prefix="/<key>")

    @page.get("/", defaults={"name": "index.html"})
    @page.get("/<name>")
    def file(name: str) -> Response:
        return send_from_directory(_PAGE, name, mimetype=_TYPES.get(Path(name).suffix))

    @page.get("/api/study")
    def study() -> Json:
        return {
            "name": session.home.name,
            "coder": session.coder,
            "faces": session.faces(),
            "actions": [
                {"code": code, "name": action_of(code).name, "isOwn": code not in ACTIONS}
                for code in (*ACTIONS, *session.codes())
            ],
            "colours": PHASE_COLOURS,
            "soundRate": SOUND_RATE,
        }

    @page.get("/api/recordings")
    def recordings() -> Json:
        return overview.listing(request.args.get("known", ""))

    @page.get("/api/recordings/<recording>/faces/<int:number>")
    def seen_face(recording: str, number: int) -> Json:
        return overview.still(recording, number, is_whole="whole" in request.args)

    @page.post("/api/recordings/<recording>/pick")
    def pick(recording: str) -> Json:
        overview.pick(recording, _sent("version", str), _sent("face", int), _sent("inPlaceOf", int))
        return {}

    @page.post("/api/recordings/<recording>/exclude")
    def exclude(recording: str) -> Json:
        overview.exclude(recording, _sent("reason", str))
        return {}

    @page.post("/api/recordings/<recording>/include")
    def include(recording: str) -> Json:
        request.get_json()  # it refuses what a form would send
        overview.include(recording)
        return {}

    @page.get("/api/counts")
    def counts() -> Json:
        return session.counts()

    @page.get("/api/passage")
    def passage() -> Json:
        return session.next_passage(request.args.get("action", ""))

    @page.get("/api/<face>/outline")
    def outline(face: str) -> Json:
        return session.outline(face)

    @page.get("/api/<face>/scores")
    def scores(face: str) -> Json:
        table = session.scores(face, every_frame="fine" in request.args)
        codes = [code for code in ACTIONS if code in table and table[code].notna().any()]
        times = table["time"].ffill().to_numpy("<f8") if codes else np.zeros(0)
        packed_scores = {}
        for code in codes:
            hundredths = (100 * table[code]).round().fillna(_UNSEEN)
            packed_scores[code] = _packed(hundredths.to_numpy("u1"))
        return {"times": _packed(times), "scores": packed_scores}

    @page.get("/api/<face>/marks")
    def marks(face: str) -> Json:
        return session.marks(face)

    @page.post("/api/<face>/marks")
    def change(face: str) -> Json:
        try:
            sent = request.get_json()
            edits = [_edit(edit) for edit in sent["edits"]]
            version = sent["version"]
            analysis = sent["analysis"]
        except (KeyError, TypeError, ValueError):
            abort(400, "These are not edits of marks.")
        return session.change(face, edits, version, analysis)

    @page.get("/api/<face>/state")
    def state(face: str) -> Json:
        return session.state(face)

    @page.get("/api/<face>/reel")
    def reel(face: str) -> Json:
        try:
            source = session.frame_source(face)
        except BrowError as error:
            return {"times": "", "names": [], "note": str(error)}
        return {"times": _packed(source.track.times.astype("<f8")), "names": source.track.names, "note": source.note}

    @page.get("/api/<face>/frames/<int:first>/<int:count>")
    def frames(face: str, first: int, count: int) -> Json:
        source = session.frame_source(face)
        return {"frames": source.frames(first, min(count, _MAX_FRAMES), close="close" in request.args)}

    @page.get("/api/<face>/still/<float(signed=True):time>")
    def still(face: str, time: float) -> Json:
        try:
            return session.frame_source(face).still(time)
        except BrowError:
            return {}  # the reel's note says why

    @page.get("/api/<face>/sound/<int:start>/<int:seconds>")
    def sound(face: str, start: int, seconds: int) -> Json:
        samples = session.frame_source(face).sound(start, min(seconds, _MAX_SOUND_SECONDS))
        return {"samples": _packed(samples.astype("<i2"))}

    @page.errorhandler(BrowError)
    @page.errorhandler(OSError)
    def trouble(error: Exception) -> tuple[Json, int]:
        return {"trouble": str(error)}, 422

    app.register_blueprint(page)
    return app


def _sent(name: str, kind: type[Value]) -> Value:
    sent = request.get_json()
    value = sent.get(name) if isinstance(sent, dict) else None
    if type(value) is not kind:
        abort(400, f"The request lacks its {name}.")
    return value


def _packed(values: np.ndarray) -> str:
    return base64.b64encode(values.tobytes()).decode()


def _edit(sent: Json) -> Edit:
    return Edit(
        remove=[_mark(mark) for mark in sent["remove"]],
        add=[_mark(mark) for mark in sent["add"]],
        uncheck=[_passage(passage) for passage in sent.get("uncheck", ())],
        check=[_passage(passage) for passage in sent.get("check", ())],
    )


def _passage(sent: list[Any]) -> Passage:
    action, start, end = sent
    return str(action), _seconds(start), _seconds(end)


def _mark(sent: Json) -> Event:
    phases = tuple((str(name), _seconds(start), _seconds(end)) for name, start, end in sent["phases"])
    side = None if sent["side"] is None else str(sent["side"])
    intensity = None if sent.get("intensity") is None else float(sent["intensity"])
    start, end = _seconds(sent["start"]), _seconds(sent["end"])
    return Event(str(sent["action"]), start, end, phases, side, str(sent["origin"]), intensity)


def _seconds(sent: float) -> float:
    if not abs(sent) < 1e11:  # put this way, it refuses NaN too
        raise ValueError(sent)
    return float(sent)
