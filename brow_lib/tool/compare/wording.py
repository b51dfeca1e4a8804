"""A comparison in words that can be pasted into a paper: names, numbers with units, and the two paragraphs."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.compare.differences import BETWEEN, PARTLY_WITHIN, WITHIN
from brow_lib.tool.compare.measures import MEASURES, RATE
from brow_lib.tool.compare.observations import Observations
from brow_lib.tool.study.summary import BROW_RAISE, DUCHENNE, NON_DUCHENNE

ALPHA = 0.05
_REGROUPED = {BROW_RAISE: "brow raise (AU1 or AU2)", DUCHENNE: "Duchenne smile", NON_DUCHENNE: "non-Duchenne smile"}
_DESIGNS = {
    WITHIN: "within people (paired t tests, with Cohen's dz)",
    BETWEEN: "between people (Welch's t tests, with Cohen's d)",
    PARTLY_WITHIN: "partly within people (t tests for partly paired samples, with Cohen's d)",
}
_LEFT_OUT = {"failed": "that failed", "excluded": "excluded beforehand"}  # by status
_MOST_FINDINGS = 8  # that the paragraph spells out


def action_name(action: str) -> str:
    if action in ACTIONS and action.startswith("AU"):
        return f"{ACTIONS[action].name} ({action})"
    if action in ACTIONS:
        return ACTIONS[action].name
    return _REGROUPED.get(action, action)


def unit_name(measure: str, level: str) -> str:
    return MEASURES[measure].unit.format(level=level)


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-").replace("-", "−")


def length_of_time(seconds: float) -> str:
    return f"{number(seconds)} s" if seconds < 120 else f"{number(seconds / 60)} minutes"


def counted(count: int, one: str, several: str) -> str:
    return f"{count} {one if count == 1 else several}"


def p_value(p: float) -> str:
    """As the APA writes it, with its sign: "= .032" or "< .001"."""
    if p < 0.001:
        return "< .001"
    if p > 0.999:
        return "> .999"
    return f"= {p:.3f}".replace("0.", ".")


def reliability(icc: float) -> str:
    if np.isnan(icc):
        return "reliability not measured"
    return f"ICC {icc:z.2f}".replace("-", "−")


def results_paragraph(table: pd.DataFrame, units: Mapping[str, str]) -> str:
    tested = table.dropna(subset="p").sort_values("p")
    found = tested[tested["p_adjusted"] < ALPHA]
    if tested.empty:
        return "No difference could be tested: too few people had events in both groups, or their values did not vary."
    if found.empty:
        return (
            f"No difference was significant after Holm's adjustment ({len(tested)} tested), which does not show that "
            f"the groups are alike. The next finding had the smallest p. {_finding(tested.iloc[0], units)}"
        )
    sentences = [
        f"Of the differences tested ({len(tested)}), {len(found)} remained significant after Holm's adjustment."
    ]
    sentences += [_finding(row, units) for _, row in found.head(_MOST_FINDINGS).iterrows()]
    if len(found) > _MOST_FINDINGS:
        sentences.append(f"The table has the other {len(found) - _MOST_FINDINGS}.")
    return " ".join(sentences)


def _finding(row: pd.Series, units: Mapping[str, str]) -> str:
    measure = MEASURES[row["measure"]]
    unit = f" {unit_name(row['measure'], units[row['action']])}".rstrip()
    figures = [
        f"difference {number(row['difference'])}{unit}, 95% CI {number(row['difference_low'])} to "
        f"{number(row['difference_high'])}",
        f"t({number(row['df'])}) = {row['t']:z.2f}, adjusted p {p_value(row['p_adjusted'])}".replace("-", "−"),
    ]
    if row["effect_size_name"]:
        figures.append(f"{row['effect_size_name']} = {row['effect_size']:z.2f}".replace("-", "−"))
    figures.append(f"{row['people']} people")
    if np.isfinite(row["reliability"]):
        figures.append(f"the measure repeats at {reliability(row['reliability'])}")
    caveats = f" {row['note'][0].upper()}{row['note'][1:]}." if row["note"] else ""
    return (
        f"The {measure.name} of the {action_name(row['action'])} was {number(row['mean_b'])}{unit} "
        f"for {row['group_b']} and {number(row['mean_a'])}{unit} for {row['group_a']} ({'; '.join(figures)}).{caveats}"
    )


def methods_sentences(table: pd.DataFrame, observed: Observations, by: str) -> str:
    """Who was compared and who was not, and how."""
    people = observed.watched.drop_duplicates("subject")
    sentences = [f"The comparison by {by} took in {len(people)} people."]
    if observed.left_out:
        reasons = ", ".join(f"{count} {_LEFT_OUT.get(why, why)}" for why, count in observed.left_out.items())
        total = observed.left_out.total()
        sentences.append(
            f"Of the study's {total + len(observed.faces)} recorded faces, {total} did not enter it: {reasons}."
        )
    if people["unit"].nunique() < len(people):
        sentences.append(f"Partners counted as one, which left {people['unit'].nunique()} independent units.")

    tested = table.dropna(subset="p")
    if tested.empty:
        return " ".join(sentences)
    designs = " or ".join(_DESIGNS[design] for design in tested["design"].unique())
    sentences.append(f"Each measure was averaged for each person and {by}, and compared {designs}, two-sided.")
    if (tested["measure"] == RATE).any():
        sentences.append(
            "Rates counted the events whose start was seen, were weighted by the time watched, and were given at "
            "least the variance of counting."
        )
    if tested["test"].str.contains("cut off").any():
        sentences.append(
            "An event or phase that was cut off at its end counted as lasting at least that long (Buckley-James)."
        )
    sentences.append(
        "Sizes were compared only for events whose rise was seen. "
        f"The {len(tested)} p values were adjusted together by Holm's method; the 95% intervals were not."
    )
    return " ".join(sentences)
