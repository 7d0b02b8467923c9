import asyncio
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_segmenter import CASES, TEXTS
from test_structure import BLOCKS, LINES

from sentwise import Segmenter

CASE_TEXTS = [case.replace("⏐", "") for case in CASES]


def split_into_chunks(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def measure_delays(stream, text):
    """Feed `text` one character at a time, and return the delay in characters after which each sentence is emitted."""
    return [
        fed_count - sentence.end for fed_count, character in enumerate(text, 1) for sentence in stream.feed(character)
    ]


@settings(max_examples=500, derandomize=True)
@given(TEXTS | LINES | BLOCKS, st.integers(1, 7))
def test_stream_matches_segment(segmenter, text, size):
    assert list(segmenter.stream().iterate(split_into_chunks(text, size))) == segmenter.segment(text)


@given(TEXTS | BLOCKS, st.randoms(), st.booleans())
def test_eager_mode_and_flush_preserve_characters(segmenter, text, rng, eager):
    stream = segmenter.stream(eager=eager)
    sentences = []
    for chunk in split_into_chunks(text, 3):
        sentences += stream.feed(chunk) + (stream.flush() if rng.random() < 0.1 else [])
    sentences += stream.close()
    assert all(s.text == text[s.start : s.end] == s.text.strip() for s in sentences)
    assert "".join("".join(s.text for s in sentences).split()) == "".join(text.split())


@pytest.mark.parametrize("separator", [" ", "\n", "\r\n", "\n> ", "\n- "])
def test_long_stream_truncates_buffer_and_matches_segment(segmenter, separator):
    text = separator.join(
        random.Random(0).choices([text for text in CASE_TEXTS if "\n" not in text and "1. " not in text], k=150)
    )
    stream = segmenter.stream()
    sentences = [sentence for chunk in split_into_chunks(text, 9) for sentence in stream.feed(chunk)]
    assert len(stream._buffer) < len(text) / 3
    assert sentences + stream.close() == segmenter.segment(text)


@pytest.mark.parametrize(
    "text", ["See [it. The end](x) now.", "Run `it. The end is ` now.", "Go. Then $a. The b is$ c."]
)
def test_stream_waits_for_closing_delimiter(segmenter, text):
    assert list(segmenter.stream().iterate(text)) == segmenter.segment(text)


def test_stream_separates_paragraph_from_long_table_header(segmenter):
    text = "the prices are\nthe name of each item in the shop | cost\n--- | ---"
    units = list(segmenter.stream().iterate(text))
    assert [unit.text for unit in units] == text.split("\n")
    assert units == segmenter.segment(text)


@pytest.mark.parametrize(
    "first_sentence",
    ["The bill came to $18.", "Pay $5 now or $7 later.", "See [the note.", "[Nobody closed it.", "Press ` to open it.",
     "Use the `fast mode.", "It holds if a <b is true.", "A lone * is a star.", "**Nobody closed this."],
)  # fmt: skip
def test_unmatched_delimiters_have_bounded_delay(segmenter, first_sentence):
    delays = measure_delays(
        segmenter.stream(), first_sentence + " We will write to you when the parcel leaves. It is" + " very" * 9
    )
    assert len(delays) == 2
    assert max(delays) <= 27


@pytest.mark.parametrize(
    "text", ["我们明天出发。你准备好了吗？太好了，走吧", "雨が降った。駅まで歩いた。それから帰った"]
)
def test_chinese_and_japanese_delay_is_one_character(segmenter, text):
    assert measure_delays(segmenter.stream(), text) == [1, 1]


def test_long_code_block_does_not_delay_following_prose(segmenter):
    text = "```\n" + "total = total + 1\n" * 1200 + "```\nThat is the whole program. Run it twice. Then"
    assert measure_delays(segmenter.stream(), text) == [1, 2, 2]


def test_eager_stream_emits_confident_boundaries_earlier(segmenter):
    text = "Is it far? We saw Dr. Lee in 2019. She came too! Then we all went home"
    assert measure_delays(segmenter.stream(eager=True), text) == [2, 2, 2]
    assert min(measure_delays(segmenter.stream(), text)) > 2


def test_flush_emits_pending_text_and_preserves_state(segmenter):
    stream = segmenter.stream()
    assert stream.feed("One moment") == []
    assert stream.flush() == [(0, 10, "One moment", "prose")]
    assert stream.flush() == []
    assert stream.feed(" I found it.\n\n```\nx") == [(11, 22, "I found it.", "prose")]
    assert [s.kind for s in stream.flush() + stream.feed("\nIt is. Still code.") + stream.close()] == ["code", "code"]


def test_aiterate_matches_segment(segmenter):
    async def generate_chunks():
        for chunk in split_into_chunks(CASE_TEXTS[0], 4):
            yield chunk

    async def collect_sentences():
        return [sentence async for sentence in segmenter.stream().aiterate(generate_chunks())]

    assert asyncio.run(collect_sentences()) == segmenter.segment(CASE_TEXTS[0])


def test_stream_applies_custom_abbreviations():
    segmenter = Segmenter(abbreviations=["quartermr"])
    text = "Ask the quartermr. Jones has the keys. Ask the quartermr.\nHe left. Ask the quartermr.\n\nNo."
    assert list(segmenter.stream().iterate(text)) == segmenter.segment(text)
    assert len(segmenter.segment(text)) == 5
