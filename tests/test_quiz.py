import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass

import pytest
from commands import invoke_cli, invoke_cli_jsonl
from conftest import EXAMPLES, read_jsonl, run_cli, write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st

from sentwise import Quizzer, SentwiseError, quiz
from sentwise.facts.filters import normalize_answer_text
from sentwise.facts.markup import strip_markup
from sentwise.questions.records import QuestionCandidate
from sentwise.questions.selectors import ANSWER_SELECTORS
from sentwise.records import Document

FOUNDER_SENTENCE = "Nora Quill founded the Tessel Bakery in 1987."
TEXT_FRAGMENTS = [
    *FOUNDER_SENTENCE.split(), "She", "is", "sells", "40", "loaves", "because", "if", "and", "to", "Note that",
    "U.S.", "é", "\ud800",
    *"`x`|`|**|_|[|](u)|<b>|&amp;|\\|(|)|,|;|:|.|\"|-|\n|\n\n# |\n- |\u00a0".split("|"),
]  # fmt: skip


GERMAN_TEXT = "Die Fähre nimmt im Sommer täglich 240 Fahrgäste mit. Karten gibt es nur am Schalter im Hafen."
MANUAL = """# Brill

To clear the cache, run `brill cache clean`.

## Plans

| Plan | Price |
| --- | --- |
| Studio | $14 |

## Can I pause my plan?

Yes, for up to 90 days.

## Sharing

You cannot share a vault with guests.

## References

Worms improve the drainage of heavy soils.
"""


class FixedGenerator:
    """Asks the same `questions` about every sentence. Each is a cue, a word of the sentence and a score."""

    name = "fixed"

    def __init__(self, *questions):
        self.questions = questions

    def generate_questions(self, selections, config):
        for statement, _, _ in selections:
            yield [
                QuestionCandidate(cue, answer, start, start + len(answer), "fixed", score)
                for cue, answer, score in self.questions
                if answer in statement.text
                for start in [statement.start + statement.text.index(answer)]
            ]


def collect_cues(answer, text, **options):
    return {question.cue for question in quiz(text, cues=200, **options) if question.answer == answer}


@dataclass
class FixedProbabilitySelector:
    """Keeps only the answers in `probabilities`, with those probabilities."""

    probabilities: dict[str, float]
    name: str = "fixed"

    def select_answers(self, statements, config):
        for selection in ANSWER_SELECTORS["asked"].select_answers(statements, config):
            answers = [
                answer._replace(probability=self.probabilities[answer.text])
                for answer in selection.answers
                if answer.text in self.probabilities
            ]
            yield selection._replace(answers=answers)


@pytest.mark.parametrize(("likely", "unlikely"), [("1987", "Nora Quill"), ("Nora Quill", "1987")])
def test_cue_count_increases_with_answer_probability(likely, unlikely):
    text = "Nora Quill founded the Tessel Bakery near the old harbour market of Elmsford in 1987."
    quizzer = Quizzer(cues=20, noise=1, answer_selector=FixedProbabilitySelector({likely: 0.8, unlikely: 0.1}))
    cue_counts = Counter(question.answer for question in quizzer.quiz(text))
    assert cue_counts[likely] > 2 * cue_counts[unlikely] > 0


def test_noise_increases_distinct_cue_count():
    noisy_cues = collect_cues("1987", FOUNDER_SENTENCE, noise=1)
    assert len(noisy_cues) > len(collect_cues("1987", FOUNDER_SENTENCE, noise=0)) > 1


