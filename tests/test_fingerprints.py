"""Stored runs contain fingerprints, so the hashes below, computed by an earlier release, must never change."""

from collections import namedtuple
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentwise.io.storage.fingerprints import FingerprintRecord, compute_fingerprint, compute_model_fingerprint
from sentwise.records import Document

DOCUMENT_RECORD = FingerprintRecord("Document", id="a:1", text="Café 'x'\n", meta={"url": "u"}, offset=3)
FACT_RECORD = FingerprintRecord(
    "Fact",
    start=0,
    end=14,
    sentence="Owls eat mice.",
    prefix="Owls eat",
    tail="mice",
    tail_start=9,
    confidence=0.5,
    spans=(FingerprintRecord("Span", start=0, end=4, text="Owls", confidence=0.25),),
)


@dataclass
class Config:
    seed: int = 0


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([], "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"),
        (
            ["Café", 1, 2.5, None, ("a", [True]), {"k": b"v"}],
            "bbd849f6815621771a68652029895258f38764b7ac431155dc3259aadbc1fa2c",
        ),
        ([DOCUMENT_RECORD], "cbac7b47b386ec7c569edda6598f9b25899c85d6f898b2ac765da3862e660967"),
        ([FACT_RECORD], "ab8d1626def3f4d09417a38c735c6192170ec51597a2a93cd97ae99fc83b044e"),
    ],
    ids=["empty", "builtins", "record", "nested_record"],
)
def test_fingerprint_matches_stored_hash(items, expected):
    assert compute_fingerprint(iter(items)) == expected


@given(st.text(), st.lists(st.text() | st.integers() | st.none(), max_size=3))
def test_record_serializes_like_named_tuple(text, values):
    named_tuple = namedtuple("Row", ["type_name", "values"])(text, values)
    assert ascii(FingerprintRecord("Row", type_name=text, values=values)) == ascii(named_tuple)


@pytest.mark.parametrize("value", [Document("a", "Hi."), Config()], ids=["named_tuple", "dataclass"])
def test_python_names_are_rejected_at_any_depth(value):
    for item in value, [value], (1, [value]), {"key": value}, FingerprintRecord("Row", field=(value,)):
        with pytest.raises(TypeError, match=f"cannot fingerprint a {type(value).__name__}"):
            compute_fingerprint([item])


def test_model_fingerprint_hashes_only_model_files(tmp_path):
    expected = "79268e102f8f25cd9bf6f6997f4eac9198abafc40213cd5d6c5fc3b1c2e4b2ef"
    for name in "model.onnx", "tokenizer.json":
        (tmp_path / name).write_text(name)
    assert compute_model_fingerprint(tmp_path) == expected
    (tmp_path / "README.md").write_text("Model card")
    (tmp_path / "rows.jsonl").write_text("{}")
    (tmp_path / "spans").mkdir()
    assert compute_model_fingerprint(tmp_path) == expected
    (tmp_path / "model.onnx").write_text("retrained")
    assert compute_model_fingerprint(tmp_path) != expected


def test_hub_model_fingerprint_is_its_name():
    assert compute_model_fingerprint("google-t5/t5-small") == "google-t5/t5-small"
