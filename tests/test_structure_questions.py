from random import Random

import pytest

from sentwise import Segmenter
from sentwise.facts.statements import iter_statements
from sentwise.questions.structure import generate_structure_questions
from sentwise.records import Document

SEGMENTER = Segmenter()
MIN_SCORE = 0.5


def generate_candidates(text, seed=0):
    statements = iter_statements(Document("notes.md:1", text), SEGMENTER.segment(text))
    rng = Random(seed)
    return [candidate for statement in statements for candidate in generate_structure_questions(statement, rng)]


def build_table(*rows):
    header, *body = (f"| {' | '.join(row.split(';'))} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0].split(";")) + "|", *body])


@pytest.mark.parametrize(
    ("text", "cue", "answer", "kind"),
    [
        ("You can only unlock a job with `saw free`.", "How do I unlock a job?", "saw free", "how_to"),
        (
            "To enable worker heartbeats modify the `saw_worker` fixture.",
            "How do I enable worker heartbeats?",
            "modify the saw_worker fixture",
            "how_to",
        ),
        ("## `saw.open()`\n\n- Returns: \\<Socket>", "What does saw.open() return?", "Socket", "key_value"),
        (
            "## How should I install a plugin?\n\nThe package manager does not control the plugin directory at all. "
            "Copy the plugin there.",
            "How should I install a plugin?",
            "The package manager does not control the plugin directory at all. Copy the plugin there.",
            "faq",
        ),
        ("To clear your log, run `saw wipe`.", "How do I clear my log?", "saw wipe", "how_to"),
        (
            "To skip hidden files, use the `--visible` flag:\n\n```sh\n$ saw scan --visible\n```",
            "Which flag do I use to skip hidden files?",
            "--visible",
            "how_to",
        ),
        (
            'To start a job:\n\n=== "Linux"\n\n    ```sh\n    saw up\n    ```',
            "How do I start a job on Linux?",
            "saw up",
            "how_to",
        ),
        ("# saw\n\n## Installation\n\n```sh\nnpm i saw\n```", "How do I install saw?", "npm i saw", "how_to"),
        (
            "To pair a remote:\n\n1. Open the lid.\n2. Press Link.",
            "How do I pair a remote?",
            "1. Open the lid.\n2. Press Link.",
            "how_to",
        ),
        (build_table("Plan;Price", "Team;$12"), "What is the price for the Team plan?", "$12", "table"),
        (build_table("Plan;Seats", "Team;8"), "How many seats does the Team plan have?", "8", "table"),
        (build_table(";Solo;Team", "File size;1 MB;9 MB"), "What is the file size for Team?", "9 MB", "table"),
        (
            build_table("Resource;Limit", "Tags per job;40"),
            "What is the maximum number of tags per job?",
            "40",
            "table",
        ),
        (
            build_table("Model;Voltage;Power", "K2;110 V;900 W", "K2;230 V;1200 W"),
            "What is the power for the K2 model when the voltage is 230 V?",
            "1200 W",
            "table",
        ),
        (build_table("Feature;Solo", "Audit logs;✗"), "Are audit logs available with Solo?", "No", "yes_no"),
        (build_table("Field;Required", "`id`;Yes"), "Is the id field required?", "Yes", "yes_no"),
        (build_table("Disk;Supports tags", "Flash;No"), "Does Flash support tags?", "No", "yes_no"),
        (
            build_table("Code;Meaning", "E4;The pump is blocked."),
            "What does E4 mean?",
            "The pump is blocked.",
            "definition",
        ),
        ("- Storage limit: 50 GB", "What is the storage limit?", "50 GB", "key_value"),
        ("The Team plan includes:\n\n- Storage: 50 GB", "What is the storage for the Team plan?", "50 GB", "key_value"),
        ("## Log path\n\n- Linux: `/var/saw`", "What is the log path on Linux?", "/var/saw", "key_value"),
        ("## interval\n\nDefault: 80", "What is the default value for interval?", "80", "key_value"),
        ("## `max_rows`\n\n- Default: 20", "What is the default value for max_rows?", "20", "key_value"),
        ("`-q, --quiet`\n: Hides the progress bar.", "What does --quiet do?", "Hides the progress bar.", "definition"),
        (
            "`-q, --quiet`\n: Hides the progress bar.",
            "Which option do I use to hide the progress bar?",
            "--quiet",
            "how_to",
        ),
        ("Quorum\n: The smallest number of voters.", "What is Quorum?", "The smallest number of voters.", "definition"),
        ("Saw supports the following formats:\n\n- CSV\n- XML", "Which formats does Saw support?", "CSV, XML", "list"),
        ("The following shells are supported:\n\n- zsh\n- fish", "Which shells are supported?", "zsh, fish", "list"),
        ("Logs are kept in these regions:\n\n- Oslo\n- Lima", "In which regions are logs kept?", "Oslo, Lima", "list"),
        ("## Can I pay monthly?\n\nYes, by card.", "Can I pay monthly?", "Yes, by card.", "faq"),
    ],
)
def test_question_wording(text, cue, answer, kind):
    [candidate] = [candidate for candidate in generate_candidates(text) if candidate.cue == cue]
    assert (candidate.answer, candidate.kind) == (answer, kind)
    assert MIN_SCORE < candidate.score <= 1
    if kind in ("table", "key_value", "definition", "faq"):
        assert text[candidate.start : candidate.end] == answer


@pytest.mark.parametrize(
    "text",
    [
        "To disable it, run `saw off`.",
        "To change this, run `saw edit`.",
        "To learn more about jobs, see the manual.",
        "To copy the data, run `rsync`.",
        "# Getting started\n\n## Installation\n\n```sh\nnpm i saw\n```",
        "- Default: 20",
        "Saw also introduces new modes:\n\n- fast\n- slow",
        "These manuals can be obtained in one of several ways:\n\n- by post\n- online",
        "Run `saw --version` to check that everything worked.",
        "`get_item(key)`\n: Example: `color = session.get_item('color')` in a view",
        "`NO_FIELD`\n: Errors that belong to no field in a form are classified as `NO_FIELD`.",
        "## `saw.store()`\n\n- Returns: \\<any>",
        "Click here to see the install size.",
        "Pass a pattern to keep the names matching that pattern.",
        "`max_depth`\n: Set to the depth that your forms need.",
        "`job_class`\n: Subclass Job and override the attribute to change the retries.",
        build_table("Site;Packer", "Shop;898"),
        "To drop the cast from type `text` to type `int`:\n\nIt is gone.",
        build_table("Related modules;Related options", ";fast"),
        "## Parameters\n\n- `size` {number}",
        build_table("Package;Size", "saw;7163"),
        build_table("Plan;Price", "Team;N/A"),
        "## What's next?\n\nRead the tutorial.",
        "## How does it work?\n\nThe pump pushes water.",
        "These formats are supported:\n\n- [x] CSV\n- [ ] XML",
        "The kiln reaches 1200 degrees.",
    ],
)
def test_no_question_without_context_or_content(text):
    assert [candidate for candidate in generate_candidates(text) if candidate.score >= MIN_SCORE] == []


def test_verification_questions_are_balanced_and_correct():
    candidates = [
        candidate
        for seed in range(300)
        for candidate in generate_candidates("- Storage limit: 50 GB", seed)
        if candidate.kind == "yes_no"
    ]
    true_candidates = [candidate for candidate in candidates if candidate.answer == "Yes"]
    assert 0.35 < len(true_candidates) / len(candidates) < 0.65
    assert all((item.cue == "Is the storage limit 50 GB?") == (item.answer == "Yes") for item in candidates)


@pytest.mark.parametrize("value", ["up to 50 GB", "10-50 GB", "50 GB or more", "1999"])
def test_inexact_value_has_no_false_proposition(value):
    kinds = {item.kind for seed in range(50) for item in generate_candidates(f"- Storage limit: {value}", seed)}
    assert kinds == {"key_value"}


def test_condition_agrees_with_a_plural_header():
    table = build_table("Plan;Seats;Price", "Team;5;$40", "Team;9;$70")
    assert "What is the price for the Team plan when the seats are 9?" in [c.cue for c in generate_candidates(table)]