def test_question_generator_is_called_once_per_document():
    class StatementCountGenerator:
        def generate_questions(self, selections, config):
            for index in range(len(selections)):
                yield [
                    QuestionCandidate(f"Seed {config.seed}, index {'abc'[index]}?", str(len(selections)), 0, 0, "x", 1)
                ]

    bridge = "The bridge was opened in 1932."
    text = f"# A\n\n{FOUNDER_SENTENCE} {bridge}\n\n# B\n\n{bridge}"
    documents = [Document("x", text, {}), Document("y", f"# B\n\n{FOUNDER_SENTENCE}", {})]
    results = Quizzer(seed=7, question_generator=StatementCountGenerator()).quiz_many(documents)
    assert [(document.id, question.topic, question.cue, question.answer) for document, question in results] == [
        ("x", "A", "Seed 7, index a?", "3"),
        ("x", "A", "Seed 7, index b?", "3"),
        ("x", "B", "Seed 7, index c?", "3"),
        ("y", "B", "Seed 7, index a?", "1"),
    ]


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from([FOUNDER_SENTENCE, *TEXT_FRAGMENTS]), st.sampled_from([" ", " ", ""])), max_size=25
    ),
    st.sampled_from([0, 0.5]),
)
def test_answer_matches_source_span_and_is_absent_from_cue(parts, noise):
    text = "".join(fragment + separator for fragment, separator in parts)
    documents = [Document("a", text, {})]
    quizzer = Quizzer(noise=noise, min_score=0, verify="none")
    results = list(quizzer.quiz_many(documents))
    for _, question in results:
        assert 0 <= question.score <= 1
        if question.kind != "yes_no":
            source_letters = re.sub(r"\W|_", "", text[question.start : question.end])
            assert all(word in source_letters for word in re.findall(r"[^\W_]+", question.answer))
            assert normalize_answer_text(question.answer) not in question.cue.lower()
        assert "\n" not in question.cue
    assert results == list(quizzer.quiz_many(documents))


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("> 1. **Owls** eat\n>    _mice_[^2] &amp; voles.", "Owls eat mice & voles."),
        ("Call :func:`open` or ``a_b_c`` with \\*args.", "Call open or a_b_c with *args."),
        ("See ![a](a.png)[the list][1], 2 * 3 and my_name.", "See the list, 2 * 3 and my_name."),
    ],
)
def test_strip_markup(source, text):
    assert strip_markup(source).text == text


def test_topic_precedence_is_title_then_heading_path_then_file_name():
    def collect_topics(text, **meta):
        return {question.topic for _, question in Quizzer().quiz_many([Document("a/old_town.md:1", text, meta)])}

    sections = f"# Town\n\n## Mills\n\n### Wind\n\n## *Shops*\n\n{FOUNDER_SENTENCE}"
    assert (
        collect_topics(sections, Title="Guide")
        == collect_topics(f"---\ntitle: 'Guide'\n---\n\n{sections}")
        == {"Guide"}
    )
    assert collect_topics(sections) == {"Town > Shops"}
    assert collect_topics(FOUNDER_SENTENCE) == {"old town"}


def test_section_prefixes_cue():
    questions = quiz("# Aviary\n\nThe keeper feeds 40 owls every night.", topic="Zoo")
    assert ("Zoo", "Aviary: How many owls does the keeper feed every night?") in [(q.topic, q.cue) for q in questions]


@pytest.mark.parametrize("text", ["", "Is it far to the station?", "The tool takes these options:"])
def test_text_without_facts_yields_no_questions(text):
    assert quiz(text) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": 2}, "noise must be from 0 to 1, got 2"),
        ({"min_score": 50}, "min_score must be from 0 to 1, got 50"),
        ({"verify": "some"}, "verify must be one of uncertain, all, none, got 'some'"),
        ({"cues": 20_000}, "cues must be at most 10,000, got 20000"),
        ({"answers": "all"}, "answers must be one of asked, random, tails, got 'all'"),
        ({"answers": "tails", "answer_selector": FixedProbabilitySelector({})}, "cannot be combined"),
    ],
)
def test_invalid_options_raise(options, message):
    with pytest.raises(SentwiseError, match=message):
        Quizzer(**options)


def test_cli_runs_without_torch_and_documents_are_independent(tmp_path):
    records = [
        {"id": "a", "text": (EXAMPLES / "garden.txt").read_text()},
        {"id": "b", "title": "Bread", "text": FOUNDER_SENTENCE},
    ]
    script = "import sys; sys.modules['torch'] = None; from sentwise.cli import main; main()"
    command = [sys.executable, "-c", script, "quiz", write_jsonl(tmp_path / "a.jsonl", records)]
    rows = [
        row for row in read_jsonl(subprocess.run(command, capture_output=True, check=True).stdout) if row["id"] == "b"
    ]
    assert (
        [row["messages"] for row in rows]
        == [question.messages for question in quiz(FOUNDER_SENTENCE, topic="Bread")]
        != []
    )
    assert rows[0]["meta"] == {"title": "Bread"}
    assert [message["role"] for message in rows[0]["messages"]] == ["system", "user", "assistant"]


def test_corpus_quiz_matches_quiz_output(tmp_path):
    pytest.importorskip("datatrove")
    source = write_jsonl(tmp_path / "in/a.jsonl", [{"id": "b", "title": "Bread", "text": FOUNDER_SENTENCE}])
    run_cli("corpus", "quiz", source.parent, "-o", tmp_path / "out", "--workers", 1)
    assert read_jsonl(tmp_path / "out/data/00000.jsonl") == read_jsonl(run_cli("quiz", source).stdout)


