"""Word documents built from XML fragments."""

import io
import zipfile

NAMESPACES = " ".join(
    f'xmlns:{prefix}="{namespace}"'
    for prefix, namespace in {
        "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
        "m": "http://schemas.openxmlformats.org/officeDocument/2006/math",
        "r": "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
        "a": "http://schemas.openxmlformats.org/drawingml/2006/main",
        "dgm": "http://schemas.openxmlformats.org/drawingml/2006/diagram",
        "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
        "w14": "http://schemas.microsoft.com/office/word/2010/wordml",
        "o": "urn:schemas-microsoft-com:office:office",
    }.items()
)


def build_docx(body, namespaces=NAMESPACES, **parts):
    """Return a DOCX file. Each keyword is the kind and ID of a relationship, with the content of its part."""
    relationships = "".join(f'<Relationship Id="{kind}" Type="a/{kind}" Target="{kind}.xml"/>' for kind in parts)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f"<w:document {namespaces}><w:body>{body}</w:body></w:document>")
        archive.writestr("word/_rels/document.xml.rels", f"<Relationships>{relationships}</Relationships>")
        for kind, content in parts.items():
            archive.writestr(f"word/{kind}.xml", f"<w:{kind} {namespaces}>{content}</w:{kind}>")
    return buffer.getvalue()


def build_properties(**values):
    """Return a property element for each keyword. True omits the value."""
    return "".join(
        f"<w:{name}/>" if value is True else f'<w:{name} w:val="{value}"/>' for name, value in values.items()
    )


def build_run(content, **properties):
    """Return a run of `content`, which is XML or text."""
    content = content if content.startswith("<") else f"<w:t>{content}</w:t>"
    return f"<w:r><w:rPr>{build_properties(**properties)}</w:rPr>{content}</w:r>"


def build_paragraph(*children, properties="", **simple_properties):
    """Return a paragraph of `children`, each of which is XML or text."""
    content = "".join(child if child.startswith("<") else build_run(child) for child in children)
    return f"<w:p><w:pPr>{build_properties(**simple_properties)}{properties}</w:pPr>{content}</w:p>"


def build_item(text, list_id, level=0, properties=""):
    numbering = f"<w:numPr>{build_properties(ilvl=level, numId=list_id)}</w:numPr>"
    return build_paragraph(text, properties=numbering + properties)


def build_style(style_id, name="", content="", **properties):
    return f'<w:style w:styleId="{style_id}">{build_properties(name=name or style_id, **properties)}{content}</w:style>'


def build_list_definition(list_id, *levels):
    """Return a list and its instance. A level is a format, a template, and optionally more properties."""
    content = "".join(
        f'<w:lvl w:ilvl="{index}">{"".join(extra)}{build_properties(start=1, numFmt=number_format, lvlText=template)}'
        f'<w:pPr><w:ind w:left="{720 * (index + 1)}"/></w:pPr></w:lvl>'
        for index, (number_format, template, *extra) in enumerate(levels)
    )
    return (
        f'<w:abstractNum w:abstractNumId="{list_id}">{content}</w:abstractNum>{build_list_instance(list_id, list_id)}'
    )


def build_list_instance(list_id, definition_id, overrides=""):
    return f'<w:num w:numId="{list_id}">{build_properties(abstractNumId=definition_id)}{overrides}</w:num>'


def build_field(instruction, result=None, form_data=""):
    """Return a complex field. `instruction` is text, or the XML of a nested field."""
    begin, separator, end = (
        build_run(f'<w:fldChar w:fldCharType="{kind}">{content}</w:fldChar>')
        for kind, content in (("begin", f"<w:ffData>{form_data}</w:ffData>"), ("separate", ""), ("end", ""))
    )
    if not instruction.startswith("<"):
        instruction = build_run(f"<w:instrText>{instruction}</w:instrText>")
    return begin + instruction + ("" if result is None else separator + result) + end


def build_cell(content, **properties):
    content = content if content.startswith("<") else build_paragraph(content)
    return f"<w:tc><w:tcPr>{build_properties(**properties)}</w:tcPr>{content}</w:tc>"


def build_row(*cells, **properties):
    content = "".join(cell if cell.startswith("<") else build_cell(cell) for cell in cells)
    return f"<w:tr><w:trPr>{build_properties(**properties)}</w:trPr>{content}</w:tr>"


def build_table(*rows):
    return f"<w:tbl>{''.join(rows)}</w:tbl>"


def build_content_control(content, properties=""):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"
