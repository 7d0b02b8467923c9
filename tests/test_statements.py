import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentwise import Segmenter
from sentwise.facts.markup import strip_markup
from sentwise.facts.statements import iter_statements
from sentwise.facts.statements.blocks import MAX_NESTING_DEPTH
from sentwise.facts.statements.instructions import MAX_BATCH_LENGTH
from sentwise.records import Document

SEGMENTER = Segmenter()


def extract_statements(text, **meta):
    return list(iter_statements(Document("notes.md:1", text, meta), SEGMENTER.segment(text)))


def summarize_statements(text):
    return [(item.kind, item.subject, *(value.text for value in item.values)) for item in extract_statements(text)]


def extract_texts(text):
    return [statement.text for statement in extract_statements(text)]


def test_prose_has_its_outline_and_offsets():
    text = "# Kiln guide\n\n## 2.1 Firing\n\nThe **kiln** reaches `1200 C` in R&amp;D.\n"
    [statement] = extract_statements(text)
    assert statement.context == "Kiln guide > Firing: The kiln reaches 1200 C in R&D."
    assert statement.context[statement.context_offset :] == statement.text
    assert (statement.title, statement.topic) == ("Kiln guide", "Kiln guide > 2.1 Firing")
    [code_span] = statement.code_spans
    assert text[slice(*statement.get_document_span(*code_span))] == "1200 C"
    start = statement.text.index("R&")
    assert text[slice(*statement.get_document_span(start, start + 2))] == "R&amp;"


def test_badges_are_not_part_of_a_title():
    [statement] = extract_statements("# Saw [![Build][ci-image]][ci-url]\n\nSaw cuts logs.\n")
    assert statement.title == "Saw"


def test_metadata_title_is_the_topic_and_the_heading_is_the_section():
    [statement] = extract_statements("## Firing\n\n**Note**\n\nThe kiln is hot.\n", title="Kiln guide")
    assert (statement.topic, statement.section) == ("Kiln guide", "Firing")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("| Plan | Price |\n|---|---|\n| Team | $12 |", ["Plan: Team; Price: $12"]),
        ("| Price | Plan |\r\n|---|---|\r\n| $12 | Team |\r\n", ["Plan: Team; Price: $12"]),
        ("Plan | Price\n--|--\nTeam | > 12", ["Plan: Team; Price: > 12"]),
        ("|  |  |\n|---|---|\n| Weight | 2 kg |", ["Weight: 2 kg"]),
        ("| Weight | 2 kg |\n|---|---|\n| Depth | 9 cm |", ["Weight: 2 kg", "Depth: 9 cm"]),
        ("| Size | Disk |\n|---|---|\n| m1\\.big | 2 TB \\(SSD\\) |", ["Size: m1.big; Disk: 2 TB (SSD)"]),
        ("| Name | Type |\n|---|---|\n| id | `int \\| str` |", ["Name: id; Type: int | str"]),
        ("| Name | Type |\n|---|---|\n| id | `int | str` |", ["Name: id; Type: int | str"]),
        ("| Tool | Hosts |\n|---|---|\n| saw | Linux<br>BSD |", ["Tool: saw; Hosts: Linux; BSD"]),
        ("| Tool | Hosts |\n|-|-|\n| saw | <ul><li>Linux</li><li>BSD</li></ul> |", ["Tool: saw; Hosts: Linux; BSD"]),
        ("| Plan | Price |\n|---|---|\n| Team | ~~$12~~ $15 |\n| Solo | - |", ["Plan: Team; Price: $15"]),
        ("| # | Part | Mass |\n|-|-|-|\n| 1 | Lid | 2 g |", ["Part: Lid; #: 1", "Part: Lid; Mass: 2 g"]),
        (
            "| OS | CPU | Tier |\n|-|-|-|\n| BSD | arm | 2 |\n|  | x86 | 1 |",
            ["OS: BSD; CPU: arm; Tier: 2", "OS: BSD; CPU: x86; Tier: 1"],
        ),
        (
            "| Feature | Solo | Team |\n|-|-|-|\n| Sync | ✗ | ✓ |\n| Export | ✅ |  |",
            [
                "Feature: Sync; Solo: No",
                "Feature: Sync; Team: Yes",
                "Feature: Export; Solo: Yes",
                "Feature: Export; Team: No",
            ],
        ),
        (
            "<table>\n<tr><th>Zone</th><th>Day</th><th>Fee</th></tr>\n"
            '<tr><td rowspan="2">North</td><td>Mon</td><td>$4</td></tr>\n<tr><td>Sat</td><td>$6</td></tr>\n</table>',
            ["Zone: North; Day: Mon; Fee: $4", "Zone: North; Day: Sat; Fee: $6"],
        ),
    ],
)
def test_table_cells(table, expected):
    assert extract_texts(table) == expected


