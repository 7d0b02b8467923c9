"""The text in drawings: text boxes and SmartArt. Charts and embedded objects are reported."""

from collections.abc import Callable, Iterator

from sentwise.io.conversion.archives import Element
from sentwise.io.conversion.blocks import Block, ListBlock, ListItem, Paragraph
from sentwise.io.conversion.docx.elements import DRAWING, FALSE_VALUES, RELATIONSHIPS, W, extract_text, iter_outermost
from sentwise.io.conversion.docx.parts import WordDocument
from sentwise.io.conversion.report import RemovalReason

_TEXT_BOX = f"{W}txbxContent"
_DIAGRAM = "{http://schemas.openxmlformats.org/drawingml/2006/diagram}relIds"
_CHART = "{http://schemas.openxmlformats.org/drawingml/2006/chart}chart"
_EMBEDDED_OBJECT = "{urn:schemas-microsoft-com:office:office}OLEObject"


def iter_drawing_blocks(
    drawing: Element, document: WordDocument, read_story: Callable[[Element], list[Block]]
) -> Iterator[Block]:
    """Yield the blocks in `drawing`. `read_story` converts the content of a text box."""
    properties = drawing.find("*/{*}docPr")
    if properties is not None and properties.get("hidden", "0") not in FALSE_VALUES:
        document.report.add_removal(RemovalReason.HIDDEN, extract_text(drawing))
        return
    if properties is not None:
        document.report.add_removal(RemovalReason.IMAGE, properties.get("descr", ""))
    for element in iter_outermost(drawing, _TEXT_BOX, _DIAGRAM, _CHART, _EMBEDDED_OBJECT):
        if element.tag == _TEXT_BOX:
            yield from read_story(element)
        elif element.tag == _DIAGRAM:
            data = document.parse_related_part(element.get(f"{RELATIONSHIPS}dm", ""))
            paragraphs = [] if data is None else data.iter(f"{DRAWING}p")
            yield ListBlock([ListItem([_convert_drawing_paragraph(paragraph)]) for paragraph in paragraphs])
        else:
            name = "chart" if element.tag == _CHART else f"{element.get('ProgID', 'OLE')} object"
            document.report.add_removal(RemovalReason.UNSUPPORTED, f"embedded {name}")
            document.report.add_warning(f"an embedded {name} was not converted")


def _convert_drawing_paragraph(paragraph: Element) -> Paragraph:
    return Paragraph([element.text or " " for element in paragraph.iter(f"{DRAWING}t", f"{DRAWING}br")])
