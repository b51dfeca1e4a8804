"""Fingerprints of the code that a stage runs, so that what it has kept goes stale with that code and no other."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from brow_lib import NAMES_BY_MODULE
from brow_lib.core.shipped import PACKAGE
from brow_lib.io.files import digest_of, file_digest

# Patterns, since parsing a stage's modules would add a tenth of a second to every command.
_FROM_IMPORT = re.compile(r"^ *from (brow_lib[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_PLAIN_IMPORT = re.compile(r"^ *import (brow_lib[\w.]*)", re.MULTILINE)
_SHIPPED_FILE = re.compile(r'shipped_file\("([^"]+)"\)')


@cache
def code_digest(*modules: str) -> str:
    """A fingerprint of these modules, of all that they import from the package, and of the files that they read."""
    return digest_of({path.relative_to(PACKAGE).as_posix(): file_digest(path) for path in files_behind(modules)})


def files_behind(modules: Iterable[str]) -> set[Path]:
    files: set[Path] = set()
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        path = _file_of(module)
        if path is None or path in files:
            continue
        source = path.read_text(encoding="utf-8")
        files.add(path)
        files.update(_shipped_files_in(source))
        waiting += modules_imported_in(source)
        waiting.append(module.rpartition(".")[0])  # its package's __init__ runs first
    return files


def modules_imported_in(source: str) -> list[str]:
    """The package's modules that this code imports. A name among them that is no module does no harm."""
    modules = _PLAIN_IMPORT.findall(source)
    if "brow_lib" in modules:
        modules += [f"brow_lib.{module}" for module in NAMES_BY_MODULE]
    for parent, listed in _FROM_IMPORT.findall(source):
        names = set(re.findall(r"\w+", listed))
        modules += [parent, *(f"{parent}.{name}" for name in names)]
        if parent == "brow_lib":
            modules += [f"brow_lib.{module}" for module, public in NAMES_BY_MODULE.items() if names & set(public)]
    return sorted(set(modules))


def _file_of(module: str) -> Path | None:
    folder = PACKAGE.joinpath(*module.split(".")[1:])
    for path in (folder / "__init__.py", folder.with_suffix(".py")):
        if module and path.is_file():
            return path
    return None


def _shipped_files_in(source: str) -> list[Path]:
    files = []
    for name in _SHIPPED_FILE.findall(source):
        named = PACKAGE / name
        files += [path for path in (named, *named.rglob("*")) if path.is_file()]
    return files