def test_rows_have_answer_kind_score_and_context(tmp_path):
    (tmp_path / "brill.md").write_text(MANUAL)
    rows = invoke_cli_jsonl("quiz", tmp_path / "brill.md", "--context")
    row_by_kind = {row["kind"]: row for row in rows}
    assert {kind: row["answer"] for kind, row in row_by_kind.items()} == {
        "how_to": "brill cache clean",
        "table": "$14",
        "faq": "Yes, for up to 90 days.",
        "yes_no": "No",
    }
    assert all(row["answer"] == row["messages"][-1]["content"] and 0.5 <= row["score"] <= 1 for row in rows)
    yes_no_row = row_by_kind["yes_no"]
    assert MANUAL[yes_no_row["start"] : yes_no_row["end"]] == "You cannot share a vault with guests."
    assert yes_no_row["context"] == "Brill > Sharing: You cannot share a vault with guests."
    assert "context" not in invoke_cli_jsonl("quiz", tmp_path / "brill.md")[0]


def test_min_score_filters_rows_and_counts_name_skipped_sections(tmp_path):
    (tmp_path / "brill.md").write_text(MANUAL)
    assert '1 section (references, links or acknowledgements): "References"' in invoke_cli("quiz", tmp_path).stderr
    result = invoke_cli("quiz", tmp_path, "--min-score", 1)
    assert result.stdout == ""
    assert "5 sections without a question" in result.stderr
    assert '4 sections (scores below the minimum): "Brill" in' in result.stderr


def test_noise_multiplies_structure_cues():
    def collect_table_cues(noise):
        return {question.cue for question in quiz(MANUAL, noise=noise) if question.kind == "table"}

    assert collect_table_cues(0) < collect_table_cues(0.85)


@pytest.mark.parametrize(
    ("verify", "score", "expected"),
    [("uncertain", 0.65, ["Nora Quill"]), ("all", 0.95, ["Nora Quill"]), ("none", 0.65, ["Nora Quill", "1987"])],
)
def test_round_trip_drops_wrong_answer(verify, score, expected):
    generator = FixedGenerator(("Who founded the bakery?", "Nora Quill", score), ("Who started it?", "1987", score))
    questions = Quizzer(verify=verify, question_generator=generator).quiz(FOUNDER_SENTENCE)
    assert [question.answer for question in questions] == expected


def test_conflicting_questions_are_dropped_within_a_section():
    generator = FixedGenerator(*[("How long is the trial?", answer, 0.9) for answer in ("30 days", "7 days")])
    quizzer = Quizzer(verify="none", question_generator=generator)
    assert quizzer.quiz("The trial lasts 30 days. The trial lasts 7 days.") == []
    assert len(quizzer.quiz("# Team\n\nThe trial lasts 30 days.\n\n# Solo\n\nThe trial lasts 7 days.")) == 2


def test_boilerplate_is_asked_about_at_most_twice():
    documents = [Document(index, FOUNDER_SENTENCE, {}) for index in range(4)]
    assert {document.id for document, _ in Quizzer(verify="none").quiz_many(documents)} == {0, 1}


def test_product_name_is_not_an_answer():
    text = "Brill compresses every snapshot. Brill encrypts every upload. Brill verifies every download."
    questions = Quizzer(verify="none", min_score=0).quiz(text, topic="Backup guide")
    scores = [question.score for question in questions if question.answer == "Brill"]
    assert 0 < max(scores) < 0.5


def test_foreign_language_is_an_error_unless_other_documents_are_english(tmp_path):
    with pytest.raises(SentwiseError, match="the text is in German"):
        quiz(GERMAN_TEXT)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/de.md").write_text(GERMAN_TEXT)
    (tmp_path / "rows.jsonl").write_text("earlier rows")
    with pytest.raises(SentwiseError, match="the text is in German"):
        invoke_cli("quiz", tmp_path / "in", "-o", tmp_path / "rows.jsonl")
    assert (tmp_path / "rows.jsonl").read_text() == "earlier rows"
    (tmp_path / "in/en.md").write_text(FOUNDER_SENTENCE)
    result = invoke_cli("quiz", tmp_path / "in")
    assert "Nora Quill" in result.stdout
    assert "1 document in German skipped" in result.stderr


def test_seq2seq_generator_writes_verified_questions():
    pytest.importorskip("transformers")
    stdin = json.dumps({"text": FOUNDER_SENTENCE})
    rows = invoke_cli_jsonl("quiz", "-", "--format", "jsonl", "--generator", "google/flan-t5-small", stdin=stdin)
    assert {row["kind"] for row in rows} == {"generated"}
    assert any(row["answer"] == "Nora Quill" and row["messages"][-2]["content"].startswith("Who") for row in rows)
