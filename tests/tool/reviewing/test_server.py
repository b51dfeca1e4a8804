"""Whom the server answers, and what it takes from them. Every request goes to the test's own server."""

import json
import queue
import webbrowser
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
from studies import add_frown, brow, contents, starts, table

import brow_lib


def request(address, path="", body=None, **headers):
    """`path` is from the page's address or, with a slash in front, from the server's root."""
    parts = urlsplit(address)
    connection = HTTPConnection(parts.hostname, parts.port)
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): own for name, own in headers.items()}
    target = path if path.startswith("/") else parts.path + path
    connection.request("GET" if body is None else "POST", target, body and json.dumps(body), headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def ask(address, path, body=None):
    return json.loads(request(address, f"api/{path}", body).body)


def marks_path(address):
    return f"{ask(address, 'study')['faces'][0]['id']}/marks"


def edit(address, seen, *edits):
    sent = [{"remove": remove, "add": add} for remove, add in edits]
    return ask(address, marks_path(address), {"edits": sent, "version": seen["version"], "analysis": seen["analysis"]})


def test_it_listens_on_loopback_alone_with_a_new_key_each_time(out, address):
    port = urlsplit(address).port
    listening = [own.laddr for own in psutil.Process().net_connections() if own.status == psutil.CONN_LISTEN]
    assert [place.ip for place in listening if place.port == port] == ["127.0.0.1"]
    with brow_lib.review(out, browser=False) as second:
        assert request(address, urlsplit(second.address).path).status == 403


def test_nothing_is_served_or_changed_without_the_key_or_for_another_host_or_origin(out, address):
    before, own = contents(out), urlsplit(address)
    path, seen = f"api/{marks_path(address)}", ask(address, marks_path(address))
    body = seen | {"edits": [{"remove": seen["marks"], "add": []}]}
    for sent in (None, body):
        for wrong in ("/", f"/{path}", f"/wrong/{path}", f"/%C3%A9/{path}", f"{own.path[:-2]}/{path}", "/open/wrong"):
            assert request(address, wrong, sent).status == 403
        for host in (f"elsewhere.example:{own.port}", "127.0.0.1.elsewhere.example"):
            assert request(address, path, sent, Host=host).status == 403
        for origin in ("http://elsewhere.example", f"http://127.0.0.1:{own.port + 1}", "null"):
            assert request(address, path, sent, Origin=origin).status == 403
    assert request(address, path, body, Content_Type="text/plain").status == 415  # as a form would send it
    assert contents(out) == before
    assert request(address, path, Host="localhost:9000", Origin="http://localhost:9000").status == 200


def test_only_the_page_and_the_studys_faces_are_served_and_none_is_cached(out, address):
    for path in ("../desk.py", "..%2Fdesk.py", "events.csv", f"api/{out.parent}/p01.csv/reel", "api/p01.csv/marks"):
        assert request(address, path).status in (404, 422)
    for path in ("", f"api/{marks_path(address).replace('marks', 'frames/0/1')}"):
        response = request(address, path)
        assert (response.status, response.headers["Cache-Control"]) == (200, "no-store")
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def overview_requests(address):
    """One that would be granted for each of the overview's routes, as a path and a body."""
    card = ask(address, "recordings")["cards"][0]
    own = f"api/recordings/{card['id']}"
    return {
        "api/recordings": None,
        f"{own}/faces/1": None,
        f"{own}/pick": {"version": card["version"], "face": 2, "inPlaceOf": 1},
        f"{own}/exclude": {"reason": "blurred"},
        f"{own}/include": {"nothing": "more"},
    }


def test_the_overviews_routes_have_the_same_guards(out):
    before = contents(out)
    with brow_lib.review(out, browser=False) as review:
        address = review.address
        for path, body in overview_requests(address).items():
            assert request(address, f"/wrong/{path}", body).status == 403
            assert request(address, path, body, Host="elsewhere.example").status == 403
            assert request(address, path, body, Origin="http://elsewhere.example").status == 403
            if body:
                assert request(address, path, body, Content_Type="text/plain").status == 415
            else:
                assert request(address, path).headers["Cache-Control"] == "no-store"
        assert request(address, "api/recordings/p01.csv/faces/1").status == 422
    assert contents(out) == before


def test_a_second_coder_can_neither_pick_nor_exclude(out):
    with brow_lib.review(out, coder="AB", browser=False) as review:
        for path, body in overview_requests(review.address).items():
            if body:
                assert b"a second coder can neither" in request(review.address, path, body).body


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        *(("exclude", {"reason": reason}) for reason in (" \n", "x" * 201, None)),
        *(("pick", fault) for fault in ({"version": "older"}, {"face": "2"}, {"face": -1}, {"inPlaceOf": 5})),
    ],
)
def test_a_pick_or_an_exclusion_that_makes_no_sense_is_refused(address, step, fault):
    [(path, body)] = [item for item in overview_requests(address).items() if item[0].endswith(step)]
    assert request(address, path, body | fault).status in (400, 422)
    assert ask(address, "recordings")["jobs"] == {}


