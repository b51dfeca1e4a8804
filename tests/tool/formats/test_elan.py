"""ELAN files are read and written as ELAN itself does."""

from dataclasses import replace
from xml.etree import ElementTree

import pympi
import pytest

from brow_lib import BrowError, agree
from brow_lib.tool.events import Event, fill_phases
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.formats.elan_writing import ElanDraft, blank_elan

SMILE = Event("AU12", 1.0, 3.0, (("onset", 1.0, 1.5), ("apex", 1.5, 2.5), ("offset", 2.5, 3.0)), "both")


def changed(path, remove, add):
    draft = ElanDraft(read_elan(path) if path.exists() else blank_elan(path), ["AU12"])
    draft.change("AU12", remove, add)
    draft.save(path, {})
    return ElementTree.parse(path).getroot()


def marks_on(root, tier):
    return root.findall(f"TIER[@TIER_ID='{tier}']/ANNOTATION/*")


@pytest.mark.parametrize("name", ["wavmaster", "symbolic"])
def test_a_wav_as_master_and_symbolic_tiers(shared, name):
    found = agree(shared / "cases/ref.eaf", shared / f"cases/{name}.eaf", duration=6)
    assert found[["events_b", "kappa", "start_error"]].to_numpy().tolist() == [[2, 1, 0]]


def test_a_symbolic_subdivision_shares_its_parents_time_and_is_changed_only_in_elan(tmp_path):
    document = pympi.Eaf()
    document.add_annotation("default", 1000, 4000, "")
    document.add_linguistic_type("parts", "Symbolic_Subdivision", False)
    document.add_tier("AU12", "parts", "default")
    for text in ("left", "right"):
        document.add_ref_annotation("AU12", "default", 2000, text, prev=next(iter(document.tiers["AU12"][1]), None))
    document.to_file(str(path := tmp_path / "a.eaf"))
    events = read_elan(path).events(["AU12"])
    assert events == [Event("AU12", 1, 2.5, side="left"), Event("AU12", 2.5, 4, side="right")]
    with pytest.raises(BrowError, match="Change it in ELAN"):
        changed(path, events[:1], [])


def test_phases_of_a_time_subdivision_share_their_parents_slots(tmp_path):
    changed(path := tmp_path / "a.eaf", [], [SMILE])
    path.write_text(path.read_text().replace('CONSTRAINTS="Included_In"', 'CONSTRAINTS="Time_Subdivision"'))
    root = changed(path, [SMILE], [longer := fill_phases(replace(SMILE, end=3.5))])
    (parent,), parts = marks_on(root, "AU12"), marks_on(root, "AU12 phases")
    firsts, seconds = ([part.get(f"TIME_SLOT_REF{number}") for part in parts] for number in (1, 2))
    assert [parent.get("TIME_SLOT_REF1"), *seconds] == [*firsts, parent.get("TIME_SLOT_REF2")]
    assert read_elan(path).events(["AU12"]) == [longer]


def test_a_side_refers_to_its_entry_in_the_vocabulary(tmp_path):
    root = changed(path := tmp_path / "a.eaf", [], [SMILE])
    entries = "".join(
        f'<CV_ENTRY_ML CVE_ID="{side}_id"><CVE_VALUE>{side}</CVE_VALUE></CV_ENTRY_ML>' for side in ("both", "left")
    )
    root.append(ElementTree.fromstring(f'<CONTROLLED_VOCABULARY CV_ID="sides">{entries}</CONTROLLED_VOCABULARY>'))
    root.find("LINGUISTIC_TYPE").set("CONTROLLED_VOCABULARY_REF", "sides")
    marks_on(root, "AU12")[0].set("CVE_REF", "both_id")
    ElementTree.ElementTree(root).write(path)
    left, right = (replace(SMILE, side=side) for side in ("left", "right"))
    assert marks_on(changed(path, [SMILE], [left]), "AU12")[0].get("CVE_REF") == "left_id"
    assert marks_on(changed(path, [left], [right]), "AU12")[0].get("CVE_REF") is None


@pytest.mark.parametrize("name", ["take #2.mp4", "Study A/zoë.mp4", "100%25.mp4"])
def test_links_are_plain_paths(tmp_path, name):
    draft = ElanDraft(blank_elan(path := tmp_path / "out/a.eaf"), [])
    draft.link(video := tmp_path / name)
    draft.save(path, {})
    assert ElementTree.parse(path).find("HEADER/MEDIA_DESCRIPTOR").get("MEDIA_URL").endswith(f"/{name}")
    assert [place.resolve() for place in read_elan(path).media[:2]] == [video, video]


def test_an_escaped_link_of_an_earlier_release_is_still_followed(tmp_path):
    document = pympi.Eaf()
    document.add_linked_file((video := tmp_path / "Study A/a.mp4").as_uri(), mimetype="video/mp4")
    document.to_file(str(tmp_path / "a.eaf"))
    assert video in read_elan(tmp_path / "a.eaf").media
