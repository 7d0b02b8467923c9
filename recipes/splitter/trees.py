"""Rule-based tail and span labels from gold Universal Dependencies trees."""

import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import conllu

from sentwise.facts.examples import Example

_ARGUMENT_RELATIONS = {"obj", "iobj", "obl", "xcomp", "ccomp", "appos"}
# A left dependent with one of these relations is not part of its head's span.
_EXCLUDED_LEFT_RELATIONS = {"case", "cc", "punct"}
_CLAUSE_RELATIONS = {"conj", "parataxis", "advcl"}
# The tail is the root's first argument in a sentence of up to this many words, and else the final argument.
_MAX_SHORT_SENTENCE_WORDS = 14


class _Word(NamedTuple):
    start: int
    end: int
    upos: str
    features: dict[str, str]
    head: int  # A zero-based word index, or -1 for the root.
    relation: str


class _Argument(NamedTuple):
    first_word: int
    last_word: int
    head_word: int


def read_ewt_trees(data_directory: Path) -> Iterator[conllu.TokenList]:
    """Yield the training trees of UD English-EWT, without multiword token ranges and empty nodes."""
    with gzip.open(data_directory / "corpora/ewt_trees/train.conllu.gz", "rt", encoding="utf-8") as file:
        for tree in conllu.parse_incr(file):
            yield conllu.TokenList([token for token in tree if isinstance(token["id"], int)], tree.metadata)


def iter_tree_examples(trees: Iterable[conllu.TokenList]) -> Iterator[Example]:
    """Yield an example for each of `trees` that the rules can label."""
    for tree in trees:
        if example := _build_example(tree.metadata["text"], _align_words(tree)):
            yield example


def _align_words(tree: conllu.TokenList) -> list[_Word]:
    """Return the words of `tree`, with their character offsets in its text."""
    words = []
    end = 0
    for token in tree:
        start = max(tree.metadata["text"].find(token["form"], end), end)
        end = start + len(token["form"])
        relation = token["deprel"].partition(":")[0]
        words.append(_Word(start, end, token["upos"], token["feats"] or {}, token["head"] - 1, relation))
    return words


def _build_example(text: str, words: list[_Word]) -> Example | None:
    root = next(index for index, word in enumerate(words) if word.head < 0)
    has_finite_verb = any(word.features.get("VerbForm") == "Fin" for word in words)
    if text.endswith("?") or words[root].features.get("Mood") == "Imp" or not has_finite_verb:
        return Example(text, 0, ())
    arguments = sorted(argument for index in range(len(words)) if (argument := _find_argument(words, index)))
    content_indices = [index for index, word in enumerate(words) if word.upos != "PUNCT"]
    if len(content_indices) <= _MAX_SHORT_SENTENCE_WORDS:
        candidates = (
            argument
            for argument in arguments
            if argument.head_word == root or (words[argument.head_word].head == root and argument.head_word > root)
        )
    else:
        candidates = (argument for argument in reversed(arguments) if argument.last_word == content_indices[-1])
    tail = next(candidates, None)
    if tail is None or not any(word.head == root and word.relation == "nsubj" for word in words):
        return None
    spans = tuple((words[argument.first_word].start, words[argument.last_word].end) for argument in arguments)
    return Example(text, words[tail.first_word].start, spans)


def _find_argument(words: list[_Word], head: int) -> _Argument | None:
    """Return the argument or copular predicate that `words[head]` heads, without its preposition."""
    children = [index for index, word in enumerate(words) if word.head == head]
    copula = next((child for child in children if words[child].relation == "cop" and child < head), None)
    if words[head].upos == "PRON" or (copula is None and words[head].relation not in _ARGUMENT_RELATIONS):
        return None
    descendants = []
    for child in children:
        is_clause = words[child].relation in _CLAUSE_RELATIONS and words[child].upos == "VERB"
        is_in_predicate = copula is None or (child > copula and not is_clause)
        if is_in_predicate and (child > head or words[child].relation not in _EXCLUDED_LEFT_RELATIONS):
            descendants.append(child)
    for parent in descendants:  # Breadth-first traversal: the list grows during iteration.
        descendants += [index for index, word in enumerate(words) if word.head == parent]
    content_indices = [index for index in [head, *descendants] if words[index].upos != "PUNCT"]
    return _Argument(min(content_indices), max(content_indices), head) if content_indices else None
