"""Saving of random documents with pandoc, python-docx and LibreOffice."""

import json
import os
import subprocess
from xml.sax.saxutils import escape

import docx
import matplotlib
from random_documents import Heading, ItemList, Paragraph, Table, iter_starting_cells

TIMEOUT_SECONDS = 600
# At its default width, pandoc cuts the words in the narrow columns of a reStructuredText table.
PANDOC_OPTIONS = {".html": ["--standalone", "--mathml", "--metadata=pagetitle:Manual"], ".rst": ["--columns=100"]}
NO_ATTRIBUTES = '("",[],[])'
LIBREOFFICE_FILTERS = {".pdf": "writer_pdf_Export", ".docx": "MS Word 2007 XML", ".html": "HTML (StarWriter)"}
# `--convert-to` takes one format for each start of LibreOffice, whereas a macro in its profile can save several.
LIBREOFFICE_MACRO = """
Sub SaveAs(source, target, filterName)
    Dim options(0) As New com.sun.star.beans.PropertyValue
    options(0).Name = "Hidden"
    options(0).Value = True
    document = StarDesktop.loadComponentFromURL(source, "_blank", 0, options)
    options(0).Name = "FilterName"
    options(0).Value = filterName
    document.storeToURL(target, options)
    document.close(True)
End Sub
"""
# Only matplotlib's copy of DejaVu Serif and LibreOffice's own font for bullets are visible, so that a page breaks at
# the same line whichever fonts are installed.
FONT_CONFIG = f"""<fontconfig>
    <dir>{matplotlib.get_data_path()}/fonts/ttf</dir><dir>/usr/share/fonts/truetype/libreoffice</dir>
    <cachedir prefix="xdg">fontconfig</cachedir>
    <selectfont>
        <rejectfont><glob>*</glob></rejectfont>
        <acceptfont><glob>*/DejaVuSerif.ttf</glob><glob>*/DejaVuSerif-Bold.ttf</glob><glob>*/opens___.ttf</glob></acceptfont>
    </selectfont></fontconfig>"""
LIBRARY_NAMESPACE = 'xmlns:library="http://openoffice.org/2000/library"'
LIBREOFFICE_PROFILE = {
    "fonts.conf": FONT_CONFIG,
    "registrymodifications.xcu": """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
        <item oor:path="/org.openoffice.Setup/Office"><prop oor:name="ooSetupInstCompleted"><value>true</value></prop>
        </item></oor:items>""",
    "basic/script.xlc": f"""<library:libraries {LIBRARY_NAMESPACE}>
        <library:library library:name="Standard" library:link="false"/></library:libraries>""",
    "basic/Standard/script.xlb": f"""<library:library {LIBRARY_NAMESPACE} library:name="Standard">
        <library:element library:name="Export"/></library:library>""",
}


def format_list(items):
    return f"[{','.join(items)}]"


def format_words(text):
    return ",Space,".join(f"Str {json.dumps(word)}" for word in text.split(" "))


def format_sentence(sentence):
    number = format_words(sentence.number)
    detail = format_words(sentence.detail)
    middle = {
        "plain": number,
        "power": f"{number},Superscript [{detail}]",
        "note": f"{number},Note [Para [{detail}]]",
        "fraction": rf'Math InlineMath "\\frac{{{sentence.number}}}{{{sentence.detail}}}"',
        "struck": f"Strikeout [{detail}],Space,{number}",
    }[sentence.kind]
    return f"{format_words(sentence.prefix.strip())},Space,{middle},Space,{format_words(sentence.suffix.strip())}"


def format_table(table):
    rows = [
        f"Row {NO_ATTRIBUTES} "
        + format_list(
            f"Cell {NO_ATTRIBUTES} AlignDefault (RowSpan {cell.row_span}) (ColSpan {cell.column_span}) "
            f"[Plain [{format_words(cell.text)}]]"
            for cell in iter_starting_cells(table, row)
        )
        for row in range(len(table.grid))
    ]
    widths = [0.2, *[0.15] * (len(table.grid[0]) - 2), 0.3]
    return (
        f"Table {NO_ATTRIBUTES} (Caption Nothing []) {format_list(f'(AlignDefault,ColWidth {w})' for w in widths)} "
        f"(TableHead {NO_ATTRIBUTES} [{rows[0]}]) [TableBody {NO_ATTRIBUTES} (RowHeadColumns 0) [] "
        f"{format_list(rows[1:])}] (TableFoot {NO_ATTRIBUTES} [])"
    )


