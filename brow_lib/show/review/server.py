"""Starting and stopping the review."""

import atexit
import html
import os
import secrets
import threading
import webbrowser
from typing import Self

from werkzeug.serving import WSGIRequestHandler, make_server

from brow_lib.show.review.desk import Desk
from brow_lib.show.review.guards import LOOPBACK, admit_once, guard
from brow_lib.show.review.routes import make_app


class Review:
    """A review that is being served. In a notebook it is shown as a link.

    Attributes
    ----------
    address : str
        The page's address. It holds a key, which is new each time, and without which nothing is served.
    """

    def __init__(self, desk: Desk, browser: bool) -> None:
        key, self._desk = secrets.token_urlsafe(24), desk
        app = make_app(desk)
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
        """Stop serving, and bring the tables up to date with the last corrections."""
        atexit.unregister(self.close)
        self._server.shutdown()
        self._desk.close()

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
    return Review(Desk(folder, coder), browser)