def test_cell_maps_to_the_document_and_added_text_does_not():
    text = "| Plan | Price |\n|---|---|\n| Team | $12 |"
    [statement] = extract_statements(text)
    assert (statement.subject, statement.subject_type, statement.attribute) == ("Team", "Plan", "Price")
    assert text[statement.start : statement.end] == "| Team | $12 |"
    assert text[statement.values[0].start : statement.values[0].end] == "$12"
    assert statement.get_document_span(len("Plan"), len("Plan: ")) is None
    assert statement.get_document_span(0, len("Plan: Team")) is None


def test_description_column_is_prose_about_the_row():
    text = "| Option | Default | Description |\n|-|-|-|\n| `retries` | 3 | Limits the attempts. Zero disables them. |"
    cell, definition, prose = extract_statements(text)
    assert cell.text == "Option: retries (Limits the attempts); Default: 3"
    assert (definition.kind, definition.text) == ("definition", "retries: Limits the attempts.")
    assert (prose.kind, prose.section, prose.text) == ("prose", "retries", "Zero disables them.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeff- Storage limit: 50 GB", [("key_value", "Storage limit", "50 GB")]),
        ("+ Peak rate per link: 1\\.25 Gbps", [("key_value", "Peak rate per link", "1.25 Gbps")]),
        ("**Weight:** 2 kg\nDepth: 9 cm", [("key_value", "Weight", "2 kg"), ("key_value", "Depth", "9 cm")]),
        ("Note: the lid is hot", [("prose", "")]),
        ("The rule is simple: wash the lid.", [("prose", "")]),
        ("Shard\n: One part of a dataset.", [("definition", "Shard", "One part of a dataset.")]),
        ("<dl><dt>Shard</dt><dd>One part of it.</dd></dl>", [("definition", "Shard", "One part of it.")]),
        ("- `--dry` - Prints the plan.", [("definition", "--dry", "Prints the plan.")]),
        ("### `max_rows`\n\nLimits the output.", [("definition", "max_rows", "Limits the output.")]),
        ("`max_rows` (`integer`)\n\nLimits the output.", [("definition", "max_rows", "Limits the output.")]),
        (
            "OPTIONS\n\n       -q, --quiet\n              print no progress\n              messages\n",
            [("prose", ""), ("definition", "-q, --quiet", "print no progress messages")],
        ),
        (
            "```\n  -q      print less\n  --out=DIR   write to DIR\n```",
            [("definition", "-q", "print less"), ("definition", "--out=DIR", "write to DIR")],
        ),
    ],
)
def test_keys_and_terms(text, expected):
    assert summarize_statements(text) == expected


def test_default_belongs_to_the_nearest_term():
    text = "## `open()`\n\n- `mode` {string} The access mode of the file. **Default:** `read`.\n"
    default = extract_statements(text)[-1]
    assert (default.term, default.subject, default.values[0].text) == ("mode", "Default", "read")


@pytest.mark.parametrize(
    ("text", "goal", "values"),
    [
        ("To clear the log, run `saw wipe`.", "clear the log", ["saw wipe"]),
        ("Use the `SAW_HOME` variable to move the data.", "move the data", ["SAW_HOME"]),
        ("To mute the alarm, hold the bell button.", "mute the alarm", ["hold the bell button"]),
        ("To hide the bar, set `bar` to `false`.", "hide the bar", ["set bar to false"]),
        ("On Windows, pass `--crlf` to keep line endings.", "keep line endings on Windows", ["--crlf"]),
        ("Colors can be disabled with the `--plain` flag.", "disable colors", ["--plain"]),
        ("To list the jobs:\n\n```console\n$ saw jobs\nno jobs\n```", "list the jobs", ["saw jobs"]),
        ("To list the jobs you would run:\n\n```sh\nsaw jobs\n```", "list the jobs", ["saw jobs"]),
        ("To count the jobs, you can issue the query:\n\n```\ncount(jobs)\n```", "count the jobs", ["count(jobs)"]),
        ("To list the jobs:\n\n    # saw jobs --all\n", "list the jobs", ["saw jobs --all"]),
        (
            "Build the site:\n\n```sh\ncd site\nsaw build \\\n  --fast\n```",
            "build the site",
            ["cd site", "saw build --fast"],
        ),
        ("## Removing a job\n\n```sh\nsaw drop\n```", "remove a job", ["saw drop"]),
        ("```sh\n# Stop all jobs\nsaw halt\n```", "stop all jobs", ["saw halt"]),
        ("## Installation\n\n### Cargo\n\n```sh\ncargo install saw\n```", "install with Cargo", ["cargo install saw"]),
    ],
)
def test_instructions(text, goal, values):
    instructions = [summary for summary in summarize_statements(text) if summary[0] == "instruction"]
    assert instructions == [("instruction", goal, *values)]