def test_stopping_waits_for_an_exclusion_whose_reason_stays_text(out):
    with brow_lib.review(out, browser=False) as review:
        first = ask(review.address, "recordings")["cards"][0]
        ask(review.address, f"recordings/{first['id']}/exclude", {"reason": "=1+1,\n too dark"})
    assert table(out, "recordings")["message"][0] == "'=1+1, too dark"


def test_the_browser_is_started_with_an_address_that_works_once(out, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", (opened := queue.Queue()).put)
    with brow_lib.review(out) as review:
        key, ticket = urlsplit(review.address).path, urlsplit(opened.get()).path
        assert key not in ticket
        assert review.address in review._repr_html_()
        assert request(review.address, ticket).headers["Location"] == key
        assert request(review.address, ticket).status == 403


@pytest.mark.parametrize("fault", [{"action": "=cmd()"}, {"side": "<b>"}, {"end": 0}, {"end": "x"}, {"end": 1e99}])
def test_a_mark_that_makes_no_sense_is_refused(out, address, fault):
    before, seen = contents(out), ask(address, marks_path(address))
    body = seen | {"edits": [{"remove": [], "add": [seen["marks"][0] | {"action": "AU4"} | fault]}]}
    response = request(address, f"api/{marks_path(address)}", body)
    assert response.status == 400 or json.loads(response.body)["refused"][0]
    assert contents(out) == before


def test_of_edits_sent_together_only_the_one_that_undoes_anothers_acceptance_is_refused(out):
    with brow_lib.review(out, browser=False) as review:
        seen = ask(review.address, marks_path(review.address))
        first, second = (mark for mark in seen["marks"] if mark["action"] == "AU1")
        edit(review.address, seen, ([first], [first | {"origin": "accepted"}]))
        left = second | {"side": "left", "origin": "changed"}
        answer = edit(review.address, seen, ([second], [left]), ([first], []), ([left], [left | {"end": 7}]))
    assert [bool(reason) for reason in answer["refused"]] == [False, True, False]
    now = table(out, "events").query("recording == 'p01' and action == 'AU1'")
    assert now[["origin", "side"]].to_numpy().tolist() == [["accepted", "both"], ["changed", "left"]]
    assert now["end"].iloc[1] == 7


def test_looking_changes_nothing_and_marks_saved_meanwhile_reach_the_tables(out):
    before = contents(out)
    brow_lib.review(out, browser=False).close()
    assert contents(out) == before
    add_frown(out / "p02.eaf")
    brow_lib.review(out, browser=False).close()
    assert starts(out, "AU4", "p02") == [3]


def test_a_folder_that_is_no_study_or_a_bad_name_is_refused(out, tmp_path, capsys):
    assert brow("review", tmp_path / "typo", "--no-browser") == 1
    assert not (tmp_path / "typo").exists()
    assert brow("review", out, "--coder", "../x", "--no-browser") == 1
    said = capsys.readouterr().err
    assert "holds no results" in said
    assert "a coder's name" in said
