"""Which format a folder has, and its conversion to today's."""

from contextlib import suppress

from brow_lib.core.errors import InputError
from brow_lib.io.files import json_in
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.study.keeping import FORMAT_VERSION, INDEX, write_index_file
from brow_lib.tool.study.migration import first_formats, third_format
from brow_lib.tool.study.records import RECORD_SUFFIX


def migrate(folder: OutputFolder) -> bool:
    """Whether anything was converted. The index is written last, so after a kill all of this is done again."""
    if _format_of(folder) == FORMAT_VERSION:
        return False
    with folder.lock("tables"):
        version = _format_of(folder)
        if version == FORMAT_VERSION:  # another run was quicker
            return False
        if version == 3:
            write_index_file(folder, third_format.convert(folder))
        else:
            write_index_file(folder, first_formats.convert(folder))
            first_formats.delete_earlier_records(folder.path)
    return True


def _format_of(folder: OutputFolder) -> int:
    """2 stands for 1 too. A study that has lost its index is read like one of format 3, which had none."""
    index = folder.records / INDEX
    if index.is_file():
        version = FORMAT_VERSION
        with suppress(ValueError, KeyError, TypeError):  # it is refused as damaged when it is read
            version = int(json_in(index)["format_version"])
        if version > FORMAT_VERSION:
            raise InputError(folder.path, "a newer release wrote this study. Upgrade brow-lib")
        return version
    has_records = folder.ledger.exists() and any(folder.records.glob(f"*{RECORD_SUFFIX}"))
    if has_records and not first_formats.has_second_state(folder.path):
        return 3
    return 2 if first_formats.has_earlier_results(folder.path) else FORMAT_VERSION
