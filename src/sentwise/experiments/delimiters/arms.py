"""The arms (experimental conditions) of a comparison. Each marks prompts and removes its delimiter from outputs."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from tokenizers import Tokenizer

from sentwise.errors import SentwiseError
from sentwise.marking.marker import Marker
from sentwise.marking.messages import PLACEMENTS
from sentwise.records import Sentence

PLAIN_ARM = "plain"
# The sentence arm, without delimiters in the answers of the exemplars.
QUESTIONS_ARM = "questions"
# Marks the whole prompt as `finetune` marked the model's training chats.
TRAINED_ARM = "trained"
ARM_NAMES = (PLAIN_ARM, *PLACEMENTS, QUESTIONS_ARM, TRAINED_ARM)

_DOCSTRING = re.compile(r"(\"\"\"|''')(.*?)\1", re.DOTALL)
# Matches a doctest with its output, or a line that contains a call, a comparison or an assignment.
_CODE_LINES = re.compile(r"^[ \t]*>>>.*(?:\n[ \t]*\S.*)*|^.*(?:\w\(|==|=>|->|➞|\w = ).*$", re.MULTILINE)
_TAG = re.compile(r"<.+>|\[.+\]")
_SENTENCE_END = re.compile(r"""[.!?…。]["'”’)\]]*$""")
_NUMBER_ONLY = re.compile(r" *\$?-?[\d.,]+ *")
# A number that follows a match is parsed as the answer, even if it equals the delimiter.
_ANSWER_PREFIX = re.compile(
    r"(?:^|[=:#$*/+×-]|\b(?:is|are|was|were|be|of|to|equals|gets?|has|have|had|about|total|answer))$", re.IGNORECASE
)
# A line of 200 characters or more, such as a passage before its question, is a paragraph.
_PARAGRAPH_BREAK = re.compile(r"\n(?:\n|(?<=.{200}\n))")
_PAUSE_DELIMITER_COUNT = 10


@dataclass(frozen=True)
class Arm:
    """One way of marking prompts.

    Attributes:
        name: The name of the arm in the results.
        marker: Inserts the delimiters, or is None for the plain arm. A delimiter that is not a tag, such as `114`,
            has a leading space.
        tags: The delimiters of all arms that cannot be content. Every arm removes them from its outputs, because a
            fine-tuned model writes its delimiter even if the prompt has none.
    """

    name: str
    marker: Marker | None = None
    tags: tuple[str, ...] = ()

    def mark_prompt(self, prompt: str, *, is_code: bool = False, answer_spans: Sequence[range] = ()) -> str:
        """Return `prompt` with delimiters.

        Args:
            prompt: The exemplars and the item.
            is_code: Whether `prompt` is source code. If it has docstrings, only their prose is marked.
            answer_spans: The character offsets of each exemplar's answer in `prompt`.
        """
        if self.marker is None:
            return prompt
        if is_code and _DOCSTRING.search(prompt):
            sentences = list(_iter_docstring_sentences(self.marker, prompt))
        else:
            sentences = self.marker.segmenter.segment(prompt)
            if self.name != TRAINED_ARM and sentences and not _SENTENCE_END.search(sentences[-1].text):
                # A trailing label such as "Answer:" stays unmarked, as it is in the few-shot exemplars.
                sentences = sentences[:-1]
        if self.name == "random":
            offsets = list(_iter_offsets_by_paragraph(self.marker, prompt, sentences))
        else:
            offsets = self.marker.find_offsets(prompt, sentences)
        if self.name == QUESTIONS_ARM:
            offsets = [offset for offset in offsets if not any(offset - 1 in span for span in answer_spans)]
        return self.marker.insert_delimiters(prompt, offsets)

    def remove_delimiters(self, output: str) -> tuple[str, int]:
        """Return the model's `output` without delimiters, and the number of delimiters removed."""
        delimiter_count = 0
        for tag in self.tags:
            delimiter_count += output.count(tag)
            output = output.replace(tag, "")
        if self.marker is None or self.marker.delimiter in self.tags:
            return output, delimiter_count
        delimiter = self.marker.delimiter
        cleaned = ""
        offset = 0
        for match in re.finditer(rf"{re.escape(delimiter)}(?=\s|\Z)", output):
            cleaned += output[offset : match.start()]
            offset = match.start()
            line_prefix = cleaned.rpartition("\n")[2]
            line_suffix = output[match.end() :].partition("\n")[0]
            if _is_delimiter(delimiter, line_prefix, line_suffix):
                offset = match.end()
                delimiter_count += 1
        return cleaned + output[offset:], delimiter_count

    def extract_answer(self, output: str, stop_sequences: Sequence[str]) -> str:
        """Return the text to score: `output` without delimiters, truncated at the first of `stop_sequences`."""
        answer, _ = self.remove_delimiters(output)
        stop_offsets = [answer.index(stop_sequence) for stop_sequence in stop_sequences if stop_sequence in answer]
        return answer[: min(stop_offsets, default=None)]

    def filter_stop_sequences(self, stop_sequences: Sequence[str]) -> list[str]:
        """Return the `stop_sequences` that the delimiter does not contain. `extract_answer` applies the others."""
        if self.marker is None:
            return list(stop_sequences)
        return [stop_sequence for stop_sequence in stop_sequences if stop_sequence not in self.marker.delimiter]


