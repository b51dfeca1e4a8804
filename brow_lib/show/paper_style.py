"""Printing a table as a paper would."""

from collections.abc import Sequence
from numbers import Real

import pandas as pd

_P_FLOOR = 0.001


def as_in_a_paper(table: pd.DataFrame, digits: int = 3, by_row: bool = False) -> pd.DataFrame:
    """A table as text: counts without decimals, intervals beside their values, and blanks for what is missing.

    Parameters
    ----------
    table : DataFrame
        With a quantity in each column. `<name>_low` and `<name>_high` are the interval of `<name>`, and `p` or
        `<name>_p` is a p value. Empty columns are left out.
    digits : int
        Decimal places.
    by_row : bool
        The quantities are its rows instead.

    Returns
    -------
    DataFrame of str
    """
    if by_row:
        return as_in_a_paper(table.T, digits).T.rename(columns=_in_words)
    table = table.dropna(axis=1, how="all")
    text = {name: _as_text(table[name].tolist(), str(name), digits) for name in table}
    for name in table:
        if f"{name}_low" in text and f"{name}_high" in text:
            cells = zip(text[name], text.pop(f"{name}_low"), text.pop(f"{name}_high"), strict=True)
            text[name] = [f"{value} ({low} to {high})" if low else value for value, low, high in cells]
    return pd.DataFrame({_in_words(name): cells for name, cells in text.items()}, table.index)


def _in_words(name: object) -> str:
    return str(name).replace("_", " ")


def _as_text(values: Sequence[object], name: str, digits: int) -> list[str]:
    numbers = [float(value) for value in values if isinstance(value, Real) and pd.notna(value)]
    are_counts = all(number.is_integer() for number in numbers)
    is_p = name == "p" or name.endswith("_p")

    def cell(value: object) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, bool) or not isinstance(value, Real):
            return str(value)
        if is_p and float(value) < _P_FLOOR:
            return f"< {_P_FLOOR}"
        return f"{float(value):,.0f}" if are_counts else f"{float(value):z.{digits}f}"

    return [cell(value) for value in values]
