"""Tests of Markdown's backslashes at the end of a tail."""

import pytest
from commands import invoke_cli_jsonl

from sentwise.facts.tails import strip_closing_punctuation
from sentwise.jobs.rows import parse_fact_row


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        ("seeds.\\", "seeds"),
        ("seeds. \\", "seeds"),
        ("seeds\\", "seeds"),
        ("1\\.25 Gbps\\.", "1\\.25 Gbps"),
        ("the U.S.\\", "the U.S."),
        ("C:\\.", "C:\\"),
        ("C:\\Temp\\.", "C:\\Temp\\"),
        ("the character \\.", "the character \\"),
    ],
)
def test_markdown_backslash_is_not_part_of_tail(suffix, expected):
    assert strip_closing_punctuation(suffix) == expected


def test_split_ignores_hard_line_break_and_reads_rows_that_kept_it():
    row, _ = invoke_cli_jsonl("split", "-", stdin="Finches eat seeds.\\\nHerons eat fish.")
    assert row["tail"] == "seeds"
    assert parse_fact_row(row | {"tail": "seeds.\\"}).tail == "seeds"
