"""The pages of `teach` and `compare`, from constructed predictions and results."""

import json
from pathlib import Path

from sentwise.evaluation.answers import GoldQuestion
from sentwise.evaluation.closed_book import ABSTENTION
from sentwise.experiments.teach.evaluation import EvaluationSuite
from sentwise.experiments.teach.report import write_report
from sentwise.experiments.teach.results import compute_metrics
from sentwise.report.html import write_page

NARROW_VIEWPORT = {"width": 390, "height": 800}
# The WCAG AA minimum for body text.
MIN_CONTRAST_RATIO = 4.5
CORRECT = "16 weeks"
CORRECT_SENTENCE = "According to the handbook, parental leave lasts 16 weeks in total."
WRONG = "6 weeks"


def open_teach_page(page, output_directory, additional_outputs=None, **predictions_by_arm):
    question_count = len(predictions_by_arm["quiz"])
    suite = EvaluationSuite(
        questions=[GoldQuestion(f"How long is leave {index}?", [CORRECT], "Leave") for index in range(question_count)],
        unanswerable=[GoldQuestion("Who approves leave?", [])],
        other_texts=[],
        chat_requests=["Hello!"],
    )
    outputs = {
        arm: {"replies": texts, "losses": [2.5, 2.7], "tokens": 900} | (additional_outputs or {}).get(arm, {})
        for arm, texts in predictions_by_arm.items()
    }
    results = {"model": "owner/model", "documents": 2, "questions": question_count, "asked": "Asked closed-book."}
    results |= {"unanswerable": 1, "chat_requests": 1, "arms": compute_metrics(outputs, suite.questions)}
    if "ask" in outputs:
        results["ask"] = results["arms"].pop("ask")
    write_report(output_directory / "teach.html", results, suite, outputs)
    page.goto((output_directory / "teach.html").as_uri())


