"""The chunker and other text splitters: python -m benchmarks.chunks {speed,cuts,recall} DATA MARKDOWN_DIRECTORY

Every splitter uses the same tokenizer and size limit, one thread and no overlap. Each timed run creates a new splitter,
so that it starts with an empty cache.
"""

import os
import re
import sys
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

os.environ |= {"RAYON_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
# LlamaIndex bundles tiktoken's vocabulary files.
os.environ.setdefault(
    "TIKTOKEN_CACHE_DIR", f"{find_spec('llama_index').submodule_search_locations[0]}/core/_static/tiktoken_cache"
)

import chonkie
import numpy as np
import nupunkt
import onnxruntime
import sentencex
import tokie
from huggingface_hub import hf_hub_download
from langchain_text_splitters import Language, RecursiveCharacterTextSplitter
from llama_index.core.node_parser import SentenceSplitter
from markdown_it import MarkdownIt

from recipes.data import read_jsonl
from sentwise import Chunker, Segmenter
from sentwise.chunking.counters import ResolvedTokenizer, resolve_tokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TOKENIZERS = {"MiniLM": MINILM, "cl100k": "cl100k_base"}
CHUNK_SIZE = 254  # MiniLM's context is 256 tokens, including two special tokens.
ARTICLE_FILES = ("teach/asked/new_wiki.jsonl.gz", "teach/asked/squad_dev.jsonl.gz")
MAX_REPEATS = 3
# A run that takes at least this many seconds is not repeated.
SLOW_RUN_SECONDS = 1
QUESTION_STRIDE = 3
RETRIEVED_CHUNK_COUNT = 30
TOP_K = 5
TOKEN_BUDGET = 1000

type SplitFunction = Callable[[str], list[str]]
type Span = tuple[int, int]


class GoldQuestion(NamedTuple):
    """A question, its answer, and the span of its source passage in the article at `article_index`."""

    question: str
    answer: str
    article_index: int
    passage_span: Span


class ArticleChunk(NamedTuple):
    """A chunk that starts at offset `start` of the article at `article_index`."""

    article_index: int
    start: int
    text: str


@cache
def load_encoder(name: str) -> tuple[ResolvedTokenizer, Callable[[str], list[int]]]:
    """Return the tokenizer `name` and its fastest uncached function from a text to token IDs."""
    tokenizer = resolve_tokenizer(name)
    if hasattr(tokenizer, "encode_ordinary"):
        return tokenizer, tokenizer.encode_ordinary
    return tokenizer, lambda text: tokenizer.encode_batch_fast([text], add_special_tokens=False)[0].ids


def build_splitter_factories(tokenizer_name: str, is_markdown: bool) -> dict[str, Callable[[], SplitFunction]]:
    """Return a factory for each splitter, keyed by the splitter's name."""
    tokenizer, encode = load_encoder(tokenizer_name)

    def wrap_chunker(chunk_text: Callable[[str], Any]) -> SplitFunction:
        return lambda text: [chunk.text for chunk in chunk_text(text)]

    def create_langchain_splitter() -> SplitFunction:
        options = {"chunk_size": CHUNK_SIZE, "chunk_overlap": 0, "length_function": lambda text: len(encode(text))}
        if is_markdown:
            return RecursiveCharacterTextSplitter.from_language(Language.MARKDOWN, **options).split_text
        return RecursiveCharacterTextSplitter(**options).split_text

    factories = {
        "sentwise": lambda: wrap_chunker(Chunker(CHUNK_SIZE, tokenizer=tokenizer).chunk),
        "LangChain": create_langchain_splitter,
        "LlamaIndex": lambda: SentenceSplitter(chunk_size=CHUNK_SIZE, chunk_overlap=0, tokenizer=encode).split_text,
        "chonkie": lambda: wrap_chunker(chonkie.RecursiveChunker(tokenizer, CHUNK_SIZE).chunk),
    }
    if tokenizer_name == MINILM:  # For a tokenizer name, chonkie uses tokie, its reimplementation of the tokenizers.
        tokenizer_path = hf_hub_download(tokenizer_name, "tokenizer.json")
        factories["chonkie, tokie"] = lambda: wrap_chunker(
            chonkie.RecursiveChunker(tokie.Tokenizer.from_json(tokenizer_path), CHUNK_SIZE).chunk
        )
    return factories


def load_articles(data_directory: Path) -> tuple[list[str], list[GoldQuestion]]:
    """Return the concatenated passages of each article, and the questions about all of them."""
    passages_by_title = defaultdict(list)
    for row in chain.from_iterable(map(read_jsonl, [data_directory / path for path in ARTICLE_FILES])):
        passages_by_title[row["title"]].append(row)
    articles = []
    questions = []
    for article_index, passages in enumerate(passages_by_title.values()):
        text = ""
        for passage in passages:
            start = len(text)
            text += f"{passage['text'].strip()}\n\n"
            questions += [
                GoldQuestion(row["question"], row["answer"], article_index, (start, len(text)))
                for row in passage["questions"]
            ]
        articles.append(text)
    return articles, questions


def load_corpora(data_directory: Path, markdown_directory: Path) -> dict[str, list[str]]:
    """Return the Markdown and the Wikipedia documents."""
    markdown_texts = [path.read_text() for path in sorted(markdown_directory.rglob("*.md"))]
    articles, _ = load_articles(data_directory)
    return {"Markdown": markdown_texts, "Wikipedia": articles}


def measure_throughput(data_directory: Path, markdown_directory: Path) -> None:
    """Print million characters per second, for the best of up to `MAX_REPEATS` runs."""
    for corpus, texts in load_corpora(data_directory, markdown_directory).items():
        character_count = sum(map(len, texts))
        for label, tokenizer_name in TOKENIZERS.items():
            print(f"{corpus} ({len(texts)} texts, {character_count:,} characters), {label}:")
            for name, create_splitter in build_splitter_factories(tokenizer_name, corpus == "Markdown").items():
                durations: list[float] = []
                while len(durations) < MAX_REPEATS and min(durations, default=0) < SLOW_RUN_SECONDS:
                    split_text = create_splitter()
                    start = time.perf_counter()
                    for text in texts:
                        split_text(text)
                    durations.append(time.perf_counter() - start)
                print(f"  {name:15}{character_count / 1e6 / min(durations):6.1f}", flush=True)


def find_spans(text: str, substrings: list[str]) -> Iterator[Span]:
    """Yield the span in `text` of each of `substrings`, stripped. Skip any that a splitter has modified."""
    end = 0
    for substring in filter(None, map(str.strip, substrings)):
        if (start := text.find(substring, end)) >= 0:
            end = start + len(substring)
            yield start, end


def find_reference_spans(text: str) -> tuple[list[Span], list[Span]]:
    """Return the code fences according to markdown-it, and the spans that neither sentencex nor nupunkt splits."""
    line_offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    fences = []
    sentences = []
    for token in MarkdownIt().enable("table").parse(text):
        if token.type in ("fence", "paragraph_open") and token.map:
            offset = line_offsets[token.map[0]]
            block = text[offset : line_offsets[token.map[1]]]
            if token.type == "fence":
                fences += [(offset + start, offset + end) for start, end in find_spans(block, [block])]
                continue
            block = block.replace("\n", " ")
            segmentations = (list(sentencex.segment("en", block)), list(nupunkt.sent_tokenize(block)))
            ends = sorted({0, *(end for segmentation in segmentations for _, end in find_spans(block, segmentation))})
            substrings = [block[start:end] for start, end in pairwise(ends)]
            sentences += [(offset + start, offset + end) for start, end in find_spans(block, substrings)]
    return fences, sentences


def measure_split_quality(data_directory: Path, markdown_directory: Path) -> None:
    """Print the number of oversized chunks, and of the fences and sentences that fit in a chunk but were split."""
    _, encode = load_encoder(MINILM)
    segmenter = Segmenter()

    def find_prose_spans(text: str) -> list[Span]:
        return [(sentence.start, sentence.end) for sentence in segmenter.segment(text) if sentence.kind == "prose"]

    for corpus, texts in load_corpora(data_directory, markdown_directory).items():
        print(f"{corpus}: chunks, mean tokens, oversized, split fences, split sentences (reference, sentwise)")
        span_groups_by_text = [(*find_reference_spans(text), find_prose_spans(text)) for text in texts]
        for name, create_splitter in build_splitter_factories(MINILM, corpus == "Markdown").items():
            split_text = create_splitter()
            sizes = []
            split_counts = [0, 0, 0]
            for text, span_groups in zip(texts, span_groups_by_text, strict=True):
                chunks = split_text(text)
                sizes += [len(encode(chunk)) for chunk in chunks]
                chunk_ends = [end for _, end in find_spans(text, chunks)]
                for group_index, spans in enumerate(span_groups):
                    for start, end in spans:
                        is_split = bisect_right(chunk_ends, start) < bisect_left(chunk_ends, end)
                        if is_split and len(encode(text[start:end])) <= CHUNK_SIZE:
                            split_counts[group_index] += 1
            oversized_count = sum(1 for size in sizes if size > CHUNK_SIZE)
            metrics = [len(sizes), round(np.mean(sizes)), oversized_count, *split_counts]
            print(f"  {name:15}", *(f"{metric:6}" for metric in metrics), flush=True)


def contains_answer(chunk: ArticleChunk, gold: GoldQuestion) -> bool:
    """Return whether the part of `chunk` inside the source passage of `gold` contains the answer as whole words."""
    start, end = gold.passage_span
    overlap = ""
    if chunk.article_index == gold.article_index:
        overlap = chunk.text[max(start - chunk.start, 0) : max(end - chunk.start, 0)]
    return bool(re.search(rf"(?<!\w){re.escape(gold.answer.strip())}(?!\w)", overlap))


def measure_recall(data_directory: Path, _markdown_directory: Path) -> None:
    """Print the answer recall of the top chunk, the top `TOP_K` chunks, and the top chunks within `TOKEN_BUDGET`."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model_path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    session = onnxruntime.InferenceSession(model_path, options)
    tokenizer, encode = load_encoder(MINILM)

    @cache
    def embed_text(text: str) -> np.ndarray:
        ids = np.array([[tokenizer.token_to_id("[CLS]"), *encode(text)[:CHUNK_SIZE], tokenizer.token_to_id("[SEP]")]])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        hidden_states = session.run(None, inputs)[0]
        embedding = hidden_states[0].mean(axis=0)
        return embedding / np.linalg.norm(embedding)

    articles, all_questions = load_articles(data_directory)
    questions = all_questions[::QUESTION_STRIDE]
    query_embeddings = np.array([embed_text(gold.question) for gold in questions])
    print(f"{len(articles)} articles, {len(questions)} questions: at 1, at {TOP_K}, in {TOKEN_BUDGET:,} tokens")
    for name, create_splitter in build_splitter_factories(MINILM, is_markdown=False).items():
        split_text = create_splitter()
        chunks = [
            ArticleChunk(article_index, start, text[start:end])
            for article_index, text in enumerate(articles)
            for start, end in find_spans(text, split_text(text))
        ]
        sizes = np.array([len(encode(chunk.text)) for chunk in chunks])
        chunk_embeddings = np.array([embed_text(chunk.text) for chunk in chunks])
        rankings = np.argsort(-query_embeddings @ chunk_embeddings.T)[:, :RETRIEVED_CHUNK_COUNT]
        scores = []
        for gold, ranking in zip(questions, rankings, strict=True):
            hits = np.array([contains_answer(chunks[chunk_index], gold) for chunk_index in ranking])
            scores.append((hits[0], hits[:TOP_K].any(), hits[sizes[ranking].cumsum() <= TOKEN_BUDGET].any()))
        print(f"  {name:15}", *(f"{100 * recall:6.1f}" for recall in np.mean(scores, axis=0)), flush=True)


BENCHMARKS = {"speed": measure_throughput, "cuts": measure_split_quality, "recall": measure_recall}

if __name__ == "__main__":
    BENCHMARKS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
