import json

import pytest
from conftest import write_jsonl
from lm_eval.tasks.drop import utils as drop

from sentwise import SentwiseError
from sentwise.experiments.delimiters import scoring
from sentwise.experiments.delimiters.compare import CompareConfig, compare
from sentwise.experiments.delimiters.tasks import TaskConfig, load_tasks
from sentwise.experiments.delimiters.verdicts import UNDECIDED, find_score_changes, summarize_task


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("#### Step 1: April\nShe sold 48.\n#### Step 2: May\nThe answer is 72.", "72"),
        ("#### 1. April\nShe sold 48.\n#### 2) May\nSo 72 in all.", "72"),
        ("#### 12. April\nSo 72 in all.", "72"),
        ("So 7 more.\n#### 1200.0 in 2 days", "1,200"),
        ("#### $1,200.\n\nThat took 3 steps.", "1200"),
        ("So $\\boxed{1{,}200}$ clips in 2 months.", "1200"),
        ("The answer is 6 * 12 = 72. To check, 72 / 2 = 36.", "72"),
        ("#### Final Answer\n**72** clips in 2 months", "72"),
        ("Answer: She sold 24 in May.\nThat makes 72.", "72"),
        ("72. That is my final answer.", "72"),
        ("It fell to −5", "-5"),
        ("The score was 10-4", "4"),
        ("It costs $.50", "0.5"),
    ],
)
def test_final_number_extraction(output, expected):
    assert scoring.score_number(output, [expected]) == {"accuracy": 1}
    assert scoring.score_number(output, ["1", "2", "36", "48"]) == {"accuracy": 0}


@pytest.mark.parametrize(
    "output",
    [
        "(A) is wrong, so $\\boxed{B}$",
        "\\boxed{\\text{(B)}}",
        "Not (A). The answer is (B).",
        "(C) fails. The answer is: **B**",
        "A tricky one. The correct answer is option B, as Answer Day shows.",
        " B. Paris",
        "B",
    ],
)
def test_choice_letter_extraction(output):
    assert [scoring.score_choice(output, [letter])["accuracy"] for letter in "ABCD"] == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("output", "answer", "expected_score"),
    [
        ("The capital of France is Paris.", "Paris", 1),
        ("Tom has five apples after buying 2.", "5", 1),
        ("The answer is Dr. Jones.", "Dr. Jones", 1),
        ("Paris. That is my final answer.", "Paris", 1),
        ("There are 16.", "6", 0),
        ("Rome or Oslo? The answer is Rome.", "Oslo", 0),
        ("24 less 4 is 20.\n#### 20", "24", 0),
    ],
)
def test_short_answer_scoring_prefers_stated_answer(output, answer, expected_score):
    assert scoring.score_short_answer(output, [answer])["contains"] == expected_score


SPANS = ["Ann Lee", "Bob", "Cy"]
EMPTY_DATE = {"day": "", "month": "", "year": ""}


@pytest.mark.parametrize(
    "answers",
    [
        {"answers_spans": {"spans": SPANS, "types": ["span"] * 3}},
        {
            "answer": {"number": "", "spans": SPANS, "date": EMPTY_DATE},
            "validated_answers": {"number": [""], "spans": [SPANS], "date": [EMPTY_DATE]},
        },
    ],
)
def test_drop_spans_form_one_multi_span_answer(monkeypatch, answers):
    row = {"passage": "They ran.", "question": "Who ran?"} | answers
    monkeypatch.setattr("datasets.load_dataset", lambda *name, split: [row])
    [(task, *_)] = load_tasks(["drop"], TaskConfig(shots=1))
    [doc] = task.eval_docs
    assert "Answer: Ann Lee, Bob, Cy\n" in task.doc_to_text(doc)
    scores = [task.process_results(doc, [output])["f1"] for output in ("Bob, Cy and Ann Lee", "Bob")]
    assert scores == [1, drop.get_metrics("Bob", SPANS)[1]] == [1, 0.33]


def write_harness_task(directory, **config):
    dataset_options = {"data_files": str(write_jsonl(directory / "rows.jsonl", [{"q": "Go on.", "a": "x"}]))}
    task = {"task": "custom", "dataset_path": "json", "dataset_kwargs": dataset_options, "test_split": "train"}
    task |= {"output_type": "generate_until", "doc_to_text": "q", "doc_to_target": "a"}
    (directory / "custom.yaml").write_text(json.dumps(task | config))
    return str(directory / "custom.yaml")


@pytest.mark.parametrize(
    ("config", "expected_message"),
    [
        ({"repeats": 4}, "repeats: 4"),
        ({"generation_kwargs": {"temperature": 0.7}}, "temperature: 0.7"),
        ({"generation_kwargs": {"num_beams": 3}}, "num_beams: 3"),
    ],
)
def test_non_greedy_harness_task_is_rejected(tmp_path, config, expected_message):
    with pytest.raises(SentwiseError, match=expected_message):
        list(load_tasks([write_harness_task(tmp_path, **config)], TaskConfig()))


def test_questions_arm_rejects_harness_task_with_exemplars(tmp_path):
    config = CompareConfig(model="unused", tasks=[write_harness_task(tmp_path)], shots=1, arms=["questions"])
    with pytest.raises(SentwiseError, match="exemplar answers of the harness task 'custom'"):
        compare(config, tmp_path / "run")


def build_records(name, scores):
    common_fields = {
        "fits": True,
        "answer": "",
        "prompt": name,
        "prompt_tokens": 1,
        "delimiters": 0,
        "other_scores": {},
    }
    return [
        common_fields | {"item": index, "score": score, "ending": "cut_off" if score is None else "finished"}
        for index, score in enumerate(scores)
    ]


@pytest.mark.parametrize(
    ("plain_scores", "marked_scores", "expected_verdict"),
    [
        ([1] * 20, [0] * 18 + [None] * 2, "hurts"),
        ([1] * 10 + [0] * 10, [0] * 10 + [None] * 10, UNDECIDED),
        ([0] * 10 + [None] * 11, [1] * 10 + [0] * 11, UNDECIDED),
        ([1] * 20, [None] * 20, UNDECIDED),
        ([1] * 400, [1] * 399 + [None], "no difference of 2 points or more"),
        ([1] * 400, [1] * 380 + [None] * 20, UNDECIDED),
    ],
)
def test_verdict_must_hold_for_any_score_of_unfinished_responses(plain_scores, marked_scores, expected_verdict):
    records = {"plain": build_records("plain", plain_scores), "sentence": build_records("sentence", marked_scores)}
    summary = summarize_task(records)["arms"]["sentence"]
    assert summary["verdict"] == expected_verdict
    assert summary["cut_off"] == marked_scores.count(None)


@pytest.mark.parametrize(("higher_is_better", "improved_count"), [(True, 2), (False, 1)])
def test_improved_count_follows_metric_direction(higher_is_better, improved_count):
    records = {"plain": build_records("plain", [0, 0, 1, 1]), "sentence": build_records("sentence", [1, 1, 0, 1])}
    changes = find_score_changes(records, higher_is_better=higher_is_better)["sentence"]
    assert (changes["up"], changes["total"]) == (improved_count, 3)
    assert [item["improved"] for item in changes["shown"]] == [higher_is_better, higher_is_better, not higher_is_better]
