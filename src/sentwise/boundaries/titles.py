"""Conversion of the inline Markdown of a title to plain text."""

import re
from html import unescape

# Every repetition is bounded or stops at the next opening delimiter, so unclosed markup costs linear time.
_LINK_TEXT = r"(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,500}"
_LINK_DESTINATION = r"\((?:[^()]|\([^()]{0,200}\)){0,1000}\)"
_INLINE_TAG_NAMES = "a|abbr|b|code|del|em|i|img|ins|kbd|mark|s|samp|small|span|strong|sub|sup|tt|u"
_MARKUP = re.compile(
    rf"""
    # The lookahead rejects most offsets without trying each alternative.
    (?=[`\\&<$\[!*_~]) (?:
      (?<!`)(?P<ticks>`{{1,3}})(?!`)(?P<code>[^`\n]{{1,500}}+|.{{1,500}}?)(?<!`)(?P=ticks)(?!`)
    | \\(?P<escaped>[!-/:-@\[-`{{-~])
    | (?P<entity>&\#?\w{{2,30}};)
    | <(?P<url>[a-z]{{2,10}}://[^\s<>]+)>
    | (?P<line_break><br\ ?/?>)
    | (?P<math>\$[^\s$](?:[^$]{{0,200}}[^\s$])?\$(?!\d))
    | </?(?:{_INLINE_TAG_NAMES})(?:\s[^<>]*)?/?> | <!--[^<>]*--> | \[\^[\w-]+\]
    | \[[¶§\#]\]{_LINK_DESTINATION}
    | !\[(?P<image>{_LINK_TEXT})\]{_LINK_DESTINATION}
    | \[(?P<link>{_LINK_TEXT})\]{_LINK_DESTINATION}
    | (?<![^\s*_])\[(?P<reference>{_LINK_TEXT})\]\[[^\[\]]*\]
    | (?<![\w*])(?P<stars>\*{{1,3}})(?![\s*])(?P<starred>.{{1,500}}?)(?<!\s)(?P=stars)(?!\*)
    | (?<!\w)(?!__[a-z_]+__(?!\w))(?P<bars>_{{1,3}})(?![\s_])(?P<underscored>.{{1,500}}?)(?<!\s)(?P=bars)(?!\w)
    | ~~(?!\s)[^~]+~~
    )
    """,
    re.VERBOSE,
)
# An attribute list such as `{#id}` or `{ .class }`, the anchor comment of MDX, or a permalink sign.
_TRAILING_ANCHOR = re.compile(r"(?:\\?\{(?:\ ?[#.:]|/\*\s*#|\ ?[\w-]+=\")[^{}]*\}|¶)\Z")
_find_markup_character = re.compile(r"[`\\&<\[*_~]").search
_MAX_NESTING_DEPTH = 4


def strip_title_markup(title: str) -> str:
    """Return the text that a Markdown renderer displays for `title`, without struck text and a trailing anchor.

    Inline math and names such as `__init__` stay verbatim. An image's alternative text is used only if the title has
    no other text.
    """
    if title.endswith(("}", "¶")):
        title = _TRAILING_ANCHOR.sub("", title)
    return _strip_markup(title, keep_images=False).strip() or _strip_markup(title, keep_images=True)


def _strip_markup(text: str, keep_images: bool, depth: int = 0) -> str:
    if depth > _MAX_NESTING_DEPTH or not _find_markup_character(text):
        return text

    def get_replacement(markup: re.Match[str]) -> str:
        match markup.lastgroup:
            case "code" | "escaped" | "url" | "math" as group_name:
                return markup[group_name]
            case "entity":
                return unescape(markup[0])
            case "line_break":
                return " "
            case "image" if not keep_images:
                return ""
            case str(group_name):
                return _strip_markup(markup[group_name], keep_images, depth + 1)
        return ""

    return _MARKUP.sub(get_replacement, text)
