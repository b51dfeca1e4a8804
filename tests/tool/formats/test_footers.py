"""What stands under a table is neither a trial nor a recording."""

import pytest

from brow_lib.core.errors import InputError
from brow_lib.tool.formats.marks import read_marked_rows
from brow_lib.tool.formats.trials_files import read_trials

TRIALS = "task,onset,duration\nsum,1,2\nread,5,2\n"
MARKS = "recording,action,start,end\ns1,AU4,1,2\ns2\n"


@pytest.mark.parametrize("footer", ["Total,6,4", "TOTAL:,,4", "Mean,3,2", "```", "```\nThat is all"])
def test_a_footer_under_trials_is_refused_with_its_line(tmp_path, footer):
    (path := tmp_path / "trials.csv").write_text(TRIALS + footer)
    with pytest.raises(InputError, match=r"line 4\b.*Delete"):
        read_trials(path)


@pytest.mark.parametrize("footer", ["Total,,,", "Total,,1,2", "```", "```\nThat is all"])
def test_a_footer_under_marks_is_refused_with_its_line(tmp_path, footer):
    (path := tmp_path / "marks.csv").write_text(f"```csv\n{MARKS}{footer}")
    with pytest.raises(InputError, match=r"line 5\b.*Delete"):
        read_marked_rows(path, str)


def test_a_fence_under_boriss_events_is_refused_with_its_line(tmp_path):
    (path := tmp_path / "boris.csv").write_text("Observation id,Behavior,Start (s),Stop (s)\ns1,AU4,1,2\n```")
    with pytest.raises(InputError, match="line 3 is a Markdown fence"):
        read_marked_rows(path, str)


def test_a_condition_may_be_named_sum(tmp_path):
    (path := tmp_path / "trials.csv").write_text(TRIALS + "sum,9,2")
    assert read_trials(path).rows["onset"].tolist() == [1, 5, 9]


def test_a_last_row_may_name_a_recording_without_events(tmp_path):
    (path := tmp_path / "marks.csv").write_text(MARKS)
    assert read_marked_rows(path, str)["recording"].tolist() == ["s1", "s2"]
