"""Storage and updates of `FactIndex`."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentwise import SentwiseError
from sentwise.io.pages import PagedMeta
from sentwise.records import Document
from sentwise.retrieval import indexing, ranking
from sentwise.retrieval.binary_codes import BinaryCodeIndex, quantize_vectors
from sentwise.retrieval.embeddings import DEFAULT_EMBEDDING_MODEL, EmbeddingModel
from sentwise.retrieval.index import FactIndex

STORED_INDEX = Path(__file__).parent / "stored" / "index"
FERRY = Document("ferry", "# Ferry\n\nThe ferry leaves the harbour at noon. A ticket costs 14 crowns.", {"year": 2026})
LIBRARY = Document("library", "# Library\n\nThe library lends bicycles for three days.")
SECRET = Document("zzqvault", "# Zzqheading\n\nThe passphrase of the safe is zzqwalrus.", {"owner": "zzqowner"})
KILLED_UPDATE_SCRIPT = """
import os, sys
from sentwise.retrieval.index import FactIndex

def iter_documents():
    yield "The passphrase is zzqwalrus. " * 2000
    os._exit(9)

FactIndex.load(sys.argv[1]).update(iter_documents())
"""


def build_index(documents, directory=None):
    return FactIndex.from_documents(documents, directory, embedding_model=None)


def search_ids(index, query):
    return [passage.id for passage in index.search(query)]


def read_all_bytes(directory):
    return b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())


def write_embedding_model(directory, seed):
    """Write a static model in which "automobile" and "car" have the same vector."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    directory.mkdir()
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0, "car": 1, "automobile": 2, "boat": 3}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(directory / "tokenizer.json"))
    vectors = np.random.default_rng(seed).normal(size=(4, 20)).astype("<f4")
    vectors[0] = 0
    vectors[2] = vectors[1]
    header = json.dumps({"embeddings": {"dtype": "F32", "shape": [4, 20], "data_offsets": [0, vectors.nbytes]}})
    (directory / "model.safetensors").write_bytes(
        len(header).to_bytes(8, "little") + header.encode() + vectors.tobytes()
    )
    return directory


@pytest.fixture(scope="module")
def ferry_index():
    return FactIndex.from_documents([FERRY, LIBRARY])


def test_search_returns_source_offsets_headings_and_meta(ferry_index):
    [passage] = ferry_index.search("ticket price", top_k=1)
    assert (passage.id, passage.headings, passage.meta) == ("ferry", ("Ferry",), {"year": 2026})
    assert FERRY.text[passage.start : passage.end] == passage.text == "A ticket costs 14 crowns."


def test_dense_retrieval_finds_paraphrase_without_shared_term(ferry_index):
    assert search_ids(ferry_index, "borrow a bike")[0] == "library"
    assert search_ids(build_index([FERRY, LIBRARY]), "borrow a bike") == []


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from(['"', "*", "NOT", "NEAR(", "terms:", "-", "^", "\0", "\ud800", "'", "{"]) | st.text(max_size=3)
    )
)
def test_query_is_never_fts_syntax(ferry_index, parts):
    assert "library" in search_ids(ferry_index, " ".join([*parts[:6], "bicycles"]))


@pytest.mark.parametrize(
    ("query", "top_k", "message"),
    [(" ", 5, "empty"), ("x" * 2001, 5, "2,000"), ("ferry", 0, "top_k"), ("ferry", 1001, "top_k")],
    ids=["blank", "long", "zero", "large"],
)
def test_invalid_search_is_rejected(ferry_index, query, top_k, message):
    with pytest.raises(SentwiseError, match=message):
        ferry_index.search(query, top_k)


@pytest.mark.parametrize("documents", [[], [""], ["The ferry leaves at noon."]])
def test_empty_index_and_query_of_stop_words_abstain(documents):
    assert FactIndex.from_documents(documents).answer("What is it?").answer is None


def test_pdf_pages_are_cited():
    text = "The ferry leaves at noon.\n\nThe library lends bicycles."
    index = build_index([Document("guide", text, PagedMeta({}, [0, text.index("The library")]))])
    assert [passage.pages for passage in index.search("bicycles")] == [(2,)]


