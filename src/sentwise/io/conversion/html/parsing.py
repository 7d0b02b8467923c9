"""Decoding and parsing of a page, within the size limits."""

import io
import re

from selectolax.lexbor import LexborHTMLParser

from sentwise.io.conversion.context import ConversionContext, build_limit_error
from sentwise.io.formats.base import resolve_codec

MAX_BYTES = 64_000_000
MAX_TAG_COUNT = 2_000_000
# The parser's time is quadratic in the number of elements that are open at once.
MAX_OPEN_ELEMENT_COUNT = 20_000

_VOID_TAGS = "area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr"
_TAG_THAT_NESTS = re.compile(rf"<(/?)(?!(?:{_VOID_TAGS}|a|dd|dt|li|option|p|t[dhr])\b)[a-z][^<>]*(?<!/)>", re.I)
_XHTML_PROLOG = re.compile(r"\A\s*<\?xml|<html\s[^<>]*\bxmlns=")
_XHTML_PROLOG_LENGTH = 2048
_XML_ONLY_SYNTAX = re.compile(
    rf"<!\[CDATA\[(?P<cdata>(?s:.*?))(?:\]\]>|\Z)|<(?!(?:{_VOID_TAGS})\b)(?P<name>[a-z][\w:-]*+)[^<>]*/>"
)
_REPLACEMENT_CHARACTER = "\ufffd"


def read_page(content: io.BufferedReader, context: ConversionContext) -> str:
    """Return the page in `content` as HTML.

    The encoding that the page declares applies unless another was requested, or the page is non-ASCII UTF-8.
    """
    from w3lib.encoding import html_body_declared_encoding, to_unicode  # In the extra, unlike the parser.

    data = content.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise build_limit_error(f"{MAX_BYTES // 10**6} MB")
    is_declaration_used = context.request.codec == resolve_codec("utf-8") and not _is_non_ascii_utf8(data)
    encoding = html_body_declared_encoding(data) if is_declaration_used else None
    page = to_unicode(data, encoding) if encoding else ""
    if not page or _REPLACEMENT_CHARACTER in page:  # The strict decoder reports a wrong encoding.
        page = context.read_text(io.BufferedReader(io.BytesIO(data)), MAX_BYTES)
    if context.request.name.lower().endswith(".xhtml") or _XHTML_PROLOG.search(page[:_XHTML_PROLOG_LENGTH]):
        return _XML_ONLY_SYNTAX.sub(_rewrite_xml_syntax, page)
    return page


def _is_non_ascii_utf8(data: bytes) -> bool:
    return not data.isascii() and data.decode(errors="ignore").encode() == data


def _rewrite_xml_syntax(match: re.Match[str]) -> str:
    """Return the HTML for a CDATA section or a self-closing tag, which an HTML parser would leave open."""
    if match["name"]:
        return f"{match[0].removesuffix('/>')}></{match['name']}>"
    return match["cdata"].replace("&", "&amp;").replace("<", "&lt;")


def parse_page(page: str) -> LexborHTMLParser:
    """Return the tree of `page`. Raise `InvalidRecordError` if it has too many tags, or too many open at once."""
    tag_count = page.count("<")
    if tag_count > MAX_TAG_COUNT:
        raise build_limit_error(f"{MAX_TAG_COUNT:,} tags")
    if tag_count > MAX_OPEN_ELEMENT_COUNT:
        depth = 0
        for slash in _TAG_THAT_NESTS.findall(page):
            depth = max(depth - 1, 0) if slash else depth + 1
            if depth > MAX_OPEN_ELEMENT_COUNT:
                raise build_limit_error(f"{MAX_OPEN_ELEMENT_COUNT:,} elements open at once")
    return LexborHTMLParser(page)
