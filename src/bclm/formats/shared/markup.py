"""XML files, read without expanding entities."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException, ElementTree

from bclm.errors import InputError
from bclm.formats.shared.text import check_size, decimal, write_text

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # XML 1.0 cannot hold these


def read_xml(path: Path) -> Element:
    """The root, with tags and attribute names in lower case."""
    check_size(path)
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except DefusedXmlException:
        raise InputError(f"{path}: declares XML entities, which are not expanded; remove them") from None
    except ParseError as error:
        raise InputError(f"{path}: not XML, or cut off ({error})") from None
    for element in root.iter():
        element.tag, element.attrib = element.tag.lower(), {key.lower(): value for key, value in element.items()}
    return root


def add(parent: Element, tag: str, text: str | None = None, **attributes: str | float) -> Element:
    values = {key: value if isinstance(value, str) else decimal(value) for key, value in attributes.items()}
    element = SubElement(parent, tag, values)
    element.text = text
    return element


def write_xml(path: Path, root: Element) -> None:
    indent(root)
    write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{_FORBIDDEN.sub("?", tostring(root, "unicode"))}\n')
