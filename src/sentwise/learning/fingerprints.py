"""Fingerprints of training inputs. The type and field names below are part of stored hashes, and must not change."""

from collections.abc import Iterable

from sentwise.facts.examples import Example
from sentwise.io.storage.fingerprints import FingerprintRecord, compute_fingerprint
from sentwise.records import Document


def compute_examples_fingerprint(examples: Iterable[Example]) -> str:
    """Return the SHA-256 fingerprint of `examples`."""
    return compute_fingerprint(
        FingerprintRecord("Example", sentence=example.sentence, tail_start=example.tail_start, spans=example.spans)
        for example in examples
    )


def compute_corpus_fingerprint(documents: Iterable[Document]) -> str:
    """Return the SHA-256 fingerprint of `documents`, including their IDs and metadata."""
    return compute_fingerprint(
        FingerprintRecord("Document", id=document.id, text=document.text, meta=document.meta, offset=document.offset)
        for document in documents
    )
