"""The tokens that a verbose chat template adds to each question. They do not count against the token budget."""

from itertools import batched
from typing import NamedTuple

from transformers import PreTrainedTokenizerBase

from sentwise.experiments.teach.question_rows import load_short_answer_questions
from sentwise.experiments.teach.row_groups import iter_chat_rows
from sentwise.lm.training.packing import pack_sequences

# Upper bounds for SmolLM2's template, on which the default budget and pack length were tuned.
_REFERENCE_TOKENS_PER_QUESTION = 9
_REFERENCE_PREAMBLE_TOKENS = 48
_PROBE_GROUP_SIZE = 4


class TemplateOverhead(NamedTuple):
    """The token counts by which a template exceeds the reference template.

    Attributes:
        question_tokens: The mean excess of a question, after prefix sharing.
        preamble_tokens: The excess of the first question in a pack, by which packs are lengthened.
    """

    question_tokens: float
    preamble_tokens: int


def measure_template_overhead(tokenizer: PreTrainedTokenizerBase, pack_tokens: int) -> TemplateOverhead:
    """Pack probe questions with the template of `tokenizer`. `pack_tokens` is 0 for a model without packing."""
    questions = [
        question._replace(topic=str(group_index))
        for group_index, group in enumerate(batched(load_short_answer_questions(), _PROBE_GROUP_SIZE, strict=False))
        for question in group
    ]
    rows = [row for question in questions for row in iter_chat_rows(tokenizer, question.messages)]
    content_lengths = [
        len(tokenizer.tokenize(question.cue)) + len(tokenizer.tokenize(question.answer)) for question in questions
    ]
    preamble_tokens = max(len(rows[0].token_ids) - content_lengths[0] - _REFERENCE_PREAMBLE_TOKENS, 0)
    packs = pack_sequences(rows, pack_tokens + preamble_tokens if pack_tokens else 0)
    template_tokens = sum(pack.token_count for pack in packs) - sum(content_lengths)
    return TemplateOverhead(max(template_tokens / len(rows) - _REFERENCE_TOKENS_PER_QUESTION, 0), preamble_tokens)
