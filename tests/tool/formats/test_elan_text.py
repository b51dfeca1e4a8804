"""ELAN's text export, with each of the options in its dialog."""

import pytest

from brow_lib import agree
from brow_lib.core.errors import InputError
from brow_lib.tool.formats.elan_text import read_elan_text

HEADER = "Begin Time - ss.msec|End Time - ss.msec"
FROWNS = [(1500, 3000, "B"), (6000, 7250, "E")]


def export(folder, *lines, name="s1.txt"):
    """The lines have | for a tab."""
    path = folder / name
    path.write_text("\n".join(lines).replace("|", "\t") + "\n", encoding="utf-8")
    return path


READ = {
    "seconds": ["AU4||1.5|3.0|B", "AU4||6.0|7.25|E"],
    "no participants": ["AU4|1.5|3.0|1.5|B", "AU4|6.0|7.25|1.25|E"],
    "a numbered participant": ["AU4|7|1500|3000|B", "AU4|7|6000|7250|E"],
    "milliseconds and durations": ["AU4|1500|3000|1500|B", "AU4|6000|7250|1250|E"],
    "time codes too": ["AU4||1.5|00:00:01:12|3.0|00:00:03:00|B", "AU4||6.0|00:00:06:00|7.25|00:00:07:06|E"],
    "descriptions": ["AU4||1.5|3.0|B|slight", "AU4||6.0|7.25|E|maximum"],
    "some descriptions": ["AU4||1.5|3.0|1.5|B|slight|s1.eaf", "AU4||6.0|7.25|1.25|E|s1.eaf"],
    "an open quotation": ['talk||0.0|1.0|"so I', "AU4||1.5|3.0|B", "AU4||6.0|7.25|E", 'talk||8.0|9.0|left"'],
    "csv": ['"AU4","Doe, J",1.5,3.0,"B"', '"talk","",4.0,5.0,"a ""b"", c"', '"AU4","Doe, J",6.0,7.25,"E"'],
    "saved by a spreadsheet": ["AU4||1,5|3|B", "AU4||6|7,25|E"],
    "a second camera's offset": [
        '"#file:///a.mp4 -- offset: 0"',
        '"#file:///b.mp4 -- offset: 900"',
        "AU4||1.5|3.0|B",
        "AU4||6.0|7.25|E",
    ],
    "columns": [f"{HEADER}|AU4|File|File Path", "1.5|3|B|s1.eaf", "6|7.25|E|s1.eaf"],
    "columns in csv": ['"Begin Time - msec","End Time - msec","AU4"', '1500,3000,"B"', '6000,7250,"E"'],
    "columns with an open quotation": [f"{HEADER}|talk|AU4", '0.0|1.0|"so I|', "1.5|3.0||B", "6.0|7.25||E"],
}


@pytest.mark.parametrize("layout", READ)
def test_what_is_certain_is_read(tmp_path, layout):
    [file] = read_elan_text(export(tmp_path, *READ[layout]))
    assert file.path.stem == "s1"
    assert file.tiers["AU4"] == FROWNS


@pytest.mark.parametrize("lines", [["AU4||1.5|3.0|"], ["AU4|1.5|3.0|1.5"], [f"{HEADER}|AU4", "1.5|3.0|"]])
def test_an_annotation_needs_no_text(tmp_path, lines):
    [file] = read_elan_text(export(tmp_path, *lines))
    assert file.tiers == {"AU4": [(1500, 3000, "")]}


