"""The results of a run as text for a terminal, and as an HTML page."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sentwise.evaluation.answers import GoldQuestion
from sentwise.evaluation.closed_book import is_abstention, score_predictions
from sentwise.evaluation.statistics import format_difference
from sentwise.experiments.teach.evaluation import EvaluationOutput, EvaluationSuite
from sentwise.experiments.teach.results import RETRIEVAL_NAME, TeachResults
from sentwise.experiments.teach.verdict import build_verdict
from sentwise.report.html import write_page

_MAX_REPORT_QUESTIONS = 5_000


def format_results(results: TeachResults) -> str:
    """Return `results` as a Markdown table, followed by the verdict."""
    lines = [
        "| arm | F1 | exact | contains | loss on other prose | quiz F1 minus this arm's, 95% interval |",
        "|---|---|---|---|---|---|",
    ]
    retrieval = {RETRIEVAL_NAME: results["ask"]} if "ask" in results else {}
    for arm, metrics in (results["arms"] | retrieval).items():
        difference = format_difference(metrics["quiz_minus"]["f1"]) if "quiz_minus" in metrics else ""
        scores = f"{metrics['f1']:.1f} | {metrics['exact']:.1f} | {metrics['contains']:.1f}"
        loss = f"{metrics['other_loss']:.2f}" if "other_loss" in metrics else ""
        lines.append(f"| {arm} | {scores} | {loss} | {difference} |")
    findings = [f"{finding.summary} {finding.evidence}" for finding in build_verdict(results)]
    return "\n".join([*lines, "", *findings, "", results["asked"]])


def write_report(
    path: Path, results: TeachResults, suite: EvaluationSuite, outputs: Mapping[str, EvaluationOutput]
) -> None:
    """Write an HTML page to `path`, with the verdict, `results`, and the predictions in `outputs`."""
    unanswerable_replies = {arm: output.get("unanswerable_replies", []) for arm, output in outputs.items()}
    data = {
        **results,
        "verdict": [finding._asdict() for finding in build_verdict(results)],
        "items": _build_items(suite.questions, {arm: output["replies"] for arm, output in outputs.items()}),
        "unanswerable_items": _build_items(suite.unanswerable, unanswerable_replies),
        "plain_replies": outputs["quiz"].get("plain_replies", []),
        "chats": [
            {"request": request, "base": base_response, "quiz": quiz_response}
            for request, base_response, quiz_response in zip(
                suite.chat_requests,
                outputs["base"].get("chat_replies", []),
                outputs["quiz"].get("chat_replies", []),
                strict=False,
            )
        ],
    }
    write_page(path, "teach", "sentwise teach", data)


def _build_items(
    questions: Sequence[GoldQuestion], predictions_by_arm: Mapping[str, Sequence[str]]
) -> list[dict[str, object]]:
    """Return the first `questions` with their predictions, whose marks agree with the table.

    A prediction is correct by the `contains` metric or, for a question without an answer, if it abstains.
    """
    items: list[dict[str, object]] = []
    for index, question in enumerate(questions[:_MAX_REPORT_QUESTIONS]):
        replies = {}
        for arm, predictions in predictions_by_arm.items():
            if predictions:
                text = predictions[index]
                abstains = is_abstention(text)
                is_correct = score_predictions([text], [question])[0].contains == 1 if question.answers else abstains
                replies[arm] = {"text": text, "is_correct": is_correct, "abstains": abstains}
        items.append(question._asdict() | {"replies": replies})
    return items
