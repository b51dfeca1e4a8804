"""Reading users' XML files, within a limit of size and without expanding entities."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, parse

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from brow_lib.core import limits
from brow_lib.core.errors import InputError


def read_xml(path: Path) -> Element:
    limits.check_size(path, path.stat().st_size, limits.XML_BYTES)
    try:
        with path.open("rb") as file:
            next(iterparse(file, ["start"]))  # entities are declared before the root, so the quick parser meets none
        return parse(path).getroot()
    except DefusedXmlException as error:
        raise InputError(path, "it declares XML entities, which are never expanded. Save it without them") from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(path, f"not readable as XML ({error}). Save it again") from error