def _is_delimiter(delimiter: str, line_prefix: str, line_suffix: str) -> bool:
    """Return whether an occurrence of a plain-text `delimiter`, such as `114`, `and` or `####`, acts as a delimiter.

    `line_prefix` and `line_suffix` are the text before and after it on its line. An ambiguous occurrence is content.
    """
    if _SENTENCE_END.search(line_prefix):
        # In "So it is 5. #### 5", "####" introduces the answer.
        return not _NUMBER_ONLY.fullmatch(line_suffix.removesuffix(delimiter))
    if line_suffix.replace(delimiter, "").strip() or not line_prefix.strip():
        return False
    return not (delimiter.strip().isdigit() and _ANSWER_PREFIX.search(line_prefix.strip()))


def _iter_offsets_by_paragraph(marker: Marker, text: str, sentences: Sequence[Sentence]) -> Iterator[int]:
    """Yield offsets that are sampled per paragraph, so an exemplar or a passage has the same ones in every item."""
    break_offsets = [match.start() for match in _PARAGRAPH_BREAK.finditer(text)]
    for _, group in groupby(sentences, lambda sentence: bisect(break_offsets, sentence.start)):
        paragraph = list(group)
        yield from marker.find_offsets(text[paragraph[0].start : paragraph[-1].end], paragraph)


def _iter_docstring_sentences(marker: Marker, code: str) -> Iterator[Sentence]:
    """Yield the prose sentences of the docstrings in `code`, with offsets into `code`."""
    for docstring in _DOCSTRING.finditer(code):
        prose = _CODE_LINES.sub(lambda match: "\n" * len(match[0]), docstring[2])
        offset = docstring.start(2)
        for sentence in marker.segmenter.segment(prose):
            yield sentence._replace(start=sentence.start + offset, end=sentence.end + offset)


def _normalize_delimiter(delimiter: str) -> str:
    """Prepend a space to `delimiter` unless it is a tag, so that it does not merge with the preceding word."""
    return delimiter if _TAG.fullmatch(delimiter) else " " + delimiter.strip()


def build_arms(
    names: Sequence[str],
    delimiters: Sequence[str],
    *,
    k: int,
    tokenizer: Tokenizer | str | None,
    seed: int,
    training_marker: Marker | None = None,
) -> list[Arm]:
    """Return the plain arm, an arm for each of `names`, and a sentence arm for each additional delimiter.

    Args:
        names: Values from `ARM_NAMES`. Each arm but "trained" uses the first delimiter.
        delimiters: One or more delimiters.
        k: The interval of the "every" arm, in tokens, or in words if `tokenizer` is None.
        tokenizer: The tokenizer of the "every" arm, or its name or path.
        seed: The seed of the "random" arm.
        training_marker: The marker of the "trained" arm, or None for a model that was trained without delimiters.
    """
    if unknown_names := set(names) - set(ARM_NAMES):
        raise SentwiseError(f"unknown arm '{unknown_names.pop()}': choose from {', '.join(ARM_NAMES)}")
    if not delimiters or not all(delimiter.strip() for delimiter in delimiters):
        raise SentwiseError(f"delimiters must be one or more non-blank strings, got {list(delimiters)}")
    first_delimiter, *other_delimiters = map(_normalize_delimiter, dict.fromkeys(delimiters))

    def build_marker(name: str) -> Marker | None:
        if name == PLAIN_ARM:
            return None
        if name == TRAINED_ARM:
            return training_marker
        if name == QUESTIONS_ARM:
            return Marker(first_delimiter)
        if name == "every":
            return Marker(first_delimiter, placement=name, k=k, tokenizer=tokenizer)
        if name == "pause":
            return Marker(first_delimiter, placement=name, k=_PAUSE_DELIMITER_COUNT)
        return Marker(first_delimiter, placement=name, seed=seed)

    arms = [Arm(name, build_marker(name)) for name in dict.fromkeys([PLAIN_ARM, *names])]
    arms.extend(Arm(f"sentence {delimiter.strip()}", Marker(delimiter)) for delimiter in other_delimiters)
    all_delimiters = [first_delimiter, *(arm.marker.delimiter for arm in arms if arm.marker)]
    tags = tuple(delimiter for delimiter in dict.fromkeys(all_delimiters) if not delimiter.startswith(" "))
    return [replace(arm, tags=tags) for arm in arms]
