"""The predictions of a model, or of retrieval, on the evaluation inputs of a run. All output keys are stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NotRequired, TypedDict

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from sentwise.boundaries.segmenter import Segmenter
from sentwise.evaluation.answers import GoldQuestion
from sentwise.evaluation.closed_book import ABSTENTION, predict_answers
from sentwise.evaluation.text_loss import compute_text_losses
from sentwise.experiments.teach.config import Teaching
from sentwise.experiments.teach.export import set_greedy_decoding
from sentwise.lm.inference.backends import wrap_model
from sentwise.records import Document
from sentwise.retrieval.index import FactIndex

_BATCH_SIZE = 64


class TrainingStatistics(TypedDict, total=False):
    """The token count, the number of optimizer steps, and the fraction of the weight update that was retained."""

    tokens: int
    updates: int
    change_kept: float


class EvaluationOutput(TrainingStatistics):
    """The output of one arm, or of retrieval. Arms from format versions 1 to 3 have only `replies` and `losses`.

    Attributes:
        replies: The prediction for each question.
        losses: The mean loss on each unrelated text.
        unanswerable_replies: The prediction for each unanswerable question.
        plain_replies: The prediction for each of the first questions, with no instruction to be brief.
        chat_replies: The response to each chat request.
    """

    replies: list[str]
    losses: NotRequired[list[float]]
    unanswerable_replies: NotRequired[list[str]]
    plain_replies: NotRequired[list[str]]
    chat_replies: NotRequired[list[str]]


@dataclass(frozen=True, kw_only=True)
class EvaluationSuite:
    """The inputs on which every arm is evaluated.

    Attributes:
        questions: Questions that the documents answer.
        unanswerable: Questions on the documents' topics that the documents do not answer.
        other_texts: Unrelated texts.
        chat_requests: Ordinary requests to an assistant.
    """

    questions: Sequence[GoldQuestion]
    unanswerable: Sequence[GoldQuestion]
    other_texts: Sequence[str]
    chat_requests: Sequence[str]

    def evaluate_model(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, config: Teaching, *, plain_question_count: int
    ) -> EvaluationOutput:
        """Return the output of `model`, whose generation config is replaced by greedy decoding.

        The first `plain_question_count` questions are also asked with no instruction to be brief.
        """
        set_greedy_decoding(model, tokenizer)
        backend = wrap_model(model, tokenizer, batch_size=_BATCH_SIZE)
        predict_briefly = partial(
            predict_answers, backend, max_new_tokens=config.max_answer_tokens, brief=config.full_sentences
        )
        predict_plainly = partial(predict_answers, backend, max_new_tokens=config.max_chat_tokens)
        return {
            "replies": predict_briefly(self.questions),
            "losses": compute_text_losses(model, tokenizer, self.other_texts, max_tokens=config.max_other_tokens),
            "unanswerable_replies": predict_briefly(self.unanswerable),
            "plain_replies": predict_plainly(self.questions[:plain_question_count]),
            "chat_replies": predict_plainly([GoldQuestion(request, []) for request in self.chat_requests]),
        }

    def evaluate_retrieval(self, documents: Sequence[Document], segmenter: Segmenter) -> EvaluationOutput:
        """Return the answers of `ask` with its defaults, which does not use the questions' topics."""
        index = FactIndex.from_documents(documents, segmenter=segmenter)

        def answer_questions(questions: Sequence[GoldQuestion]) -> list[str]:
            answers = index.answer_many(question.question for question in questions)
            return [answer.answer or ABSTENTION for answer in answers]

        return {
            "replies": answer_questions(self.questions),
            "unanswerable_replies": answer_questions(self.unanswerable),
        }


def load_bundled_other_texts() -> list[str]:
    """Return the bundled paragraphs on unrelated subjects, on which no arm trains."""
    return Path(__file__).with_name("other_prose.txt").read_text("utf-8").strip().split("\n\n")


def load_bundled_chat_requests() -> list[str]:
    """Return the bundled chat requests, on which no arm trains."""
    return Path(__file__).with_name("chat_requests.txt").read_text("utf-8").splitlines()
