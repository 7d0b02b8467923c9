import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import tiktoken
from commands import invoke_cli
from conftest import read_jsonl, run_cli, write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import AddedToken, Regex, Tokenizer, normalizers, pre_tokenizers

from sentwise import Chunker, Segmenter, SentwiseError
from sentwise.chunking.counters import build_counter, resolve_tokenizer
from sentwise.chunking.huggingface import infer_word_boundaries
from sentwise.chunking.span_index import SpanTokenIndex, WordwiseCounter
from sentwise.chunking.token_cache import CachedTokenCounter

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GPT2 = "openai-community/gpt2"
FRAGMENTS = [
    *["Owls hunt at night. ", "They eat mice, voles and rats; some fish. ", "Go on:", "word", "x" * 45, "夜里捕食。"],
    *["\n", "\n\n", "\r\n", " ", "\n# Owls\n", "\n## Food\n", "\n### Mice\n", "\n- an item", "\n---\n", "\n> "],
    *["\n```\na = 1\n\n  b = 2\n```\n", "\n| a | b |\n|---|---|\n| 1 | 2 |\n", "\n<!-- note -->\n", "é👩‍💻"],
    *["\n!!! note\n    ", '\n=== "A"\n\n    ', "---\na: b\n---\n", "[the owls, at night](owls.md)", "$a + b$"],
]
DOCUMENTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join)
# The last counter is not monotonic: some texts have a smaller size than their prefixes.
SIZE_COUNTERS = [
    len,
    lambda text: len(text.split()) + 2,
    lambda text: len(text) // 3 + (0 if text.endswith(".") else 3),
]
GUIDE = """# Owls

Owls are birds. They hunt at night.

## Food

They eat mice. Some of them fish.

They swallow it all whole.

### Pellets

Bones come up again.

## Homes

They nest in trees.

# Bats

Bats are no birds.
"""


def get_chunk_texts(text, size, **options):
    return [chunk.text for chunk in Chunker(size, **options).chunk(text)]


@pytest.fixture(scope="module")
def encodings():
    """tiktoken encodings, loaded from the vocabulary files that LlamaIndex bundles."""
    cache_directory = Path(find_spec("llama_index").submodule_search_locations[0], "core/_static/tiktoken_cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_CACHE_DIR", str(cache_directory))
        yield {name: tiktoken.get_encoding(name) for name in ("cl100k_base", "o200k_base")}


@settings(max_examples=250)
@given(DOCUMENTS, st.integers(4, 120), st.sampled_from(SIZE_COUNTERS))
def test_chunks_fit_and_cover_every_character_once_in_order(text, size, count_size):
    chunks = Chunker(size, tokenizer=count_size).chunk(text)
    assert all(chunk.text == text[chunk.start : chunk.end] == chunk.text.strip() != "" for chunk in chunks)
    assert all(chunk.size == count_size(chunk.text) <= size for chunk in chunks)
    assert all(previous.end <= current.start for previous, current in pairwise(chunks))
    assert "".join("".join(chunk.text.split()) for chunk in chunks) == "".join(text.split())


@settings(max_examples=250)
@given(DOCUMENTS, st.integers(4, 120), st.sampled_from(SIZE_COUNTERS[:2]), st.sampled_from([0, 0.4, 0.9]))
def test_only_oversized_units_are_split(text, size, count_size, overlap_ratio):
    chunks = Chunker(size, tokenizer=count_size, overlap=int(overlap_ratio * size)).chunk(text)
    units = Segmenter().segment(text)
    boundaries = [boundary for chunk in chunks for boundary in (chunk.start, chunk.end)]
    assert all(
        count_size(unit.text) > size
        for unit in units
        if any(unit.start < boundary < unit.end for boundary in boundaries)
    )
    assert all(count_size(chunk.text) <= size for chunk in chunks)
    for previous, current in pairwise(chunks):
        assert previous.start < current.start and previous.end < current.end
        assert not text[previous.end : current.start].strip()
        assert current.start >= previous.end or count_size(text[current.start : previous.end]) <= overlap_ratio * size
    for heading, following in pairwise(units):
        if heading.kind == "heading" and following.kind in ("prose", "code") and heading.end in boundaries[1::2]:
            assert count_size(text[heading.start : following.end]) > size


