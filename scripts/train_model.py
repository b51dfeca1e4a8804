"""Train the shipped model on the committed tracks: python scripts/train_model.py"""

from pathlib import Path

import pandas as pd

from brow_lib.io.tables import write_table
from brow_lib.tool.evaluation.audit import FIGURES
from brow_lib.tool.evaluation.training import train
from brow_lib.tool.verdicts.model_files import SHIPPED_MODEL, save_model

COLUMNS = ["name", "cut", "clips", *FIGURES, "calibration_error", "median_change", "contradicted"]

if __name__ == "__main__":
    save_model(model := train("data/pedfe/manifest.csv"), SHIPPED_MODEL)
    rows = [card | {"cut": cut} | figures for card in model.cards.values() for cut, figures in card["cuts"].items()]
    table = pd.DataFrame(rows)[COLUMNS].round(3)
    write_table(table, Path("data/model/accuracy.csv"))
    print(table.to_string(index=False))