@pytest.mark.parametrize(
    "text",
    [
        "To some users, the menu is confusing.",
        "Use of the cache allows you to work offline.",
        "Add the file to version control.",
        "If the disk is slow, you should avoid using `saw sync`.",
        "On a laptop, you may consider using `--lazy`.",
        "Do not use `--force` to skip the checks.",
        "## Removing a job\n\nIf that fails, you will see:\n\n```\nerror 5\n```",
    ],
)
def test_text_without_a_goal_is_not_an_instruction(text):
    kinds = {statement.kind for statement in extract_statements(text)}
    assert kinds and "instruction" not in kinds


def test_tab_label_is_a_condition():
    text = 'To start the service:\n\n=== "Linux"\n\n    ```sh\n    saw up\n    ```\n\n    It uses TLS.\n\nIt is free.'
    _, instruction, protocol, price = extract_statements(text)
    assert (instruction.subject, instruction.conditions) == ("start the service", ("Linux",))
    assert (protocol.context, price.context) == ("Linux: It uses TLS.", "It is free.")


def test_list_has_its_lead_in():
    text = "The supported formats are:\n\n- CSV,\n- JSON, and\n- XML.\n"
    [statement] = extract_statements(text)
    assert (statement.kind, statement.text) == ("list", "The supported formats are: CSV; JSON; XML")
    assert [text[value.start : value.end] for value in statement.values] == ["CSV", "JSON", "XML"]


def test_items_never_lose_a_negative_or_conditional_lead_in():
    negative = "Visitors must not do any of these:\n\n- Feed the animals in the barn.\n- Open the north gate.\n"
    assert [statement.kind for statement in extract_statements(negative)] == ["list"]
    conditional = extract_statements("On the Solo plan, these limits apply:\n\n- Seats: 1\n- Storage: 5 GB\n")
    assert [statement.conditions for statement in conditional[1:]] == [("On the Solo plan",)] * 2


def test_long_list_is_split_and_keeps_every_item():
    names = [f"name{index}" for index in range(500)]
    statements = extract_statements("These names are reserved:\n\n" + "".join(f"- {name}\n" for name in names))
    assert {statement.kind for statement in statements} == {"list_item"}
    assert [value.text for statement in statements for value in statement.values] == names
    assert max(len(statement.text) for statement in statements) < 2 * MAX_BATCH_LENGTH


def test_procedure_has_its_steps_and_commands():
    text = "## Resetting the hub\n\n1. Unplug the hub. It beeps.\n2. Run this:\n\n   ```sh\n   hub reset\n   ```\n"
    assert summarize_statements(text)[0] == ("procedure", "reset the hub", "Unplug the hub.", "Run this: hub reset")


@pytest.mark.parametrize(
    "text",
    [
        "## Is it free?\n\nYes, for schools.",
        "**Q: Is it free?**\nA: Yes, for schools.",
        "Q: Is it free?\n\nA: Yes, for schools.",
        "- Is it free? Yes, for schools.",
        "<details><summary>Is it free?</summary>\n\nYes, for schools.\n</details>",
        '??? question "Is it free?"\n\n    Yes, for schools.',
    ],
)
def test_faq(text):
    assert summarize_statements(text)[0] == ("faq", "Is it free?", "Yes, for schools.")


@pytest.mark.parametrize(
    "hidden",
    [
        "---\ntitle: Fees\ncost: 9\n---",
        "~~The fee is 9 euros. It is due in May.~~",
        "<del>The fee is 9 euros.</del>",
        "<!-- The fee is 9 euros. -->",
        "- [Fees](#fees)\n- [Dates](#dates)",
        "[Back to top](#top)",
        "## See also\n\nThe fee schedule has more.",
        "## References\n\nHale, R. (2001). Fees rise in spring. Tax Notes, 4.",
    ],
)
def test_text_that_gives_no_statement(hidden):
    assert extract_texts(f"{hidden}\n\n# Fees\n\nThe fee is 5 euros.") == ["The fee is 5 euros."]