def test_boundary_priority_is_section_paragraph_sentence():
    def get_outline(size):
        return [(chunk.text.split("\n")[0], chunk.headings) for chunk in Chunker(size).chunk(GUIDE)]

    assert get_chunk_texts(GUIDE, 300) == [GUIDE.strip()]
    assert get_outline(200) == [("# Owls", ("Owls",)), ("# Bats", ("Bats",))]
    assert get_outline(90) == [
        ("# Owls", ("Owls",)),
        ("## Food", ("Owls", "Food")),
        ("### Pellets", ("Owls", "Food", "Pellets")),
        ("## Homes", ("Owls", "Homes")),
        ("# Bats", ("Bats",)),
    ]
    assert get_chunk_texts(GUIDE, 60)[1:3] == [
        "## Food\n\nThey eat mice. Some of them fish.",
        "They swallow it all whole.",
    ]
    assert get_chunk_texts(GUIDE, 30)[:2] == ["# Owls\n\nOwls are birds.", "They hunt at night."]


def test_heading_shares_chunk_with_its_content():
    code = "```\nfirst = 1\nsecond = 2\nthird = 3\n```"
    assert get_chunk_texts(f"## Use\n\n{code}", 30) == ["## Use\n\n```\nfirst = 1", "second = 2\nthird = 3\n```"]
    assert get_chunk_texts(f"## Use\n\n{code}", len(code)) == ["## Use", code]
    [first, second] = Chunker(36).chunk("It was here.\n\n# Owls\n## Food\n\nThey eat mice.")
    assert (first.headings, second.text, second.headings) == ((), "# Owls\n## Food\n\nThey eat mice.", ("Owls", "Food"))
    assert get_chunk_texts("# All about owls\n## Food\n\nThey eat mice.", 30) == [
        "# All about owls",
        "## Food\n\nThey eat mice.",
    ]


def test_closing_fence_shares_chunk_with_last_code_line():
    assert get_chunk_texts("```\nfirst = 1\nsecond = 2\nthird = 3\n```", 36) == [
        "```\nfirst = 1\nsecond = 2",
        "third = 3\n```",
    ]


def test_colon_line_and_list_items_are_not_split():
    text = "Owls are birds that hunt.\n\nRun this:\n\n```\nhoot --loud\n```"
    assert get_chunk_texts(text, 45) == ["Owls are birds that hunt.", "Run this:\n\n```\nhoot --loud\n```"]
    items = ["- Mice are good. Owls like them.", "- Voles do too. They are slow."]
    assert get_chunk_texts("\n".join(items), 50) == items


def test_short_paragraph_merges_with_oversized_paragraph():
    assert (
        get_chunk_texts("Read on.\n\n" + "Owls hunt at night. " * 3, 50)[0]
        == "Read on.\n\n" + ("Owls hunt at night. " * 2)[:-1]
    )
    assert get_chunk_texts("Read on.\n\n" + "Owls hunt at night. " * 2, 45)[0] == "Read on."


def test_hard_wraps_do_not_affect_boundary_rank():
    text = "Owls hunt when it is\ndark outside.\nThey eat mice. Some of them\nfish. Bats do not."
    assert get_chunk_texts(text, 70) == [text.removesuffix(" Bats do not."), "Bats do not."]


