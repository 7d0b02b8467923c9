"""A question generator that prompts a seq2seq model for each selected answer. It requires the `train` extra."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from sentwise.io.storage.fingerprints import compute_model_fingerprint
from sentwise.lm.inference.seq2seq import Seq2Seq
from sentwise.questions.protocols import AnswerSelection, QuizConfig
from sentwise.questions.records import QuestionCandidate

_PROMPT = "{context}\n\nAsk a question about this text whose answer is: {answer}"
_MIN_ANSWER_PROBABILITY = 0.08
_MAX_QUESTION_TOKENS = 40
# This is below the threshold of `verify="uncertain"`, so the reader checks every generated question.
_SCORE = 0.65


class Seq2SeqQuestionGenerator:
    """A `QuestionGenerator` that decodes one question for each probable answer, greedily.

    Args:
        model: The Hugging Face name or the directory of an instruction-tuned seq2seq model, such as Flan-T5.
        device: "auto", "cpu", "cuda" or "cuda:N".
    """

    def __init__(self, model: str, *, device: str = "auto") -> None:
        self._source = model
        self._device = device

    @property
    def name(self) -> str:
        """The model's fingerprint."""
        return compute_model_fingerprint(self._source)

    @cached_property
    def _model(self) -> Seq2Seq:
        """The model, which is loaded on first use so that a corpus run loads it in its workers."""
        return Seq2Seq(self._source, self._device)

    def generate_questions(
        self, selections: Sequence[AnswerSelection], config: QuizConfig
    ) -> Iterator[list[QuestionCandidate]]:
        answers_by_selection = [
            [answer for answer in selection.answers if answer.probability >= _MIN_ANSWER_PROBABILITY]
            for selection in selections
        ]
        prompts = [
            _PROMPT.format(answer=answer.text, context=selection.statement.context.encode(errors="replace").decode())
            for selection, answers in zip(selections, answers_by_selection, strict=True)
            for answer in answers
        ]
        generations = iter(self._model.generate(prompts, max_new_tokens=_MAX_QUESTION_TOKENS))
        for answers in answers_by_selection:
            yield [
                QuestionCandidate(cue, answer.text, *answer.document_span, "generated", _SCORE)
                for answer in answers
                if (cue := next(generations).text.strip()).endswith("?")
            ]
