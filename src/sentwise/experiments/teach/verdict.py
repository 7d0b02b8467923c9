"""The verdict of a run in words: recall, abstention, damage to chat, and the comparison with retrieval."""

from typing import Literal, NamedTuple

from sentwise.experiments.teach.results import ArmMetrics, Difference, TeachResults
from sentwise.plurals import format_count

_MIN_ABSTENTION_PERCENT = 50
_MAX_CHAT_ABSTENTION_FRACTION = 0.04
_MIN_CHAT_LENGTH_RATIO = 0.85

type Outcome = Literal["positive", "inconclusive", "negative"]

_RECALL_SUMMARIES = {
    "positive": "The model learnt from the documents.",
    "inconclusive": "Inconclusive: these questions show no clear change.",
    "negative": "The model got worse.",
}
_RETRIEVAL_SUMMARIES = {
    "positive": "The model answers these questions better than retrieval.",
    "inconclusive": "These questions show no clear difference from retrieval.",
    "negative": "Retrieval answers these questions better than the model.",
}


class Finding(NamedTuple):
    """One part of the verdict on the quiz arm's model.

    Attributes:
        subject: "recall", "abstention", "chat" or "retrieval".
        outcome: Whether the finding favors the model.
        summary: The conclusion, in one sentence.
        evidence: The figures that support it.
    """

    subject: str
    outcome: Outcome
    summary: str
    evidence: str


def build_verdict(results: TeachResults) -> list[Finding]:
    """Return a finding on each subject that `results` has metrics for."""
    base = results["arms"]["base"]
    quiz = results["arms"]["quiz"]
    findings = [_assess_recall(base, quiz, results["questions"])]
    if "unanswerable_abstained" in quiz:
        findings.append(_assess_abstention(quiz, results["unanswerable"]))
    if "chat_words" in base and "chat_words" in quiz:
        findings.append(_assess_chat(base, quiz, results["chat_requests"]))
    if "ask" in results:
        findings.append(_assess_retrieval(results["ask"], quiz))
    return findings


def _assess_recall(base: ArmMetrics, quiz: ArmMetrics, question_count: int) -> Finding:
    lead = base["quiz_minus"]["contains"]
    evidence = (
        f"It answers {quiz['contains']:.1f}% of {format_count(question_count, 'questions')} correctly, "
        f"against {base['contains']:.1f}% before fine-tuning. {_describe_interval(lead)}"
    )
    outcome = _classify_interval(lead)
    return Finding("recall", outcome, _RECALL_SUMMARIES[outcome], evidence)


def _assess_abstention(quiz: ArmMetrics, unanswerable_count: int) -> Finding:
    evidence = (
        f"It abstains on {quiz['unanswerable_abstained']:.1f}% of {format_count(unanswerable_count, 'questions')} "
        f"that the documents do not answer, and on {quiz['answerable_abstained']:.1f}% of those that they do."
    )
    if quiz["unanswerable_abstained"] < _MIN_ABSTENTION_PERCENT:
        return Finding("abstention", "negative", "It usually guesses where the documents do not say.", evidence)
    if quiz["answerable_abstained"] >= _MIN_ABSTENTION_PERCENT:
        return Finding("abstention", "negative", "It usually abstains, even where the documents do say.", evidence)
    return Finding("abstention", "positive", "It usually says when it does not know.", evidence)


def _assess_chat(base: ArmMetrics, quiz: ArmMetrics, request_count: int) -> Finding:
    evidence = (
        f"It abstains on {quiz['chat_abstentions']} of {format_count(request_count, 'requests')} unrelated to the "
        f"documents, and replies in {quiz['chat_words']:.0f} words on average, against {base['chat_words']:.0f} before "
        "fine-tuning. The content of the replies is not scored."
    )
    if quiz["chat_abstentions"] > base["chat_abstentions"] + _MAX_CHAT_ABSTENTION_FRACTION * request_count:
        return Finding("chat", "negative", "It now declines ordinary requests.", evidence)
    if quiz["chat_words"] < _MIN_CHAT_LENGTH_RATIO * base["chat_words"]:
        return Finding("chat", "negative", "Its replies to ordinary requests got shorter.", evidence)
    return Finding("chat", "positive", "It still converses.", evidence)


def _assess_retrieval(retrieval: ArmMetrics, quiz: ArmMetrics) -> Finding:
    lead = retrieval["quiz_minus"]["contains"]
    evidence = (
        f"`sentwise ask`, which needs no training, answers {retrieval['contains']:.1f}% correctly, "
        f"against the model's {quiz['contains']:.1f}%. {_describe_interval(lead)}"
    )
    if "unanswerable_abstained" in retrieval:
        evidence += f" `ask` abstains on {retrieval['unanswerable_abstained']:.1f}% of the unanswerable questions."
    outcome = _classify_interval(lead)
    return Finding("retrieval", outcome, _RETRIEVAL_SUMMARIES[outcome], evidence)


def _classify_interval(lead: Difference) -> Outcome:
    if lead["low"] is None or lead["high"] is None or lead["low"] <= 0 <= lead["high"]:
        return "inconclusive"
    return "positive" if lead["low"] > 0 else "negative"


def _describe_interval(lead: Difference) -> str:
    if lead["low"] is None:
        return "There are too few questions for a confidence interval."
    return f"The 95% confidence interval of the model's lead is {lead['low']:+z.1f} to {lead['high']:+z.1f} points."