def test_frequent_terms_still_rank_matches_in_large_index(monkeypatch):
    monkeypatch.setattr(ranking, "MAX_SCORED_MATCHES", 50)
    texts = [f"The {noun} {number} is ready." for number in range(60) for noun in ("harbour", "ferry")]
    index = build_index([*texts, "The harbour ferry is painted in a very dark shade of green."])
    assert search_ids(index, "harbour ferry")[0] == len(texts)


def test_binary_code_search_equals_brute_force():
    vectors = np.random.default_rng(0).normal(size=(40_000, 70)).astype(np.float32)
    codes = quantize_vectors(vectors)
    index = BinaryCodeIndex([(1, 10, codes[:10].tobytes()), (11, 0, b""), (21, 39_990, codes[10:].tobytes())])
    distances = ((vectors > 0) != (vectors[3] > 0)).sum(1)
    expected_ids = [row + (1 if row < 10 else 11) for row in np.argsort(distances, kind="stable")[:20]]
    assert index.find_nearest(vectors[3], 20) == expected_ids


@pytest.mark.parametrize("is_stored", [False, True])
def test_update_processes_only_changed_documents(tmp_path, monkeypatch, is_stored):
    index = build_index([FERRY, LIBRARY, SECRET], tmp_path / "index" if is_stored else None)
    extracted_ids = []
    iter_statements = indexing.iter_statements
    monkeypatch.setattr(
        indexing,
        "iter_statements",
        lambda document, sentences: extracted_ids.append(document.id) or iter_statements(document, sentences),
    )
    changed_ferry = FERRY._replace(text=FERRY.text.replace("14", "15"))
    counts = index.update([changed_ferry, LIBRARY, LIBRARY, Document("pool", "The pool opens in May.")])
    assert counts._asdict() == {"added": 1, "changed": 1, "removed": 1, "unchanged": 1}
    assert extracted_ids == ["ferry", "pool"]
    assert [passage.text for passage in index.search("ticket")] == ["A ticket costs 15 crowns."]
    assert search_ids(index, "passphrase") == []


@settings(max_examples=8)
@given(st.lists(st.sets(st.integers(0, 3)), min_size=2, max_size=3))
def test_updated_index_equals_new_index(ferry_index, subsets):
    documents = [FERRY, LIBRARY, SECRET, Document("empty", "")]
    index = FactIndex(None, ferry_index._embedding_model)
    for subset in subsets:
        index.update([documents[position] for position in subset])
    new_index = FactIndex(None, ferry_index._embedding_model)
    new_index.update([documents[position] for position in subsets[-1]])
    assert index.search("ferry library safe") == new_index.search("ferry library safe")


def test_unchanged_update_does_not_write(tmp_path):
    build_index([FERRY], tmp_path)
    status = (tmp_path / "index.sqlite").stat()
    assert build_index([FERRY], tmp_path).update_counts == (0, 0, 0, 1)
    assert (tmp_path / "index.sqlite").stat().st_mtime_ns == status.st_mtime_ns


def test_new_extractor_version_reindexes_every_document(tmp_path, monkeypatch):
    build_index([FERRY, LIBRARY], tmp_path)
    monkeypatch.setattr(indexing, "EXTRACTOR_VERSION", indexing.EXTRACTOR_VERSION + 1)
    assert build_index([FERRY, LIBRARY], tmp_path).update_counts.changed == 2


@pytest.mark.parametrize("retained_count", [0, 150])
def test_removed_document_leaves_no_bytes(tmp_path, retained_count):
    retained = [Document(number, f"Crate zzp{number} and zzr{number} hold apples.") for number in range(retained_count)]
    index = FactIndex.from_documents([*retained[:70], SECRET, *retained[70:]], tmp_path)
    [token_ids] = index._embedding_model.tokenize_texts(["The passphrase of the safe is zzqwalrus."])
    traces = (b"zzq", b"Zzq", b"walrus", b"passphra", token_ids.tobytes())
    assert all(trace in read_all_bytes(tmp_path) for trace in traces)
    index.update(retained)
    assert not any(trace in read_all_bytes(tmp_path) for trace in traces)