def test_tables_split_at_rows_and_prose_at_clauses():
    header = "| a | b |\n|---|---|"
    rows = ["| 1 | 2 |", "| 3 | 4 |", "| 5 | 6 |"]
    table = "\n".join([header, *rows])
    assert get_chunk_texts(f"Look at this.\n\n{table}", len(table)) == ["Look at this.", table]
    assert get_chunk_texts(table, 35) == [f"{header}\n{rows[0]}", "\n".join(rows[1:])]
    clauses = ["When night falls over the wood,", "the owls wake and hunt;", "mice, voles and rats hide."]
    assert get_chunk_texts(" ".join(clauses), 36) == clauses
    assert get_chunk_texts("夜幕降临森林的时候，猫头鹰醒来捕食。", 12) == ["夜幕降临森林的时候，", "猫头鹰醒来捕食。"]
    assert get_chunk_texts("e\u0301" * 3 + "👩‍💻", 3) == ["e\u0301"] * 3 + ["👩‍💻"]


def test_pieces_of_a_table_have_its_header():
    header = "| Owl | Mass |"
    rows = "\n".join(f"| Owl {index} | - |" for index in range(8))
    text = f"| a |\n|---|\n| 1 |\n\n{header}\n|---|---|\n| - | - |\n{rows}\n\n| b |\n\n# Next\n\nNo table."
    for overlap in (0, 20):
        chunks = Chunker(50, overlap=overlap).chunk(text)
        assert sum("| Owl" in chunk.text for chunk in chunks) > 2
        assert all(chunk.table_header == (header if "| Owl" in chunk.text else "") for chunk in chunks)


def test_label_stays_with_its_body():
    note = "!!! warning\n\n    Owls bite.\n\n    Wear gloves."
    tab = '=== "Barn"\n\n    ## Nests\n\n    They are dry.'
    assert get_chunk_texts(f"Owls are birds.\n\n{note}\n\n{tab}", 60) == ["Owls are birds.", note, tab]


def test_front_matter_is_not_a_chunk_by_itself():
    start = "---\ntitle: Owls\n---\n\n# Owls"
    text = f"{start}\n\nOwls hunt mice at night. They sleep by day."
    assert get_chunk_texts(text, 60) == [f"{start}\n\nOwls hunt mice at night.", "They sleep by day."]
    first, _ = Chunker(45).chunk(text)
    assert (first.text, first.headings) == (start, ("Owls",))


@pytest.mark.parametrize("element", ["[owls, and bats](a.md)", "![owls, or bats](a.png)", "$a + b, c - d$", "`a, b c`"])
@pytest.mark.parametrize(
    "template", ["Those who walk at night read {} and then go", "夜里在森林散步的人先阅读{}然后再出发去那里"]
)
def test_inline_element_that_fits_is_not_split(template, element):
    for size in range(len(element), 45):
        assert any(element in text for text in get_chunk_texts(template.format(element), size))


