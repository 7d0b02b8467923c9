"""The bundled extractive reader."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentwise import SentwiseError
from sentwise.facts.reader import BUNDLED_READER_DIRECTORY, ExtractiveReader

FERRY = "The ferry carries 240 passengers and was built in Bergen in 1987."


@pytest.fixture(scope="module")
def reader():
    return ExtractiveReader(threads=2)


@pytest.mark.parametrize(
    ("question", "context", "expected"),
    [
        ("How many people fit on the ferry?", FERRY, "240"),
        ("Where was the ferry built?", FERRY, "Bergen"),
        ("How do I delete old logs?", "To remove old log files, run harbor logs purge.", "harbor logs purge"),
        ("What does the Team plan cost?", "Plans: Plan: Team; Price: $12", "$12"),
    ],
)
def test_span_answer(reader, question, context, expected):
    prediction = reader.read(question, context)
    assert (prediction.label, context[prediction.start : prediction.end]) == ("span", expected)
    assert prediction.confidence > 0.4


@pytest.mark.parametrize(
    ("context", "expected"),
    [("Dogs are allowed on the upper deck.", "yes"), ("Dogs are not allowed on the upper deck.", "no")],
)
def test_yes_no_answer(reader, context, expected):
    assert reader.read("Can I take my dog on the upper deck?", context).label == expected


def test_unanswerable_question_has_low_confidence(reader):
    prediction = reader.read("Who designed the lighthouse?", FERRY)
    assert prediction.confidence < 0.2
    assert prediction.answerable_probability < 0.5


def test_prediction_is_independent_of_other_pairs(reader):
    pairs = [("When was the ferry built?", FERRY), ("What is it?", "A long text. " * 500), ("", "")]
    assert reader.read_many(pairs) == [reader.read(*pair) for pair in pairs]


@settings(max_examples=40)
@given(st.text(max_size=20), st.text(st.characters(), max_size=60))
def test_offsets_and_confidence_are_in_range(reader, question, context):
    prediction = reader.read(question, context)
    assert 0 <= prediction.start <= prediction.end <= len(context)
    assert 0 <= prediction.confidence <= 1


def test_missing_tokenizer_is_reported(tmp_path):
    model_directory = shutil.copytree(BUNDLED_READER_DIRECTORY, tmp_path / "reader")
    (model_directory / "tokenizer.json").unlink()
    with pytest.raises(SentwiseError, match="cannot load the reader"):
        ExtractiveReader(model_directory)
