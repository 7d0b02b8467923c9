import pickle
import random
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_segmenter import TEXTS

from sentwise import SentwiseError, Splitter
from sentwise.evaluation.metrics import GoldSentence, is_correct_tail
from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY, DRAFT_SUBDIRECTORY, MAX_DRAFT_WORDS
from sentwise.facts.tails import CLOSING_PUNCTUATION, strip_closing_punctuation

PREFIX_TAIL_PAIRS = [
    "Foxes eat | rabbits and beetles.",
    "A ladder is used for | reaching high shelves.",
    "You are likely to find a stapler in | an office.",
    "To bake bread one needs | to heat the oven.",
    "If the soil dries out, the worms move to | lower layers.",
    "Cheese is often wrapped in | waxed paper.",
    "Herons often catch | small fish.",
    "Oslo is | the capital of Norway.",
    "granite is made of | quartz and feldspar",
]
SENTENCES_WITHOUT_FACTS = [
    "Where is the nearest bank?",
    "Good evening!",
    "Please shut the window.",
    "Die Stadt liegt an einem großen See.",
]


@pytest.mark.parametrize("pair", PREFIX_TAIL_PAIRS)
def test_split_returns_expected_prefix_and_tail(splitter, pair):
    prefix, tail = pair.split(" | ")
    [fact] = splitter.split(f"{prefix} {tail}")
    assert (fact.prefix, fact.tail) == (prefix, tail.rstrip("."))


@pytest.mark.parametrize(
    "text",
    [
        *SENTENCES_WITHOUT_FACTS,
        "Ο σκύλος τρέχει στον κήπο.",
        "# Foxes eat rabbits",
        "```\nFoxes eat rabbits.\n```",
        "| Foxes eat rabbits |",
        "",
    ],
)
def test_text_without_facts_yields_no_rows(text):
    assert Splitter().split(text) == []


def test_draft_network_agrees_with_the_full_network(tmp_path):
    ignore_draft = shutil.ignore_patterns(DRAFT_SUBDIRECTORY)
    full_splitter = Splitter(shutil.copytree(BUNDLED_SPLITTER_DIRECTORY, tmp_path / "splitter", ignore=ignore_draft))
    texts = [pair.replace(" | ", " ") for pair in PREFIX_TAIL_PAIRS]
    for [fact], [expected] in zip(Splitter().split_many(texts), full_splitter.split_many(texts), strict=True):
        assert fact == expected._replace(confidence=pytest.approx(expected.confidence, abs=0.1))


def test_full_network_runs_only_on_uncertain_and_long_sentences(monkeypatch):
    splitter = Splitter(threads=1)
    scorer = splitter._model.scorer
    batch_shapes = []

    def record_shape(encoded_words):
        batch_shapes.append(encoded_words.shape[:2])
        return scorer(encoded_words)

    monkeypatch.setattr(splitter._model, "scorer", record_shape)
    long_sentence = "Oslo is the capital of" + " old" * MAX_DRAFT_WORDS + " Norway"
    list(splitter.split_many(["Owls are birds.", "Fruit flies like.", long_sentence], presplit=True))
    assert batch_shapes == [(1, MAX_DRAFT_WORDS + 6), (1, 4)]


def test_language_filter_rejects_foreign_text_but_not_foreign_names(splitter):
    foreign = [
        "Le standard Internet Protocol est un format de transport.",
        "El River Club es un restaurant de London.",
    ]
    english = ["Leonardo da Vinci painted Ginevra de Benci.", "La Paz lies south of Rio de Janeiro."]
    assert [bool(facts) for facts in splitter.split_many(foreign + english)] == [False, False, True, True]


def test_markup_does_not_change_tail_start(splitter):
    [fact] = splitter.split("- **Barn owls** eat [mice](https://example.org/a.html) and `voles`.")
    assert (fact.prefix, fact.tail) == ("- **Barn owls** eat", "[mice](https://example.org/a.html) and `voles`")
    assert {"Barn owls", fact.tail} <= {span.text for span in fact.spans}


