"""The stills' model-labelled codes and grades, as one table of numbers."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.tool.events import GRADES
from brow_lib.tracking.appearance import CODED_ACTIONS

CODES, GRADED = Path("data/stills/codes.csv"), Path("data/stills/grades.csv")
STILL = ["set", "clip", "frame"]
GRADE_COLUMNS = [f"{code}_grade" for code in CODED_ACTIONS]
_HIDDEN = {"nobrows": "1 2 4", "noeyes": "5 6 7 43", "nomouth": "10 12 14 15 17 18 20 24 25 26"}


def read_labels() -> pd.DataFrame:
    """A row a still. Each action has its truth from 0 to 1 and its grade from 0 to 5, as means over the passes.

    A doubtful action, or a trace, has a truth of a half. A grade is NaN where no pass gave letters.
    """
    passes = pd.concat([passes_in(CODES, is_graded=False), passes_in(GRADED, is_graded=True)])
    return passes.groupby(STILL, as_index=False).mean()


def twice_graded() -> pd.DataFrame:
    """The stills that are scored on. An action is 1 if one pass was sure and both saw it, and 0 if neither did."""
    grades = passes_in(GRADED, is_graded=True).groupby(STILL)[GRADE_COLUMNS]
    low, high = (table.set_axis(CODED_ACTIONS, axis=1) for table in (grades.min(), grades.max()))
    present = ((low >= 1) & (high >= 2)).astype(float).where((high == 0) | ((low >= 1) & (high >= 2)))
    return present.join(grades.mean())[grades.size() == 2].reset_index()


def passes_in(path: Path, is_graded: bool) -> pd.DataFrame:
    """A row for each still and pass."""
    texts = pd.read_csv(path, dtype={"first_pass": str, "second_pass": str})
    texts = texts.melt(STILL, ["first_pass", "second_pass"], value_name="text").dropna(subset="text")
    numbers = np.array([[_grade(text, code) for code in CODED_ACTIONS] for text in texts["text"]])
    table = texts[STILL].reset_index(drop=True)
    table[list(CODED_ACTIONS)], table[GRADE_COLUMNS] = (numbers / 2).clip(0, 1), numbers if is_graded else np.nan
    return table


def _grade(text: str, code: str) -> float:
    """In a pass such as "4C 7A 25B" or, without letters, "4 7? 25". AU23 is too rare to learn, and counts as AU24."""
    number = code.removeprefix("AU")
    if any(word in text and number in hidden.split() for word, hidden in _HIDDEN.items()):
        return np.nan
    marks = re.findall(rf"(?<!\d){'2[34]' if number == '24' else number}(?!\d)(\S?)", text)
    return max(({"?": 1, "": 2}.get(mark) or GRADES.index(mark) + 1 for mark in marks), default=0)
