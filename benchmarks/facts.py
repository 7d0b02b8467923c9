"""Throughput of the `sentwise split` command, T5-base and spaCy's parser: python -m benchmarks.facts DATA WORK

The baselines receive segmented sentences, and their timings exclude model loading. T5 is forced to generate as many
tokens as the tail that sentwise predicted, which is the cost of a fine-tuned T5.
"""

import random
import sys
from collections import defaultdict
from functools import partial
from itertools import chain, islice
from pathlib import Path

import ctranslate2
import spacy
import torch
from spacy.language import Language

from benchmarks.timing import measure_command, time_call
from recipes.data import load_training_texts
from sentwise import Fact, Segmenter, Splitter
from sentwise.batching import get_cpu_count
from sentwise.io.writers import write_file
from sentwise.learning.splitter.train import T5_BASE
from sentwise.lm.inference.seq2seq import Seq2Seq

SHORT_SENTENCE_COUNT = 50_000
# The sample sizes of the other baselines, relative to that of CTranslate2.
PARSER_SAMPLE_FACTOR = 4
TRANSFORMERS_SAMPLE_DIVISOR = 10


def build_t5_batches(t5: Seq2Seq, facts: list[Fact]) -> dict[int, list[list[int]]]:
    """Return the token IDs of the sentences of `facts`, grouped by the number of tokens to generate."""
    sentence_ids = t5.encode([fact.sentence for fact in facts])
    tail_ids = t5.encode([fact.tail or "" for fact in facts])
    batches = defaultdict(list)
    for sentence, tail in zip(sentence_ids, tail_ids, strict=True):
        batches[len(tail)].append(sentence)
    return batches


def run_transformers(t5: Seq2Seq, facts: list[Fact]) -> None:
    """Run T5 in float32 on the sentences of `facts`."""
    for length, batch in build_t5_batches(t5, facts).items():
        with torch.inference_mode():
            t5.model.generate(
                **t5.tokenizer.pad({"input_ids": batch}, return_tensors="pt"),
                min_new_tokens=length,
                max_new_tokens=length,
            )


def run_ctranslate2(translator: ctranslate2.Translator, t5: Seq2Seq, facts: list[Fact]) -> None:
    """Run T5 in int8 on the sentences of `facts`, with one batch per core."""
    futures = []
    for length, batch in build_t5_batches(t5, facts).items():
        tokens = list(map(t5.tokenizer.convert_ids_to_tokens, batch))
        options = {"min_decoding_length": length, "max_decoding_length": length, "max_batch_size": 32}
        futures += translator.translate_batch(tokens, beam_size=1, asynchronous=True, **options)
    for future in futures:
        future.result()


def run_parser(parser: Language, facts: list[Fact]) -> None:
    """Run spaCy's `parser` on the sentences of `facts`."""
    list(parser.pipe([fact.sentence for fact in facts], batch_size=256))


def main(data_directory: Path, work_directory: Path) -> None:
    """Print the sentences per second of each system."""
    corpora = load_training_texts(data_directory)
    short_sentences = list(dict.fromkeys(corpora["genericskb"] + corpora["openbookqa"]))[:SHORT_SENTENCE_COUNT]
    # Each input's texts, its command-line options, and the sample size for CTranslate2, which has to fill its batches.
    inputs = {"short": (short_sentences, ["--presplit"], 1000), "Wikipedia": (corpora["wikipedia"], [], 200)}
    int8_directory = work_directory / "t5-int8"
    if not int8_directory.exists():
        ctranslate2.converters.TransformersConverter(T5_BASE).convert(str(int8_directory), quantization="int8")
    translator = ctranslate2.Translator(str(int8_directory), inter_threads=get_cpu_count(), intra_threads=1)
    t5 = Seq2Seq(T5_BASE, "cpu")
    parser = spacy.load("en_core_web_sm", enable=["tok2vec", "parser"])
    input_path = work_directory / "input.jsonl"
    for name, (texts, options, sample_size) in inputs.items():
        write_file(input_path, ({"text": text} for text in texts))
        shuffled_texts = random.Random(0).sample(texts, len(texts))
        facts_by_text = Splitter().split_many(shuffled_texts, presplit=bool(options), keep_all=True)
        sample = list(islice(chain.from_iterable(facts_by_text), PARSER_SAMPLE_FACTOR * sample_size))
        random.Random(0).shuffle(sample)
        sentence_count = len(texts) if options else sum(map(len, Segmenter().segment_many(texts)))
        seconds, megabytes = measure_command("split", input_path, *options, repeats=3)
        sentwise_rate = sentence_count / seconds
        print(f"{name}: {sentence_count:,} sentences. sentwise: {sentwise_rate:,.0f} per second, {megabytes:.0f} MB")
        baselines = {
            "spaCy parser": (partial(run_parser, parser), sample),
            "T5-base, CTranslate2 int8": (partial(run_ctranslate2, translator, t5), sample[:sample_size]),
            "T5-base, transformers": (
                partial(run_transformers, t5),
                sample[: sample_size // TRANSFORMERS_SAMPLE_DIVISOR],
            ),
        }
        for baseline, (run_baseline, baseline_sample) in baselines.items():
            rate = len(baseline_sample) / time_call(partial(run_baseline, baseline_sample), repeats=1)
            speedup = sentwise_rate / rate
            print(f"  {baseline}: {rate:,.1f} per second, so sentwise is {speedup:.1f} times as fast", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
