"""Train the shipped model on the committed tracks: python scripts/train_model.py"""

from pathlib import Path

import pandas as pd

from brow_lib.evaluation.train import train
from brow_lib.io.tables import write_table
from brow_lib.verdicts.model_files import SHIPPED_MODEL, save_model

COLUMNS = ["name", "clips", "balanced_accuracy", "auc", "calibration_error", "coverage", "verdict_accuracy"]

if __name__ == "__main__":
    save_model(model := train("data/pedfe/manifest.csv"), SHIPPED_MODEL)
    cards = pd.DataFrame(model.cards.values())[COLUMNS].round(3)
    write_table(cards, Path("data/model/accuracy.csv"))
    print(cards.to_string(index=False))