def test_top_spans_include_subject_and_confidences_sum_to_about_one():
    [fact] = Splitter(spans=True, min_confidence=0).split("Marie Curie discovered radium in 1898.")
    ranked_spans = sorted(fact.spans, key=lambda span: -span.confidence)
    assert {span.text for span in ranked_spans[:3]} == {"Marie Curie", "radium", "1898"}
    assert len(ranked_spans) >= 4
    assert 0.6 < sum(span.confidence for span in ranked_spans) < 1.3


def test_spans_include_non_final_arguments(splitter):
    [fact] = splitter.split("In 1911, the explorer reached the South Pole with four companions.")
    assert {"1911", "the South Pole", "four companions"} <= {span.text for span in fact.spans}


@pytest.mark.parametrize(
    ("suffix", "tail"),
    [
        ('mice."', "mice"),
        ('"the best".', '"the best"'),
        ("a bird (an owl).)", "a bird (an owl)"),
        ("the U.S.", "the U.S."),
        ("the farmers' fields.'", "the farmers' fields"),
        ("it ?!", "it"),
    ],
)
def test_strip_closing_punctuation(suffix, tail):
    assert strip_closing_punctuation(suffix) == tail


@given(
    st.one_of(
        TEXTS,
        st.tuples(st.sampled_from(PREFIX_TAIL_PAIRS), TEXTS).map(lambda parts: parts[0].replace("| ", "") + parts[1]),
    ),
    st.booleans(),
)
def test_fact_offsets_match_source_text(splitter, text, presplit):
    for fact in splitter.split(text, presplit=presplit, keep_all=True):
        assert text[fact.start : fact.end] == fact.sentence
        for span in fact.spans:
            assert text[span.start : span.end] == span.text
            assert fact.start <= span.start < span.end <= fact.end
        if fact.tail is not None:
            suffix = text[fact.tail_start : fact.end]
            assert text[fact.start : fact.tail_start].rstrip() == fact.prefix != ""
            assert suffix.startswith(fact.tail)
            assert not "".join(suffix.removeprefix(fact.tail).split()).strip(CLOSING_PUNCTUATION + "\\")
            assert 0 <= fact.confidence <= 1


def generate_random_sentences(count):
    rng = random.Random(0)
    words = " ".join(PREFIX_TAIL_PAIRS + SENTENCES_WITHOUT_FACTS).split()
    return [" ".join(rng.choices(words, k=rng.randint(4, 7))) for _ in range(count)]


def test_result_is_independent_of_batch_and_thread_count():
    splitter = Splitter(spans=True, min_confidence=0)
    sentences = generate_random_sentences(400)
    expected = [splitter.split(sentence, presplit=True, keep_all=True) for sentence in sentences]
    assert list(splitter.split_many(sentences, presplit=True, keep_all=True)) == expected
    unpickled = pickle.loads(pickle.dumps(splitter)).with_threads(1)
    assert list(unpickled.split_many(sentences, presplit=True, keep_all=True)) == expected


def test_sentence_longer_than_window_is_fully_processed():
    splitter = Splitter(spans=True, min_confidence=0)
    [fact] = splitter.split("The team moved to Leeds in 1990, and " * 150 + "the club is based in York.", presplit=True)
    assert fact.tail == "York"
    assert fact.spans[0].start < 40
    assert splitter.counts["windowed"] == 1


def test_min_confidence_filters_facts():
    sentences = generate_random_sentences(200)
    all_facts = [fact for facts in Splitter(min_confidence=0).split_many(sentences) for fact in facts]
    filtered_facts = [fact for facts in Splitter(min_confidence=0.7).split_many(sentences) for fact in facts]
    assert filtered_facts == [fact for fact in all_facts if fact.confidence >= 0.7] != all_facts


def test_invalid_arguments_raise(tmp_path):
    with pytest.raises(SentwiseError, match="not a splitter directory"):
        Splitter(tmp_path)
    with pytest.raises(SentwiseError, match="from 0 to 1"):
        Splitter(min_confidence=90)
    with pytest.raises(SentwiseError, match="onnxruntime-gpu"):
        Splitter(device="cuda")


def test_tail_after_modal_may_include_or_exclude_verb():
    gold = GoldSentence("Oil can soften leather.", ["leather"])
    assert is_correct_tail(gold, "soften leather")
    assert is_correct_tail(gold, "Leather.")
    assert not is_correct_tail(gold, "can soften leather")
    assert not is_correct_tail(gold, None)
