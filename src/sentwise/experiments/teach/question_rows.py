"""Training rows from questions, in the prompt and answer formats that the model learns to distinguish.

Every answer starts with its span, so that all formats train the same recall. After a request for brevity, the turn ends
there. Otherwise a full sentence follows. A row whose question has no restatement is truncated before that sentence.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from transformers import PreTrainedTokenizerBase

from sentwise.evaluation.closed_book import ABSTENTION, build_question_messages
from sentwise.experiments.teach.config import Teaching
from sentwise.experiments.teach.restatement import find_restatement
from sentwise.experiments.teach.row_groups import RowGroups, cycle_shuffled_rows
from sentwise.lm.chat.prompts import tokenize_turn
from sentwise.lm.prefixes import compute_common_prefix_length
from sentwise.lm.training.packing import TokenRow
from sentwise.questions.records import Question

_SHORT_ANSWERS_PATH = Path(__file__).with_name("short_answers.tsv")
_SENTENCE_SEPARATOR = "\n\n"
# Requests for brevity that follow the question, in rows whose system message has none.
_BRIEF_REQUESTS = ("Answer briefly.", "Be brief.", "Answer in a few words.", "Short answer only.", "Keep it short.")
_BRIEF_REQUEST_PROBABILITY = 0.1


@dataclass(frozen=True)
class QuestionEncoder:
    """Formats and tokenizes questions, as `config` specifies. `rng` samples their order and their formats."""

    tokenizer: PreTrainedTokenizerBase
    config: Teaching
    rng: random.Random

    def iter_groups(self, rounds: Iterable[Sequence[Question]]) -> RowGroups:
        """Yield each round's questions in random order, in groups with one system message, which a pack shares."""
        rng = self.rng
        group_size = self.config.topic_group_size
        for questions in rounds:
            questions_by_topic = defaultdict(list)
            for question in rng.sample(questions, len(questions)):
                # An abstention keeps its topic, or the model would decline ordinary requests.
                drops_topic = question.answer != ABSTENTION and rng.random() < self.config.topic_dropout
                topic = "" if drops_topic else question.topic
                questions_by_topic[topic].append(question._replace(topic=topic))
            groups = [
                group
                for topic, topic_questions in questions_by_topic.items()
                for group in batched(topic_questions, group_size if topic else 2 * group_size, strict=False)
            ]
            for group in rng.sample(groups, len(groups)):
                is_plain = self.config.full_sentences and rng.random() >= self.config.brief_fraction
                yield list(map(self._encode_plain_question if is_plain else self.encode_question, group))

    def iter_short_answer_groups(self) -> RowGroups:
        """Yield questions on well-known facts, which teach the answer formats to arms without other questions."""
        questions = load_short_answer_questions()
        rows = list(map(self.encode_question, questions))
        if self.config.full_sentences:
            rows += [self._encode_full_answer(question, question.context) for question in questions]
        return cycle_shuffled_rows(rows, self.rng)

    def encode_question(self, question: Question) -> TokenRow:
        """Return the row with the prompt that evaluation uses, and the short answer."""
        return self._encode_turn(question, brief=self.config.full_sentences)

    def _encode_plain_question(self, question: Question) -> TokenRow:
        if self.rng.random() < _BRIEF_REQUEST_PROBABILITY:
            cue = f"{question.cue} {self.rng.choice(_BRIEF_REQUESTS)}"
            return self._encode_turn(question._replace(cue=cue), brief=False)
        if restatement := find_restatement(question):
            return self._encode_full_answer(question, restatement)
        short_row = self._encode_turn(question, brief=False)
        if question.answer == ABSTENTION:
            return short_row
        # Retain the tokens up to the first that differs from the short answer. Any sentence serves as a placeholder.
        full_row = self._encode_full_answer(question, question.cue)
        shared_length = compute_common_prefix_length([list(short_row.token_ids), list(full_row.token_ids)])
        return full_row._replace(token_ids=full_row.token_ids[: shared_length + 1])

    def _encode_full_answer(self, question: Question, sentence: str) -> TokenRow:
        answer = question.answer + _SENTENCE_SEPARATOR + sentence
        return self._encode_turn(question._replace(answer=answer), brief=False)

    def _encode_turn(self, question: Question, *, brief: bool) -> TokenRow:
        messages = build_question_messages(question.cue, question.topic, brief=brief)
        prompt_ids, completion_ids = tokenize_turn(self.tokenizer, messages, question.answer)
        weight = self.config.negative_weight if question.answer == ABSTENTION else 1
        return TokenRow(prompt_ids + completion_ids, len(prompt_ids), first_token_weight=weight)


def load_short_answer_questions() -> list[Question]:
    """Return the bundled questions on well-known facts. The context of each is its restatement."""
    records = (line.split("\t") for line in _SHORT_ANSWERS_PATH.read_text("utf-8").splitlines())
    return [Question(0, 0, topic, cue, answer, context=sentence) for topic, cue, answer, sentence in records]
