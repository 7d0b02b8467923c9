import json
import random
import subprocess
import sys
import textwrap

import pytest
from test_segmenter_models import FORMAT_1_DIRECTORY
from test_streams import split_into_chunks

from sentwise import Segmenter
from sentwise.evaluation.metrics import build_gold_text, evaluate_segmenter

TRANSCRIPT_SENTENCES = [
    "today we are going to look at how plants turn light into food",
    "this is one of the most important things that happens on the planet",
    "the leaves take in carbon dioxide from the air",
    "they also need water which comes up from the roots",
    "does anyone know where the oxygen comes from",
    "it actually comes from the water",
    "i didn't believe that when i first heard it",
    "we will see the evidence for it next week",
]


def make_transcript(sentence_count, seed=0):
    sentences = random.Random(seed).choices(TRANSCRIPT_SENTENCES, k=sentence_count)
    return build_gold_text(" ".join(sentences), sentences)


@pytest.mark.parametrize("width", [10**6, 42])
@pytest.mark.parametrize("count", [20, 300])
def test_transcript_segmentation_f1(segmenter, count, width):
    gold = make_transcript(count)
    gold = gold._replace(text=textwrap.fill(gold.text, width))
    assert evaluate_segmenter(segmenter, [gold])["f1"] > 55
    assert list(segmenter.segment_many([gold.text])) == [segmenter.segment(gold.text)]


@pytest.mark.parametrize("size", [1, 7, 900])
def test_unpunctuated_stream_matches_segment(segmenter, size):
    parts = [make_transcript(count, count).text for count in (70, 3, 30, 12)]
    text = "It began. {}\n\n{}\n\n{} `so it is and we go` {}. That was all.".format(*parts)
    assert list(segmenter.stream().iterate(split_into_chunks(text, size))) == segmenter.segment(text)


def test_unpunctuated_stream_has_bounded_delay_and_memory(segmenter):
    text = make_transcript(400).text
    stream = segmenter.stream()
    word_delays = []
    for start in range(0, len(text), 6):
        word_delays += [text.count(" ", sentence.end, start) for sentence in stream.feed(text[start : start + 6])]
    assert len(word_delays) > 300
    assert max(word_delays) <= 85
    assert len(stream._buffer) < 2000


def test_tagger_skips_other_languages_and_format_1_models(segmenter):
    assert len(segmenter.segment("wir gehen heute noch in den wald und dann essen wir etwas " * 20)) == 1
    assert len(Segmenter(FORMAT_1_DIRECTORY).segment(make_transcript(20).text)) == 1


@pytest.mark.parametrize(
    "words",
    [
        "a menina foi a casa do avô e as irmãs foram a escola do bairro ",
        "i går var vi i byen for at se på et hus og i dag skal vi i skoven ",
        "hij was er niet en zij had geen tijd dus het is later geworden ",
    ],
)
def test_english_detection_ignores_words_shared_with_other_languages(segmenter, words):
    assert len(segmenter.segment(words * 12)) == 1


def test_punctuated_text_does_not_load_the_tagger():
    text = ". ".join(TRANSCRIPT_SENTENCES * 20) + ".\n\n- " + " and ".join(TRANSCRIPT_SENTENCES[:2])
    code = f"import sys, sentwise; sentwise.Segmenter().segment({text!r}); sys.exit('onnxruntime' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_tagger_adapts_to_custom_transcripts(segmenter, tmp_path):
    from sentwise.learning.segmenter.train import train_segmenter

    def make_radio_transcript(seed):
        rng = random.Random(seed)
        sentences = [
            f"{rng.choice(TRANSCRIPT_SENTENCES)} over {rng.choice(TRANSCRIPT_SENTENCES)} out" for _ in range(3)
        ]
        return build_gold_text(" ".join(sentences), sentences)

    train_segmenter([make_radio_transcript(seed) for seed in range(30)], tmp_path)
    held_out = [make_radio_transcript(seed) for seed in range(30, 40)]
    assert evaluate_segmenter(Segmenter(tmp_path), held_out)["f1"] > 85 > evaluate_segmenter(segmenter, held_out)["f1"]
    assert json.loads((tmp_path / "sentwise.json").read_text())["transcripts"] == 30