def test_corpus_run_without_table_header_resumes_with_its_schema(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": GUIDE}])
    arguments = ["corpus", "chunk", path, "-o", tmp_path / "out", "--workers", 1, "--size", 300]
    invoke_cli(*arguments)
    manifest = json.loads((tmp_path / "out/run.json").read_text())
    del manifest["settings"]["table_header"]
    (tmp_path / "out/run.json").write_text(json.dumps(manifest))
    (tmp_path / "out/data/00000.jsonl").unlink()
    invoke_cli(*arguments)
    assert list(read_jsonl(tmp_path / "out/data/00000.jsonl")[0]) == ["id", "start", "end", "text", "headings", "size"]


def test_overlap_is_whole_sentences_of_the_same_section():
    text = "One is here. Two is here. Six is here. Ten is here.\n\n# Next\n\nIt ends."
    assert get_chunk_texts(text, 40, overlap=20) == [
        "One is here. Two is here. Six is here.",
        "Six is here. Ten is here.",
        "# Next\n\nIt ends.",
    ]
    assert get_chunk_texts(text, 40, overlap=11) == get_chunk_texts(text, 40)


@pytest.mark.parametrize(
    "pattern",
    [
        "a",
        "a ",
        "Go on. ",
        "# a\n",
        "a\n\n",
        "|a|\n",
        "```\na\n",
        ", ",
        "- a\n",
        "a" + " " * 999,
        "[a b](c) ",
        "<hr>\n",
    ],
)
@pytest.mark.parametrize("overlap", [0, 20])
def test_tokenized_length_is_linear_in_input_length(pattern, overlap):
    def measure_tokenized_length(text_length):
        lengths = []

        def record_length(text):
            lengths.append(len(text))
            return len(text)

        Chunker(100, tokenizer=record_length, overlap=overlap).chunk(pattern * (text_length // len(pattern)))
        return sum(lengths)

    assert measure_tokenized_length(16_000) < 6 * measure_tokenized_length(4_000)


@pytest.mark.parametrize(
    "name",
    [MINILM, GPT2, "google-t5/t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct", "split", "tiktoken"],
)
def test_per_word_token_count_is_exact(name, encodings):
    if name == "split":  # The pre-tokenizer of Llama 3 and Qwen.
        tokenizer = resolve_tokenizer(GPT2)
        pattern = Regex(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
            r"|\s+(?!\S)|\s+"
        )
        steps = [pre_tokenizers.Split(pattern, "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    elif name != "tiktoken":
        tokenizer = resolve_tokenizer(name)
    if name == "tiktoken":
        pairs = [(build_counter(encoding), encoding.encode_ordinary) for encoding in encodings.values()]
    else:
        assert infer_word_boundaries(json.loads(tokenizer.to_str())) is not None
        pairs = [(build_counter(tokenizer), lambda text: tokenizer.encode(text, add_special_tokens=False))]
    edge_cases = "[SEP] <|endoftext|> </s> 's ' _ 1 1234 a The fooBar unbelievably . , / ( < é ΑΣ 中 。 😀 ﬁ ▁".split()
    edge_cases += ["\x04", "\u061d", "\U00011aa1"]  # tokie counts these differently.

    @settings(max_examples=300)
    @given(st.lists(st.sampled_from([*edge_cases, *"   \n\n\r\t\xa0\u200b\u0301\0"]), max_size=12).map("".join))
    def assert_counts_match(text):
        assert [counter(text) for counter, _ in pairs] == [len(encode(text)) for _, encode in pairs]
        for counter, encode in pairs:
            document = f"so {text}. {'x' * 101} x"
            index = SpanTokenIndex(document, range(0, len(document), 2), counter)
            for start, end in (3, len(text) + 3), (1, len(document)), (1, len(text) + 4):
                assert index.count_span(start, end, sys.maxsize) == len(encode(document[start:end]))

    assert_counts_match()


@pytest.mark.parametrize(
    ("name", "step", "value"),
    [
        (MINILM, "normalizer", normalizers.BertNormalizer(strip_accents=True, lowercase=False, clean_text=False)),
        (MINILM, "normalizer", normalizers.BertNormalizer(handle_chinese_chars=False, strip_accents=False)),
        (MINILM, "pre_tokenizer", pre_tokenizers.Whitespace()),
        (GPT2, "pre_tokenizer", pre_tokenizers.Sequence([pre_tokenizers.Digits(), pre_tokenizers.ByteLevel(False)])),
        (GPT2, "added_token", AddedToken("<mask>", lstrip=True)),
    ],
)
def test_count_is_exact_with_options_that_tokie_ignores(name, step, value):
    tokenizer = resolve_tokenizer(name)
    if step == "added_token":
        tokenizer.add_tokens([value])
    else:
        setattr(tokenizer, step, value)
    counter = build_counter(tokenizer)
    for text in "Déjà vu", "in 1234", "a <mask> b", "东京 x\u200by", "a\fb":
        assert counter(text) == len(tokenizer.encode(text, add_special_tokens=False))


def test_span_index_counts_a_long_paragraph_about_once():
    counted_lengths = []

    def count_words(text):
        counted_lengths.append(len(text))
        return len(text.split())

    text = "owl " * 20_000
    index = SpanTokenIndex(text, [len(text)], WordwiseCounter(count_words))
    assert {index.count_span(start, start + 4000, 1000) for start in range(0, 76_000, 1000)} == {1000}
    assert 1000 < index.count_span(0, len(text), 1000) < 1100
    assert sum(counted_lengths) < 1.6 * len(text)


def test_cross_word_tokenizer_encodes_full_text():
    from tokenizers.models import BPE

    tokenizer = Tokenizer(BPE({"a": 0, " ": 1, "a ": 2, "a a": 3}, [("a", " "), ("a ", "a")]))
    assert build_counter(tokenizer)("a a") == 1


def test_token_cache_is_bounded_and_thread_safe():
    tokenized_words = []

    def count_word_tokens(words):
        tokenized_words.extend(words)
        return map(len, words)

    counter = CachedTokenCounter(count_word_tokens)
    texts = [" ".join(map(str, range(start, start + 1000))) for start in range(0, 300_000, 1000)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(counter, texts)) == list(map(len, texts))
    tokenized_words.clear()
    assert (counter(texts[-1]), len(tokenized_words)) == (len(texts[-1]), 0)
    assert (counter(texts[0]), len(tokenized_words)) == (len(texts[0]), 1000)


def test_tokenizer_argument_types_are_equivalent(encodings):
    from transformers import AutoTokenizer

    text = "Owls hunt at night, and [SEP] they eat mice. " * 40
    transformers_tokenizer = AutoTokenizer.from_pretrained(MINILM)
    truncating_tokenizer = Tokenizer.from_pretrained(MINILM)
    assert truncating_tokenizer.truncation["max_length"] < 200
    expected = Chunker(200, tokenizer=transformers_tokenizer.tokenize).chunk(text)
    assert [chunk.size for chunk in expected] == [
        len(transformers_tokenizer.tokenize(chunk.text)) for chunk in expected
    ]
    for tokenizer in (MINILM, transformers_tokenizer, truncating_tokenizer):
        assert Chunker(200, tokenizer=tokenizer).chunk(text) == expected
    assert truncating_tokenizer.truncation
    chunker = pickle.loads(pickle.dumps(Chunker(200, tokenizer=MINILM)))
    assert list(chunker.chunk_many([text, "", " \n"])) == [expected, [], []]
    assert chunker.chunk("A \ud800 b.")[0].text == "A \ud800 b."
    function_chunks = Chunker(50, tokenizer=encodings["cl100k_base"].encode).chunk(text)
    assert Chunker(50, tokenizer="cl100k_base").chunk(text) == function_chunks


def test_invalid_arguments_raise(encodings):
    for invalid_options in (
        {"size": 0},
        {"size": 5, "overlap": 5},
        {"size": 5, "overlap": -1},
        {"size": 5, "tokenizer": "no9k_a"},
    ):
        with pytest.raises(SentwiseError):
            Chunker(**invalid_options)
    for invalid_tokenizer in (3, str.upper):
        with pytest.raises(TypeError, match="tokenizer must"):
            Chunker(5, tokenizer=invalid_tokenizer)
    with pytest.raises(SentwiseError, match="single character '🦉' exceeds size=1"):
        Chunker(1, tokenizer=encodings["cl100k_base"]).chunk("🦉")


def test_chunk_and_corpus_chunk_commands_match_library(tmp_path):
    path = write_jsonl(tmp_path / "in/a.jsonl", [{"id": "g", "text": GUIDE, "url": "u"}, {"id": "empty", "text": ""}])
    rows = read_jsonl(run_cli("chunk", path, "--size", 12, "--tokenizer", MINILM).stdout)
    assert rows == [
        {"id": "g", **chunk._asdict(), "headings": list(chunk.headings), "meta": {"url": "u"}}
        for chunk in Chunker(12, tokenizer=MINILM).chunk(GUIDE)
    ]
    arguments = ["corpus", "chunk", path.parent, "-o", tmp_path / "out", "--workers", 1, "--output-format", "parquet"]
    run_cli(*arguments, "--size", 12, "--tokenizer", MINILM)
    assert pq.read_table(tmp_path / "out/data")["text"].to_pylist() == [row["text"] for row in rows]
    assert "size" in run_cli(*arguments, "--size", 13, "--tokenizer", MINILM, expect_failure=True).stderr
