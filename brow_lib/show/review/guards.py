"""Keeping the faces from other machines, from other users of this one, and from other pages in the same browser."""

import re
import secrets
from typing import Any

from flask import Flask, Response, abort, redirect, request
from werkzeug.wrappers import Response as AnyResponse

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


def guard(app: Flask, key: str) -> None:
    """The key is the first part of every path. A cookie would also be sent to other programs' ports."""

    @app.url_value_preprocessor
    def take_key_from_arguments(_: str | None, values: dict[str, Any] | None) -> None:
        (values or {}).pop("key", None)

    @app.before_request
    def refuse_strangers() -> None:
        host = request.headers.get("Host", "")
        if not _OWN_HOST.fullmatch(host) or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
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
        if not any(_is_secret(ticket, own) for own in tickets):
            abort(403, "Use the address that `brow review` printed.")
        tickets.pop()
        return redirect(f"/{key}/")

    return f"/open/{tickets[0]}"


def _is_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