COLUMNS = "without 'Separate column for each tier'"
TIMES = "with 'Begin Time' and 'End Time' in ss.msec"
REFUSED = {
    "repeated on phases": ([f"{HEADER}|AU4|AU4 phases", "1.0|2.0|B|onset", "2.0|3.0|B|apex"], "line 2", COLUMNS),
    "repeated on a blink": ([f"{HEADER}|AU4|AU45", "1.0|3.0|B|", "2.0|2.1|B|left"], "line 3", COLUMNS),
    "repeated on an empty blink": ([f"{HEADER}|AU4|AU45", "1.0|3.0|B|", "2.0|2.1|B|"], "line 3", COLUMNS),
    "cut up by empty phases": ([f"{HEADER}|AU4|AU4 phases", "1.0|2.0|B|", "2.0|3.0|B|"], "line 3", COLUMNS),
    "empty in columns": ([f"{HEADER}|AU4|checked", "1.0|3.0|B|", "0.0|9.0||"], "line 3", COLUMNS),
    "another language": (["Anfangszeit - ss.msec|Endzeit - ss.msec|AU4", "1.0|3.0|B"], "English", COLUMNS),
    "no end in the header": (["Begin Time - msec|Duration - msec|AU4", "1000|2000|B"], "header", TIMES),
    "no end on the lines": (["AU4||1.0|2.0|B", "AU4||6.0|1.5|E"], "line 2", TIMES),
    "only time codes": (["AU4||00:00:01:12|00:00:03:00|B"], "line 1", TIMES),
    "a participant or a begin": (["AU4|0|800|800|B"], "other numbers", TIMES),
    "a wrong duration": (["AU4||1.0|2.0|1.0|B", "AU4||6.0|9.0|1.0|E"], "line 2", TIMES),
    "no tiers": (["|1.5|3.0|B"], "no tier", "without 'Exclude tier names from output'"),
    "files without names": (["AU4||6.0|7.0|B", "AU4||1.0|2.0|B"], "line 2", "with 'Include file name column'"),
    "an offset": (['"#file:///a.mp4 -- offset: 900"', "AU4||1.0|2.0|B"], "line 1", "'Add master media time offset'"),
}


@pytest.mark.parametrize("layout", REFUSED)
def test_what_is_uncertain_is_refused_by_the_option(tmp_path, layout):
    lines, cause, option = REFUSED[layout]
    with pytest.raises(InputError, match=rf"{cause}.*Give the \.eaf file itself.*{option}"):
        read_elan_text(export(tmp_path, *lines))


NAMINGS = {
    "name above": '"#{name}"\nAU4||{times}|B\n',
    "name and path above": '"#{name}"\n"#C:\\coding\\{name}"\nAU4||{times}|B\n',
    "name and path beside": "AU4||{times}|B|{name}|/coding/{name}",
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_each_exported_file_is_a_recording(tmp_path, naming):
    def of_coder(name, first, second):
        blocks = [NAMINGS[naming].format(name=file, times=at) for file, at in (("s1.eaf", first), ("s2.eaf", second))]
        return export(tmp_path, *blocks, name=name)

    a = of_coder("a.txt", "1.0|2.0", "5.0|6.0")
    b = of_coder("b.txt", "5.0|6.0", "1.0|2.0")
    assert agree(a, b, duration=8)[["recordings", "f1"]].to_numpy().tolist() == [[2, 0]]


def test_files_are_named_on_lines_between_columns(tmp_path):
    path = export(tmp_path, f"{HEADER}|AU4|File|File Path", "", "s1.eaf", "6.0|7.25|E", "", "s2.eaf", "1.5|3.0|B")
    assert {file.path.stem: file.tiers["AU4"] for file in read_elan_text(path)} == {"s1": FROWNS[1:], "s2": FROWNS[:1]}


def test_an_exported_file_without_events_counts_if_it_has_checked_time(tmp_path, caplog):
    first = ['"#s1.eaf"', "AU4||1.0|2.0|", '"#s2.eaf"']
    a = export(tmp_path, *first, "AU4||1.0|2.0|", name="a.txt")
    b = export(tmp_path, *first, "checked||0.0|8.0|", name="b.txt")
    assert agree(a, b, duration=8)[["recordings", "recall"]].to_numpy().tolist() == [[2, 0.5]]
    assert agree(a, export(tmp_path, *first, name="b.txt"), duration=8)["recordings"].tolist() == [1]
    assert "only in a.txt, and so left out: s2" in caplog.text


@pytest.mark.parametrize("text", ["recording|action|start|end\ns1|AU4|1|2", '"recording","start"\n"s1",1', "AU4,1,2"])
def test_a_table_is_no_export(tmp_path, text):
    assert read_elan_text(export(tmp_path, text)) == []
