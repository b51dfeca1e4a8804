"""What a comparison gives for a paper: mean curves, a results paragraph, and a report with its figures."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from brow_lib.tool.actions.catalogue import action_of
from brow_lib.tool.actions.intensities import SCALES
from brow_lib.tool.compare.observations import BOUNDS, Observations, parts_of
from brow_lib.tool.pages import write_page
from brow_lib.tool.study.store import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALPHA = 0.05
WITHIN, BETWEEN = "within people", "between people"
# Each measure's name in words, and its unit, in which {level} is the action's own.
MEASURES = {
    "per_minute": ("rate", "per minute"),
    "duration": ("duration", "s"),
    "onset_duration": ("onset duration", "s"),
    "apex_duration": ("apex duration", "s"),
    "offset_duration": ("offset duration", "s"),
    "amplitude": ("amplitude", "{level}"),
    "peak_speed": ("peak speed", "{level}/s"),
    "onset_speed": ("onset speed", "{level}/s"),
    "offset_speed": ("offset speed", "{level}/s"),
    "intensity": ("intensity", "0 to 5"),
    "asymmetry": ("asymmetry", "0 to 1"),
    "duchenne_share": ("share of Duchenne smiles", "0 to 1"),
}
_CURVE_COLUMNS = ["action", "clock", "group", "time", "level", "standard_error", "people"]
_REAL_TIMES = np.arange(-10, 61) / 20  # seconds from an event's start
_NORMALISED_TIMES = np.arange(61) / 20  # the onset runs from 0 to 1, the apex to 2, and the offset to 3
_PHASES = ("onset_duration", "apex_duration", "offset_duration")
_MOST_FINDINGS = 8  # that the paragraph spells out


def mean_curves(study: Study, observed: Observations, actions: Sequence[str]) -> pd.DataFrame:
    """Means of each person's own. Real time takes events whose start was seen, and normalised time whole phases."""
    events, keys = observed.events[observed.events["action"].isin(actions)], ["action", "clock", "group", "time"]
    labels, levels = [], []
    for place, of_face in events.groupby("place"):
        scores = study.scores(observed.faces[place])
        times, curves = scores.frames["time"].to_numpy(), scores.curves()
        for event in of_face.to_dict("records") if len(times) else ():
            parts = [curves[name] for code in parts_of(event["action"]) if (name := f"{code}_level") in curves]
            for clock, grid, at in _sample_times(event) if parts else ():
                labels.append((event["action"], clock, event["group"], event["subject"], grid))
                levels.append(np.fmax.reduce([np.interp(at, times, part, np.nan, np.nan) for part in parts]))
    if not labels:
        return pd.DataFrame(columns=_CURVE_COLUMNS)
    points = pd.DataFrame(labels, columns=["action", "clock", "group", "subject", "time"]).assign(level=levels)
    points = points.explode(["time", "level"]).astype({"time": float, "level": float})
    by_person = points.groupby([*keys, "subject"])["level"].mean().dropna()
    return by_person.groupby(keys).agg(level="mean", standard_error="sem", people="size").reset_index()


def _sample_times(event: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    if event["cut_off"] in ("none", "end"):
        yield "real", _REAL_TIMES, event["start"] + _REAL_TIMES
    is_whole = np.isfinite([event[name] for name in _PHASES])
    phases = (np.ceil(_NORMALISED_TIMES).astype(int) - 1).clip(0)
    times = np.interp(_NORMALISED_TIMES, range(4), [event[name] for name in BOUNDS])
    yield "normalised", _NORMALISED_TIMES, np.where(is_whole[phases], times, np.nan)


def unit_of(action: str, study: Study) -> str:
    scales = (SCALES.get(row["source"]) for row in study.tables().rows)
    return next((scale.unit for scale in scales if scale), action_of(parts_of(action)[0]).unit)


def tests_sentence(table: pd.DataFrame, by: str) -> str:
    tests = {WITHIN: "paired t tests (effect size d_z)", BETWEEN: "Welch's t tests (effect size d)"}
    used = " and ".join(f"{design} by {tests[design]}" for design in table["design"].unique())
    return (
        f"Each measure was averaged for each person and {by}, and these means were compared {used}, two-sided. "
        f"The {table['p'].count()} p values were adjusted together by Holm's method; the 95% intervals were not."
    )


def results_paragraph(table: pd.DataFrame) -> str:
    tested = table.dropna(subset="p").sort_values("p")
    found = tested[tested["p_adjusted"] < ALPHA]
    if tested.empty:
        return "No difference could be tested: too few people had events in both groups, or their values did not vary."
    if found.empty:
        return (
            f"No difference was significant after Holm's adjustment ({len(tested)} tested), which does not show that "
            f"the groups are alike. With the smallest p, {_finding(tested.iloc[0])}."
        )
    sentences = [
        f"Of the differences tested ({len(tested)}), {len(found)} remained significant after Holm's adjustment."
    ]
    for _, row in found.head(_MOST_FINDINGS).iterrows():
        finding = _finding(row)
        sentences.append(f"{finding[0].upper()}{finding[1:]}.")
    if len(found) > _MOST_FINDINGS:
        sentences.append(f"The table has the other {len(found) - _MOST_FINDINGS}.")
    return " ".join(sentences)


def _finding(row: pd.Series) -> str:
    name, unit = MEASURES[row["measure"]]
    words = ("shorter", "longer") if unit == "s" else ("lower", "higher")
    unit = " s" if unit == "s" else ""
    p = "< .001" if row["p_adjusted"] < 0.001 else f"= {row['p_adjusted']:.3f}".replace("0.", ".")
    note = f"; {row['note']}" if row["note"] else ""
    return (
        f"the {name} of {row['action']} was {words[int(row['difference'] > 0)]} for {row['group_b']} "
        f"({row['mean_b']:.3g}{unit}) than for {row['group_a']} ({row['mean_a']:.3g}{unit}); difference "
        f"{row['difference']:.3g}{unit} (95% CI {row['difference_low']:.3g} to {row['difference_high']:.3g}; "
        f"t({row['df']:.3g}) = {row['t']:.2f}, "
        f"adjusted p {p}, {'d_z' if row['design'] == WITHIN else 'd'} = {row['effect_size']:.2f}, "
        f"{row['people']} people{note})"
    )


def write_report(
    folder: Path,
    table: pd.DataFrame,
    figures: Mapping[str, "Figure"],
    units: Mapping[str, str],
    by: str,
    results: str,
    methods: str,
) -> None:
    """Write report.html, and each figure as SVG and PDF in figures/."""
    from brow_lib.tool.compare.figures import save_as_vectors  # matplotlib is slow to import

    pictures = {}
    for name, figure in figures.items():
        stem = re.sub(r"\W", "_", name)
        svg = save_as_vectors(figure, folder / "figures" / stem)
        pictures[stem] = base64.b64encode(svg.read_bytes()).decode()
    rows = table.dropna(subset="p").to_dict("records")
    for row in rows:
        row["unit"] = MEASURES[row["measure"]][1].format(level=units[row["action"]])
    values = {"by": by, "results": results, "methods": methods, "alpha": ALPHA, "untested": len(table) - len(rows)}
    write_page(folder / "report.html", "comparison.html", rows=rows, measures=MEASURES, pictures=pictures, **values)