def test_references_heading_without_citations_is_content():
    assert extract_texts("## References\n\nA reference points to a commit.") == ["A reference points to a commit."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## `--fast`\n\nSkips checks. This option needs root.", "The --fast option needs root."),
        ("## `--fast`\n\nImplies `--quiet`. This option needs root.", "This option needs root."),
        ("## Speed\n\nSkip checks. This option needs root.", "This option needs root."),
        ("By default, logs go to a file.\n\nUse `-o` to change this path.", "Use -o to change the default path."),
    ],
)
def test_demonstrative_is_resolved_only_when_certain(text, expected):
    assert extract_texts(text)[-1] == expected


def test_deep_nesting_keeps_every_item():
    depth = 3 * MAX_NESTING_DEPTH
    text = "".join(f"{'  ' * level}- Level {level} has one item.\n" for level in range(depth))
    combined = " ".join(extract_texts(text))
    assert all(f"Level {level} has" in combined for level in range(depth))


def test_hard_break_at_the_end_of_a_sentence_is_markup():
    assert strip_markup("Owls eat mice.\\").text == "Owls eat mice."


FRAGMENTS = [
    *"\n|\n\n|  |    |- |1. |> |: |# |## |**|`|~~|```|```sh\n|$ |<br>|&amp;|\\|?|.|:|✓|—|\r\n|\t".split("|"),
    *["|", "\n|-|-|\n", "<table>", "<tr>", "<td>", '<td colspan="3">', "</table>", "<dd>", "<li>", "<!--", "-->"],
    *['=== "A"\n', "!!! note\n", "[a](b)", "![a](b)", "To clear it, run ", "Default: ", "Q: ", "--all", "  -x  do it"],
    *["word", "Two words", "12", "Description", "This option ", "a_b", "Installing x"],
]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
def test_offsets_are_exact_for_any_markup(text):
    for statement in extract_statements(text):
        assert statement.text
        assert 0 <= statement.start < statement.end <= len(text)
        assert all(0 <= value.start < value.end <= len(text) and value.text for value in statement.values)
        for start, end, source_start, source_end in statement.segments:
            wording = statement.text[start:end]
            source = text[source_start:source_end]
            is_replacement = wording in ("Yes", "No", "&", " ") or len(wording) != len(source)
            assert is_replacement or wording.split() == source.split()


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: kiln-purge\ndescription: Remove old logs\n---\n\n## Synopsis\n\n```sh\nkiln purge [<id>...]\n```",
        '+++\r\ntitle = "kiln purge"\r\ndescription = "Remove old logs"\r\n+++\r\n\r\n## Usage\r\n\r\n`kiln purge ID`',
        "# NAME\n\nkiln-purge - Remove old logs\n\n# SYNOPSIS\n\n**kiln purge** \\[*OPTION*\\]... *ID*\n",
        "NAME\n       kiln-purge - Remove old logs\n\nSYNOPSIS\n       kiln purge [OPTION]... ID\n",
        "## kiln purge\n\nRemove old logs\n\n### Synopsis\n\nIt keeps a week.\n\n```\nkiln purge [flags]\n```\n",
        "## `kiln purge`\n\nRemove old logs\n\n```text\nUsage: kiln purge [OPTIONS] <ID>\n```\n",
        "# kiln-purge(1)\n\nRemove old logs\n\nUsage:\n\n```console\n$ kiln purge <id>\n```\n",
    ],
)
def test_command_reference_gives_a_definition_and_an_instruction(text):
    summaries = summarize_statements(text)
    assert ("definition", "kiln purge", "Remove old logs") in summaries
    assert ("instruction", "remove old logs", "kiln purge") in summaries
    for statement in extract_statements(text):
        if statement.kind in ("definition", "instruction"):
            assert all(text[value.start : value.end] == value.text for value in statement.values)


@pytest.mark.parametrize(
    "text",
    [
        "# kiln\n\nRemove old logs.\n\n## Usage\n\n```sh\nkilnctl start\n```\n",
        "# kiln\n\nRemove old logs.\n\n## Usage\n\nkiln reads its settings from a file.\n",
        "# kiln\n\nRemove old logs.\n\n## Example\n\n```sh\nkiln --version\n```\n",
        "# kiln\n\nKiln is a log server.\n\n## Usage\n\n```sh\nkiln [options]\n```\n",
    ],
)
def test_command_reference_instruction_needs_a_goal_and_a_synopsis(text):
    assert "instruction" not in [statement.kind for statement in extract_statements(text)]


def test_code_heading_introduces_its_one_word_items():
    assert summarize_statements("## `kiln fire`\n\n* `preheat`\n* `cool`\n") == [
        ("list", "kiln fire", "preheat", "cool")
    ]
