"""Section 3: the paper's own figures. Pairs are of spontaneous, then deliberate smiles."""

from typing import NamedTuple

GROUPS = {"spontaneous": "spontaneous", "deliberate": "posed"}  # the paper's names for the labels, in its order
GROUP_SIZES = (48, 33)

# The means, then the standard deviations.
TABLE_1 = {
    "duration": ((0.521, 0.538), (0.315, 0.153)),
    "amplitude": ((0.051, 0.142), (0.067, 0.041)),
    "ratio": ((17.963, 4.017), (13.49, 1.39)),
}
REGRESSIONS = {
    "spontaneous_r2": 0.69,
    "spontaneous_F": 103.68,
    "spontaneous_df": 46,
    "deliberate_r2": 0.09,
    "deliberate_F": 3.186,
    "deliberate_df": 31,
    "slopes_t": 2.0,
    "slopes_df": 77,
}
EMG = {"agreement": 0.72, "correlation": 0.95, "mean_lag": 0.23}


class Discrimination(NamedTuple):
    """Table 2 or 3. Its headings call the rows predicted, but they sum to the groups' sizes, so they are the truth."""

    cells: tuple[int, int, int, int]  # row by row
    wilks_lambda: float
    chi_squared: float

    @property
    def classification_rate(self) -> float:
        return (self.cells[0] + self.cells[3]) / sum(GROUP_SIZES)

    @property
    def balanced_accuracy(self) -> float:
        return (self.cells[0] / GROUP_SIZES[0] + self.cells[3] / GROUP_SIZES[1]) / 2


TABLE_2 = Discrimination((46, 2, 4, 29), 0.425, 66.35)
TABLE_3 = Discrimination((39, 9, 0, 33), 0.694, 28.72)
