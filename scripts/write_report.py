"""Write docs/papers.md, with the text of papers.md.jinja and every figure from results/."""

from pathlib import Path

import pandas as pd
from jinja2 import Environment, StrictUndefined

from brow_lib.papers import cohn2004, effect_needed, valstar2006

ROOT = Path(__file__).parents[1]
TEXT = ROOT / "scripts/papers.md.jinja"
REPORT = ROOT / "docs/papers.md"


def table(name: str, *index: str) -> pd.DataFrame:
    rows = pd.read_csv(ROOT / f"{name}.csv")
    return rows.set_index(list(index)) if index else rows


def percent(share: float) -> str:
    return f"{share:.0%}"


def with_interval(row: pd.Series, name: str = "balanced_accuracy") -> str:
    """Such as 55% (48–62)."""
    return f"{row[name]:.0%} ({100 * row[f'{name}_low']:.0f}–{100 * row[f'{name}_high']:.0f})"


def signed(value: float, scale: float = 1) -> str:
    """With a scale of 100, as whole points of accuracy."""
    places = 0 if scale == 100 else 2
    return "" if pd.isna(value) else f"{scale * value:+z.{places}f}".replace("-", "−")


def effect(row: pd.Series, scale: float = 1, names: tuple[str, str, str] = ("effect", "low", "high")) -> str:
    value, low, high = (signed(row[name], scale) for name in names)
    return f"{value} ({low} to {high})"


def report() -> str:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"percent": percent, "ci": with_interval, "signed": signed, "effect": effect}
    environment.filters |= {"two": "{:.2f}".format, "one": "{:.1f}".format, "count": "{:,.0f}".format}
    text = environment.from_string(TEXT.read_text(encoding="utf-8"))
    return text.render(table=table, effect_needed=effect_needed, valstar=valstar2006.published, cohn=cohn2004.published)


if __name__ == "__main__":
    REPORT.write_text(report(), encoding="utf-8")