def test_killed_update_preserves_index_and_next_update_removes_its_file(tmp_path):
    directory = tmp_path / "index"
    build_index([FERRY], directory)
    assert subprocess.run([sys.executable, "-c", KILLED_UPDATE_SCRIPT, directory]).returncode == 9
    assert len(list(directory.iterdir())) == 3
    index = FactIndex.load(directory)
    assert (search_ids(index, "ticket"), search_ids(index, "passphrase")) == (["ferry"], [])
    index.update([FERRY])
    assert sorted(path.name for path in directory.iterdir()) == ["index.sqlite", "sentwise.json"]


def test_reader_queries_during_update_and_second_writer_is_rejected(tmp_path):
    directory = tmp_path / "index"
    reading_index = build_index([FERRY], directory)

    def iter_documents():
        yield LIBRARY
        assert search_ids(reading_index, "ticket bicycles") == ["ferry"]
        assert search_ids(FactIndex.load(directory), "ticket bicycles") == ["ferry"]
        with pytest.raises(SentwiseError, match="another process is writing"):
            build_index([SECRET], directory)

    FactIndex.load(directory).update(iter_documents())
    assert search_ids(reading_index, "ticket bicycles") == ["library"]


def test_failed_first_build_leaves_no_directory(tmp_path):
    with pytest.raises(SentwiseError, match="document 1"):
        build_index(["The ferry leaves at noon.", 3], tmp_path / "index")
    assert list(tmp_path.iterdir()) == []


def test_concurrent_searches_equal_sequential_searches(ferry_index):
    queries = ["ticket", "bicycles", "harbour at noon"] * 10
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(ferry_index.search, queries)) == list(map(ferry_index.search, queries))


def test_embedding_model_is_recorded_and_checked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_embedding_model(tmp_path / "model", seed=0)
    write_embedding_model(tmp_path / "other", seed=1)
    FactIndex.from_documents(["The boat is red.", "The car is blue."], "index", embedding_model="model")
    assert search_ids(FactIndex.load("index"), "automobile")[0] == 1
    assert str(tmp_path).encode() not in read_all_bytes(tmp_path / "index")
    (tmp_path / "model").rename("moved")
    assert search_ids(FactIndex.load("index", embedding_model="moved"), "automobile")[0] == 1
    assert search_ids(FactIndex.load("index", embedding_model=None), "automobile") == []
    for model in ("other", None):
        with pytest.raises(SentwiseError, match="built with embedding model 'model'"):
            FactIndex.from_documents([], "index", embedding_model=model)


def test_mapped_token_vectors_equal_those_of_safetensors():
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    model = EmbeddingModel(DEFAULT_EMBEDDING_MODEL)
    path = hf_hub_download(model.name, "model.safetensors", revision=model.revision)
    with safe_open(path, "np") as file:
        assert np.array_equal(model.get_token_vectors(np.arange(5000, 5003)), file.get_slice("embeddings")[5000:5003])


def test_other_model_format_is_rejected(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"not a tensor file")
    with pytest.raises(SentwiseError, match="not a static Model2Vec model"):
        FactIndex.from_documents([], embedding_model=tmp_path)


@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [
        ("index.sqlite", "truncated", "cannot read the index"),
        ("sentwise.json", '{"kind": "index", "format_version": 99}', "upgrade sentwise"),
        ("sentwise.json", '{"kind": "index", "format_version": 1}', "corrupt"),
    ],
)
def test_unreadable_index_is_rejected(tmp_path, file_name, content, message):
    build_index([FERRY], tmp_path)
    (tmp_path / file_name).write_text(content)
    with pytest.raises(SentwiseError, match=message):
        FactIndex.load(tmp_path).search("ticket")


def test_directory_with_other_files_is_not_overwritten(tmp_path):
    (tmp_path / "notes.md").write_text("Keep this.")
    with pytest.raises(SentwiseError, match="not an empty directory"):
        build_index([FERRY], tmp_path)


def test_stored_index_of_format_version_1(tmp_path):
    directory = shutil.copytree(STORED_INDEX, tmp_path / "index ?#%")
    content = read_all_bytes(directory)
    index = FactIndex.load(directory)
    [passage] = index.search("kids flashlight", top_k=1)
    assert (passage.file, passage.start, passage.end) == ("observatory.md", 325, 398)
    assert passage.headings == ("Skarn Hill Observatory", "Visiting")
    assert index.answer("How much does a ticket cost?").answer == "12 crowns"
    assert read_all_bytes(directory) == content
    assert index.update([FERRY]) == (1, 0, 1, 0)