def format_block(block):
    """Return `block` in pandoc's native format."""
    match block:
        case Heading(text):
            return f"Header 1 {NO_ATTRIBUTES} [{format_words(text)}]"
        case Paragraph(sentences):
            return f"Para [{',Space,'.join(map(format_sentence, sentences))}]"
        case ItemList(items, is_ordered):
            constructor = "OrderedList (1,Decimal,Period)" if is_ordered else "BulletList"
            return f"{constructor} {format_list(f'[Plain [{format_sentence(item)}]]' for item in items)}"
        case Table():
            return format_table(block)


def save_with_pandoc(blocks, path):
    command = ["pandoc", "--from=native", "--output", path, *PANDOC_OPTIONS.get(path.suffix, [])]
    subprocess.run(
        command, input=format_list(map(format_block, blocks)), text=True, check=True, timeout=TIMEOUT_SECONDS
    )


def add_sentences(paragraph, sentences):
    for sentence in sentences:
        paragraph.add_run(sentence.prefix)
        if sentence.kind == "struck":
            paragraph.add_run(sentence.detail).font.strike = True
            paragraph.add_run(" ")
        paragraph.add_run(sentence.number)
        if sentence.kind == "power":
            paragraph.add_run(sentence.detail).font.superscript = True
        paragraph.add_run(f"{sentence.suffix} ")


def add_list(document, item_list):
    style = document.styles["List Number" if item_list.is_ordered else "List Bullet"]
    numbering = document.part.numbering_part.element
    instance = numbering.add_num(numbering.num_having_numId(style.element.pPr.numPr.numId.val).abstractNumId.val)
    instance.add_lvlOverride(0).add_startOverride(1)
    for item in item_list.items:
        paragraph = document.add_paragraph(style=style)
        paragraph.paragraph_format.element.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = instance.numId
        add_sentences(paragraph, [item])


def add_table(document, table):
    word_table = document.add_table(len(table.grid), len(table.grid[0]), "Table Grid")
    for row in range(len(table.grid)):
        for cell in iter_starting_cells(table, row):
            word_cell = word_table.cell(row, cell.column)
            if cell.row_span > 1 or cell.column_span > 1:
                word_cell.merge(word_table.cell(row + cell.row_span - 1, cell.column + cell.column_span - 1))
            word_cell.paragraphs[0].add_run(cell.text).bold = row == 0


def save_with_python_docx(blocks, path):
    document = docx.Document()
    for block in blocks:
        match block:
            case Heading(text):
                document.add_heading(text)
            case Paragraph(sentences):
                add_sentences(document.add_paragraph(), sentences)
            case ItemList():
                add_list(document, block)
            case Table():
                add_table(document, block)
    document.save(path)


def save_with_libreoffice(sources_by_target, profile_directory):
    """Open each source and save it as its target, in one process."""
    calls = "".join(
        f'SaveAs("{source.as_uri()}", "{target.as_uri()}", "{LIBREOFFICE_FILTERS[target.suffix]}")\n'
        for target, source in sources_by_target.items()
    )
    macro = escape(f"{LIBREOFFICE_MACRO}Sub Main\nOn Error Resume Next\n{calls}StarDesktop.terminate()\nEnd Sub")
    module = f'<script:module xmlns:script="http://openoffice.org/2000/script">{macro}</script:module>'
    for name, content in (LIBREOFFICE_PROFILE | {"basic/Standard/Export.xba": module}).items():
        path = profile_directory / "user" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    command = ["soffice", f"-env:UserInstallation={profile_directory.as_uri()}", "--headless", "--norestore"]
    environment = os.environ | {"FONTCONFIG_FILE": str(profile_directory / "user/fonts.conf")}
    subprocess.run([*command, "macro:///Standard.Export.Main"], env=environment, check=True, timeout=TIMEOUT_SECONDS)
