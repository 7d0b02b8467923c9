"""The directives that docutils cannot run, such as Sphinx's, which it returns as source text in an error message."""

import re
import textwrap
from collections.abc import Callable
from typing import NamedTuple

from sentwise.io.conversion.blocks import (
    Block,
    Code,
    CodeBlock,
    Definition,
    DefinitionList,
    FormulaBlock,
    Inline,
    LineBreak,
    ListBlock,
    ListItem,
    Paragraph,
)
from sentwise.io.conversion.report import ConversionReport, RemovalReason

_DIRECTIVE = re.compile(r"\.\. +(?P<name>[\w:.+-]+?) ?::(?P<head>.*(?:\n[ \t]*+\S.*)*)(?P<body>(?s:.*))")
_OPTION = re.compile(r"\s+:([\w-]+):(?:\s+|$)(.*)")
_DISPLAYED_OPTIONS = ("type", "default", "value")
_CODE_NAMES = frozenset(
    "code code-block code-tab sourcecode doctest testcode testoutput productionlist ipython graphviz mermaid".split()
)
_CONFIGURATION_NAMES = frozenset(
    "index highlight module currentmodule moduleauthor sectionauthor codeauthor tabularcolumns default-role "
    "default-domain program namespace".split()
)
_REMOVAL_REASON_BY_NAME = {
    "toctree": RemovalReason.NAVIGATION,
    "testsetup": RemovalReason.HIDDEN,
    "testcleanup": RemovalReason.HIDDEN,
}
_INCLUSION_NAMES = frozenset("include literalinclude raw".split())
_AUTODOC_NAME = re.compile(r"auto(?:module|class|function|method|attribute|data|exception|summary)")
# The argument of these is a condition, a path or a layout, which is not displayed.
_CONTAINER_NAMES = frozenset("only ifconfig tabs tab-set glossary container rst-class hlist figure image grid".split())
_TITLED_NAMES = frozenset(
    "tab tab-item group-tab dropdown collapse card grid-item-card centered admonition list-table table".split()
)
_ADMONITION_TITLES = {
    **{name: name.capitalize() for name in "note warning tip important caution todo availability".split()},
    "seealso": "See also",
    "impl-detail": "Implementation detail",
}
_VERSION_VERBS = {"added": "New", "changed": "Changed", "deprecated": "Deprecated", "removed": "Removed"}

type ParseBlocks = Callable[[str], list[Block]]


class Directive(NamedTuple):
    """A directive. `name` has no domain prefix, and `arguments` has one entry for each line."""

    name: str
    arguments: list[str]
    options: dict[str, str]
    body: str


def parse_directive(source: str) -> Directive | None:
    """Return the parts of the directive in `source`, or None if it is not one."""
    match = _DIRECTIVE.match(source)
    if not match:
        return None
    first_line, *lines = match["head"].split("\n")
    further_arguments = []
    options = {}
    for line in lines:
        if option := _OPTION.fullmatch(line):
            options[option[1]] = option[2]
        else:
            further_arguments.append(line)
    arguments = [first_line.strip(), *textwrap.dedent("\n".join(further_arguments)).splitlines()]
    return Directive(match["name"].lower().rpartition(":")[2], arguments, options, textwrap.dedent(match["body"]))


def convert_directive(directive: Directive, parse_blocks: ParseBlocks, report: ConversionReport) -> list[Block]:
    """Return the blocks that Sphinx would display for `directive`. `parse_blocks` converts nested source text."""
    name, arguments, options, body = directive
    argument = "\n".join(arguments).strip()
    if name in _REMOVAL_REASON_BY_NAME:
        report.add_removal(_REMOVAL_REASON_BY_NAME[name], f"{argument} {body}")
        return []
    if name in _INCLUSION_NAMES or _AUTODOC_NAME.fullmatch(name) or "file" in options or "url" in options:
        report.add_removal(RemovalReason.UNSUPPORTED, f".. {name}:: {argument}")
        report.add_warning(f"the text that '{name}' directives take from other files is not included")
        return parse_blocks(body)
    if name in _CODE_NAMES or name == "csv-table":
        code = CodeBlock("\n".join([*arguments[1:], body]), arguments[0])
        return [*parse_blocks(options.get("caption", "")), code]
    if name == "math":
        return [FormulaBlock(f"{argument}\n{body}")]
    if name in _CONFIGURATION_NAMES:
        return [] if name == "index" else parse_blocks(body)
    return _convert_content_directive(directive, argument, parse_blocks)


def _convert_content_directive(directive: Directive, argument: str, parse_blocks: ParseBlocks) -> list[Block]:
    name, arguments, options, body = directive
    if verb := _VERSION_VERBS.get(name.removeprefix("version").lstrip("-")):
        version, *explanation = argument.split(None, 1) or [""]
        return parse_blocks(f"{verb} in version {version}. {''.join(explanation)}\n\n{body}")
    if name in _ADMONITION_TITLES:
        return [Paragraph([_ADMONITION_TITLES[name]]), *parse_blocks(f"{argument}\n\n{body}")]
    if name in _CONTAINER_NAMES:
        return parse_blocks(body if arguments[0] else f"{argument}\n\n{body}")
    if name in _TITLED_NAMES or not arguments[0] or argument.endswith((".", "?", "!")):
        return parse_blocks(f"{argument}\n\n{body}")
    signatures: list[Inline] = [inline for line in arguments for inline in (Code(line), LineBreak())]
    items = [ListItem(parse_blocks(f"{key.title()}: {options[key]}")) for key in _DISPLAYED_OPTIONS if key in options]
    return [DefinitionList([Definition(signatures, [*parse_blocks(body), ListBlock(items)])])]
