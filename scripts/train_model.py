"""Train the shipped model on the committed tracks: python scripts/train_model.py"""

from pathlib import Path

import pandas as pd

from brow_lib.evaluation.train import train
from brow_lib.io.tables import write_table
from brow_lib.verdicts.model_files import SHIPPED_MODEL

COLUMNS = ["name", "clips", "balanced_accuracy", "auc", "calibration_error", "coverage", "verdict_accuracy"]

if __name__ == "__main__":
    cards = pd.DataFrame(train("data/pedfe/manifest.csv", SHIPPED_MODEL).cards.values())[COLUMNS].round(3)
    write_table(cards, Path("data/model/accuracy.csv"))
    print(cards.to_string(index=False))