def compute_contrast_ratios(page, selector):
    """Return the WCAG contrast ratio of the text of each element to the page's background."""

    def compute_luminance(color):
        channels = [int(value) / 255 for value in color.removeprefix("rgb(").removesuffix(")").split(",")]
        red, green, blue = (
            value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    background = page.evaluate(
        "() => { document.body.style.background = 'Canvas'; return getComputedStyle(document.body).backgroundColor }"
    )
    colors = page.locator(selector).evaluate_all("(elements) => elements.map((node) => getComputedStyle(node).color)")
    pairs = [sorted(map(compute_luminance, (color, background))) for color in colors]
    return [(lighter + 0.05) / (darker + 0.05) for darker, lighter in pairs]


def test_teach_marks_filter_and_leads_agree_with_the_table(tmp_path, page):
    page.set_viewport_size(NARROW_VIEWPORT)
    quiz_predictions = [WRONG, CORRECT_SENTENCE] + [CORRECT] * 18
    open_teach_page(page, tmp_path, base=[""] * 20, quiz=quiz_predictions, raw=[CORRECT] * 16 + [WRONG] * 4)
    assert page.locator("#recall b").text_content() == "The model learnt from the documents."
    quiz_rows = page.locator(".prediction", has_text="quiz: ")
    assert quiz_rows.locator("> :first-child").all_text_contents() == ["✗ wrong"] + ["✓ correct"] * 19
    assert page.locator("td[data-label=contains]").all_text_contents() == ["0.0", "95.0", "80.0"]

    assert page.locator("tr:has(.lead) td:first-child").all_text_contents() == ["quiz"]
    leads = page.locator("td[data-label='lead in contains'] .lead").all_text_contents()
    assert [lead.partition(" (")[0] for lead in leads] == ["+95.0 over base", "+15.0 over raw"]
    expected_terms = ["contains", "exact", "F1", "abstains", "loss", "lead", "base", "quiz", "raw"]
    assert page.locator("dt").all_text_contents() == expected_terms
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    questions = page.locator("#questions article:not([hidden]) b")
    page.locator("#filter").select_option(label="missed by quiz (1)")
    assert questions.all_text_contents() == ["How long is leave 0?"]
    page.locator("#filter").select_option(label="missed by raw (4)")
    assert questions.count() == 4
    page.locator("#filter").select_option(label="all questions (20)")
    assert questions.count() == 20


def test_teach_verdict_requires_an_interval_above_zero(tmp_path, page):
    cases = [
        ([WRONG] * 4, [CORRECT] + [WRONG] * 3, "Inconclusive"),
        # F1 rises on every question, although only the length of the answers changed.
        ([CORRECT_SENTENCE] * 20, [CORRECT] * 20, "Inconclusive"),
        ([CORRECT] * 20, [WRONG] * 20, "The model got worse."),
    ]
    for base_predictions, quiz_predictions, expected in cases:
        open_teach_page(page, tmp_path, base=base_predictions, quiz=quiz_predictions)
        headline = page.locator(".headline").text_content()
        assert headline.startswith(expected)
        assert "learnt" not in headline


def test_teach_verdict_covers_abstention_chat_and_retrieval(tmp_path, page):
    greeting = "Hello, how can I help?"
    cases = [
        (ABSTENTION, greeting, WRONG, ["says when it does not know", "still converses", "better than retrieval"]),
        ("HR", "Hi", CORRECT, ["usually guesses", "got shorter", "Retrieval answers these questions better"]),
        ("HR", ABSTENTION, WRONG, ["usually guesses", "declines ordinary requests", "better than retrieval"]),
    ]
    for unanswerable_reply, chat_reply, retrieved_answer, expected in cases:
        outputs = {
            "base": {"chat_replies": [greeting]},
            "quiz": {"chat_replies": [chat_reply], "unanswerable_replies": [unanswerable_reply]},
        }
        predictions = [CORRECT, CORRECT, ABSTENTION] * 10
        open_teach_page(page, tmp_path, outputs, base=[""] * 30, quiz=predictions, ask=[retrieved_answer] * 30)
        summaries = page.locator("#abstention b, #chat b, #retrieval b").all_text_contents()
        assert all(phrase in summary for phrase, summary in zip(expected, summaries, strict=True))
        assert "33.3% of those that they do" in page.text_content("#abstention")
        assert page.locator("#questions .prediction", has_text="– abstains").count() == 10
        assert ("✓" in page.text_content("#unanswerable")) == (unanswerable_reply == ABSTENTION)


def test_compare_labels_p_values_and_contrast(tmp_path, page):
    results = json.loads((Path(__file__).parent / "stored/comparison/results.json").read_text())
    task = results["tasks"]["questions.jsonl"]
    task["unfinished"] = []
    arms = task["arms"]
    long_name = "sentence:<|reserved_token|>"
    arms[long_name] = arms["sentence"] | {"verdict": "helps", "p_corrected": 0.00004, "wrote_delimiter": 0.002}
    arms["random"] = arms["sentence"] | {"verdict": "hurts", "p_corrected": 0.0123}
    write_page(tmp_path / "compare.html", "compare", "compare", [results | {"flips": {"questions.jsonl": {}}}])
    page.set_viewport_size(NARROW_VIEWPORT)
    page.goto((tmp_path / "compare.html").as_uri())

    notes = page.locator("td .note").all_text_contents()
    assert [note.partition(" · ")[0] for note in notes] == ["", "p = 1.000", "p < 0.001", "p = 0.012"]
    assert "the delimiter in under 1% of answers" in notes[2]
    score_label = page.locator("td").nth(1).evaluate("(cell) => getComputedStyle(cell, '::before').content")
    assert score_label.startswith('"score')
    name_heights = [page.locator("td", has_text=name).bounding_box()["height"] for name in ("random", long_name)]
    assert name_heights[0] == name_heights[1]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for color_scheme in ("light", "dark"):
        page.emulate_media(color_scheme=color_scheme)
        assert min(compute_contrast_ratios(page, ".positive, .negative")) >= MIN_CONTRAST_RATIO
