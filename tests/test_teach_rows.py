"""The answer formats and the negative cues that teach trains on."""

import random
from itertools import islice

import pytest
from conftest import write_jsonl
from tiny_models import build_tokenizer

from sentwise import Question, SentwiseError
from sentwise.evaluation.answers import GoldQuestion
from sentwise.evaluation.closed_book import ABSTENTION, is_abstention, score_predictions
from sentwise.experiments.teach import replay
from sentwise.experiments.teach.config import Teaching
from sentwise.experiments.teach.evaluation import load_bundled_chat_requests
from sentwise.experiments.teach.negatives import build_unanswerability_test
from sentwise.experiments.teach.question_rows import QuestionEncoder
from sentwise.experiments.teach.restatement import find_restatement
from sentwise.experiments.teach.unanswerable import read_unanswerable_questions
from sentwise.lm.training.packing import TokenRow

SENTENCE = "Nora Quill founded the Tessel Bakery in 1987."
QUESTION = Question(
    0, 10, "Bread", "Who founded the Tessel Bakery in 1987?", "Nora Quill", context=f"Bread: {SENTENCE}"
)


def decode_rows(question, *, full_sentences=True):
    tokenizer = build_tokenizer("smollm2")
    encoder = QuestionEncoder(tokenizer, Teaching(model="none", full_sentences=full_sentences), random.Random(0))
    rows = [row for group in islice(encoder.iter_groups([[question]] * 200), 200) for row in group]
    return {
        (tokenizer.decode(row.token_ids[: row.prompt_length]), tokenizer.decode(row.token_ids[row.prompt_length :]))
        for row in rows
    }


def test_answer_ends_after_its_span_only_if_brevity_is_requested():
    rows = decode_rows(QUESTION)
    plain_rows = {(prompt, completion) for prompt, completion in rows if "1987?<" in prompt and "brief" not in prompt}
    assert {completion for _, completion in plain_rows} == {f"Nora Quill\n\n{SENTENCE}<|im_end|>"}
    assert {completion for _, completion in rows - plain_rows} == {"Nora Quill<|im_end|>"}
    assert {"Topic: Bread" in prompt for prompt, _ in rows} == {True, False}


def test_plain_row_without_restatement_is_truncated_after_its_span():
    rows = decode_rows(QUESTION._replace(cue="Who founded it?"))
    assert {completion for _, completion in rows} == {"Nora Quill\n", "Nora Quill<|im_end|>"}


@pytest.mark.parametrize(
    ("cue", "answer", "expected"),
    [
        ("What does the bakery sell?", "rye bread", "The bakery sells rye bread."),
        ("Shop: What does the bakery sell on Mondays?", "rye bread", "The bakery sells rye bread, on Mondays."),
        ("What is sold?", "rye bread", None),
        ("Does the bakery sell rye bread?", "Yes", None),
    ],
)
def test_restatement_adds_no_term_to_the_question(cue, answer, expected):
    context = "Bread > Shop: It opened in May. The bakery sells rye bread, on Mondays, to hikers."
    assert find_restatement(Question(0, 0, "Bread", cue, answer, context=context)) == expected


def test_all_answers_are_short_without_full_sentences():
    rows = decode_rows(QUESTION, full_sentences=False)
    assert {completion for _, completion in rows} == {"Nora Quill<|im_end|>"}
    assert not any("brief" in prompt for prompt, _ in rows)


def test_negative_cue_keeps_its_topic():
    rows = decode_rows(Question(0, 0, "Bread", "Who bakes?", ABSTENTION))
    assert {completion for _, completion in rows} == {f"{ABSTENTION}<|im_end|>"}
    assert all("Topic: Bread" in prompt for prompt, _ in rows)


@pytest.mark.parametrize(
    ("cue", "expected"),
    [
        ("Which mill supplies the bakery with flour?", True),
        ("Who founded the bakeries?", False),
        ("When did Quill found the famous old Tessel shop?", False),
        ("What is bread made of?", False),
    ],
)
def test_negative_cue_shares_few_terms_with_each_statement(cue, expected):
    assert build_unanswerability_test([QUESTION])(Question(0, 0, "Bread", cue, "any")) == expected


def test_abstention_scores_zero():
    assert all(map(is_abstention, [ABSTENTION, "Sorry, I do not know that.", "I don’t know"]))
    assert not any(map(is_abstention, ["", "I know.", 'She said "I don\'t know".']))
    assert score_predictions([ABSTENTION], [GoldQuestion("Which verb?", ["know"])]) == [(0, 0, 0)]


def test_chat_requests_are_not_replayed():
    assert set(load_bundled_chat_requests()).isdisjoint(replay._REQUESTS_PATH.read_text("utf-8").splitlines())


def test_unanswerable_questions_are_read_from_lines_and_records(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbfWho bakes?\r\n\r\nWhy?\r\n")
    (tmp_path / "b.csv").write_text("Topic;Question\nBread;Who bakes?\n")
    assert read_unanswerable_questions([tmp_path / "a.txt", tmp_path / "b.csv"]) == [
        GoldQuestion("Who bakes?", []),
        GoldQuestion("Why?", []),
        GoldQuestion("Who bakes?", [], "Bread"),
    ]
    with pytest.raises(SentwiseError, match="the question is empty"):
        read_unanswerable_questions(write_jsonl(tmp_path / "c.jsonl", [{"question": " "}]))


def test_forgetting_is_measured_on_prose_rows():
    tokenizer = build_tokenizer("smollm2")
    prompts = replay._build_prompts(tokenizer, 9, 3, random.Random(0))
    rows = [TokenRow([*prompt, 5], len(prompt)) for prompt in prompts]
    assert replay.select_prose_rows(tokenizer, rows) == [row for index, row in enumerate(rows) if index % 3 != 2]
