"""Construction of PDFs in tests, with text at exact positions."""

from conversion import convert_file
from fpdf import FPDF

FONT_SIZE = 11
LINE_PITCH = 13


class PositionedPdf(FPDF):
    """An A4 document in points, with one page to begin with."""

    def __init__(self):
        super().__init__(unit="pt")
        self.core_fonts_encoding = "windows-1252"
        self.set_auto_page_break(False)
        self.add_page()

    def draw_text(self, x, y, text, size=FONT_SIZE, font="Times", style=""):
        """Draw `text` with its baseline at `y`, and return the x of its end."""
        self.set_font(font, style, size)
        self.text(x, y, text)
        return x + self.get_string_width(text)

    def draw_lines(self, x, y, lines, **options):
        for index, line in enumerate(lines):
            self.draw_text(x, y + index * LINE_PITCH, line, **options)

    def draw_runs(self, x, y, *runs):
        """Draw one line. A run that starts with "^" is raised, and one that starts with "_" is lowered."""
        for run in runs:
            if run[0] in "^_":
                x = self.draw_text(x, y + (-4 if run[0] == "^" else 2), run[1:], size=7)
            else:
                x = self.draw_text(x, y, run)

    def draw_row(self, xs, y, cells, **options):
        """Draw a table's row cell by cell. The lines of a cell are separated by newlines."""
        for x, cell in zip(xs, cells, strict=True):
            self.draw_lines(x, y, cell.splitlines(), **options)

    def convert(self, directory):
        return convert_file(directory, "document.pdf", bytes(self.output()))


def build_raw_pdf(content, page_entries="", catalog_entries="", objects=()):
    """Return a one-page PDF with the content stream `content`. /F1 is Times, and `objects` are numbered from 5."""
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /Times-Roman >>"
    bodies = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog_entries} >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R "
        f"/Resources << /Font << /F1 {font} >> >> {page_entries} >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        *objects,
    ]
    text = "".join(f"{number} 0 obj\n{body}\nendobj\n" for number, body in enumerate(bodies, 1))
    return f"%PDF-1.7\n{text}trailer\n<< /Root 1 0 R >>\n%%EOF\n".encode("latin-1")
