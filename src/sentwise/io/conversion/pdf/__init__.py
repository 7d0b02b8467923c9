"""PDF conversion. PDFium supplies characters and paths, and the document's structure is inferred from their geometry.

The stages, in order: `extraction`, `scripts`, `margins`, `ruled_tables`, `tagged_tables`, `running_headers`,
`reading_order`, `unruled_tables`, `paragraphs`, `footnotes`, `continuation` and `block_builder`.
"""

from sentwise.io.conversion.pdf.converter import convert

__all__ = ["convert"]
