"""Tests of answer scoring and of question files."""

import csv

import pytest

from sentwise.errors import RecordError
from sentwise.evaluation.answers import read_questions, score_answer


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("C++", "C#"),
        ("C", "C++"),
        ("A+", "A"),
        (".5", "5"),
        ("−5", "5"),
        ("–5 °C", "5 °C"),
        ("-$5", "$5"),
        ("$5", "£5"),
        ("5 euros", "$5"),
        ("5%", "$5"),
        ("<5", ">5"),
        ("10²", "102"),
        ("1.20.3", "1.2.3"),
        ("3.10", "3.1"),
        ("Python 3.10", "python 3.1"),
        ("version 2.50", "version 2.5"),
        ("1.40 or later", "1.4 or later"),
        ("ls -a", "ls"),
        ("--all", "all"),
        ("Vitamin", "Vitamin A"),
        ("type A blood", "type blood"),
        ("A and B", "and B"),
    ],
)
def test_different_answers_are_no_exact_match(first, second):
    assert score_answer(first, [second]).exact == score_answer(second, [first]).exact == 0


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("It is C++.", "it is c++"),
        (".5", "0.50"),
        ("12.50", "12.5"),
        ("$3.10", "3.1"),
        ("About 3.10 kg", "about 3.1 kg"),
        ("Python 3.0", "Python 3"),
        ("−5", "-5"),
        ("5–10", "5-10"),
        ("$5 million", "5 million dollars"),
        ("5 €", "€5"),
        ("45%", "45 per cent"),
        ("≥ 5", ">=5"),
        ("`--dry-run`", "--dry-run"),
        ("vitamin a deficiency", "Vitamin A deficiency"),
        ("A barn owl", "the barn owl"),
        ("Edit > Copy", "Edit → Copy"),
    ],
)
def test_equivalent_answers_are_an_exact_match(first, second):
    assert score_answer(first, [second]) == score_answer(second, [first]) == (1, 1, 1)


def test_named_version_contains_only_the_same_bare_version():
    assert score_answer("It requires Python 3.10.", ["3.10"]).contains == 1
    assert score_answer("It requires Python 3.1.", ["3.10"]).contains == 0


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("['barn owl', \"Tyto's\"]", ["barn owl", "Tyto's"]),
        ('["owl","barn owl"]', ["owl", "barn owl"]),
        ("['owl' 'barn owl']", ["owl", "barn owl"]),
        ("{'text': ['owl', 'a [b]'], 'answer_start': [1, 2]}", ["owl", "a [b]"]),
        ("{'answer_start': [1], 'text': ['owl']}", ["owl"]),
        ("{'text': array(['owl'], dtype=object), 'answer_start': array([1], dtype=int32)}", ["owl"]),
        ("[0, 1]", ["[0, 1]"]),
        ("[tool.owl]", ["[tool.owl]"]),
    ],
)
def test_table_cell_may_hold_a_list_of_answers(tmp_path, cell, expected):
    with (tmp_path / "q.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["question", "answers"], ["Which?", cell]])
    assert read_questions(tmp_path / "q.csv")[0].answers == expected


def test_topic_is_stripped(tmp_path):
    (tmp_path / "q.csv").write_text("question,answer,topic\nWhich?,owl, Birds \nWhy?,mice, \n")
    assert [question.topic for question in read_questions(tmp_path / "q.csv")] == ["Birds", None]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "question,answer\n ,owl\n", "line 2: the question is empty"),
        ("q.csv", "question,answers\nWhich?,[]\n", "must be a non-empty string"),
        ("q.jsonl", '{"question": "Which?", "answer": NaN}', "must be a non-empty string"),
    ],
)
def test_empty_question_or_answer_is_invalid(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(RecordError, match=message):
        read_questions(tmp_path / name)


@pytest.mark.parametrize("separator", ["", "\n"])
def test_advice_for_json_array_in_jsonl_file_works(tmp_path, separator):
    path = tmp_path / "q.jsonl"
    path.write_text(separator.join(["[", '{"question": "Which?", "answers": [{"text": "owl"}]}', "]"]))
    with pytest.raises(RecordError, match=r"the suffix \.json\b"):
        read_questions(path)
    assert read_questions(path.rename(tmp_path / "q.json"))[0].answers == ["owl"]
