"""Model files: a JSON header and arrays, with nothing pickled."""

import os
from functools import lru_cache
from pathlib import Path

from brow_lib import __version__
from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.shipped import shipped_file
from brow_lib.io.files import read_archive, write_archive
from brow_lib.tool.choices import RECIPES
from brow_lib.tool.verdicts.format1 import Format1Model
from brow_lib.tool.verdicts.model import Model, Recipe
from brow_lib.tool.verdicts.wholeface import WholeFaceModel

SHIPPED_MODEL = shipped_file("tool/models/wholeface.npz")
_KIND = "brow model"
_VERSION = 2


def model_class(recipe: str) -> type[Recipe]:
    if recipe == WholeFaceModel.recipe:
        return WholeFaceModel
    # The papers' code is slow to import, and seldom needed.
    from brow_lib.tool.verdicts.paper_models import CohnModel, ValstarModel

    if recipe not in RECIPES:
        raise BrowError(f"there is no recipe {recipe!r}; choose from {', '.join(RECIPES)}")
    return ValstarModel if recipe == ValstarModel.recipe else CohnModel


def save_model(model: Model, path: Path) -> None:
    header, arrays = model.contents()
    about = {"recipe": model.recipe, "made_by": f"brow-lib {__version__}", "training_data": model.cards}
    write_archive(path, _KIND, _VERSION, about | header, arrays.items())


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    """Open a model.

    Parameters
    ----------
    path
        A file that `train` wrote. By default the shipped model.

    Returns
    -------
    Model
        For `analyze`. Its `cards` say what it learned from, and its measured accuracy.
    """
    path = Path(path or SHIPPED_MODEL)
    if not path.is_file():
        raise InputError(path, "no such file")
    status = path.stat()
    return _load(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2)
def _load(path: Path, modified_ns: int, size: int) -> Model:
    """The time and size are only part of the cache's key, so that a file that has changed is read again."""
    header, arrays = read_archive(path, _KIND, _VERSION)
    try:
        if header["recipe"] not in RECIPES:
            raise InputError(path, f"its recipe, {header['recipe']!r}, is newer than this release. Upgrade brow-lib")
        model_type = Format1Model if "heads" in header else model_class(header["recipe"])
        model = model_type.from_contents(header, arrays)
        model.cards = {name: dict(card) for name, card in header["training_data"].items()}
    except (KeyError, IndexError, ValueError, TypeError, AttributeError) as error:
        raise InputError(path, "a damaged model file. Copy or train it again") from error
    return model
