import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from commands import invoke_cli
from conftest import EXAMPLES, write_jsonl

from sentwise import SentwiseError
from sentwise.experiments.downstream import trials
from sentwise.experiments.downstream.commonsense import Item, Task
from sentwise.experiments.downstream.config import DownstreamConfig
from sentwise.experiments.downstream.run import run_downstream
from sentwise.io.documents import read_documents
from sentwise.lm.inference.seq2seq import Seq2Seq

CORPUS = list(read_documents(EXAMPLES / "garden.txt"))
SENTINEL = re.compile(r"<extra_id_\d+>")
# Written by 572436e with STORED_CONFIG, CORPUS and the `data_directory` fixture. Its format version is 2.
STORED_RUN = Path(__file__).parent / "stored/downstream"
STORED_CONFIG = DownstreamConfig(base="google-t5/t5-small", shot_epochs=1, seeds=[0])
# The fingerprint that format version 1 stores for the tasks in `data_directory`.
VERSION_1_TASKS_FINGERPRINT = "166db353ae2180746384ff882a99c4f63f3b1aa5eb8fcd0125643444c3a5c14d"


@pytest.fixture
def data_directory(tmp_path):
    choices = [{"label": "A", "text": "shed"}, {"label": "B", "text": "sea"}]
    questions = [
        {"answerKey": "AB"[index % 2], "question": {"stem": f"Where is thing {index}?", "choices": choices}}
        for index in range(6)
    ]
    for split in ("train", "dev"):
        write_jsonl(tmp_path / f"tasks/commonsenseqa/{split}_rand_split.jsonl", questions)
    atomic_directory = tmp_path / "graphs/atomic2020"
    atomic_directory.mkdir(parents=True)
    (atomic_directory / "train.tsv").write_text("PersonX digs\txWant\tto rest\nspade\tObjectUse\tdig\n")
    queries = "PersonX sows @@ xWant\tto wait| none\nhoe @@ ObjectUse\tweed| dig\n"
    (atomic_directory / "system_eval_test.tsv").write_text(queries)
    return tmp_path


def test_run_resumes_after_interruption(data_directory, tiny_t5, monkeypatch):
    run_directory = data_directory / "run"
    options = ["--corpus", EXAMPLES / "garden.txt", "--data", data_directory, "--base", tiny_t5, "--shot-epochs", 1]
    options += ["--epochs", 3, "--learning-rate", 0.003]
    trial_path = run_directory / "cells/random-0.json"

    def load_model_until_trial_exists(*arguments):
        if trial_path.exists():
            raise MemoryError
        return Seq2Seq(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(trials, "Seq2Seq", load_model_until_trial_exists)
        with pytest.raises(MemoryError):
            invoke_cli("downstream", *options, "-o", run_directory)
    modification_time = trial_path.stat().st_mtime_ns
    config = DownstreamConfig(base=tiny_t5, shot_epochs=1, epochs=3, learning_rate=0.003, seeds=(0, 1))
    results = run_downstream(CORPUS, data_directory, run_directory, config)
    assert trial_path.stat().st_mtime_ns == modification_time
    assert results == json.loads((run_directory / "results.json").read_text())
    assert results["baseline"] == {"commonsenseqa": 50, "rouge": 50, "rouge_without_none": 0}
    arms = results["arms"]
    assert arms["none"]["updates"] == [0, 0]
    assert arms["random"]["examples"] == arms["splitter"]["examples"]
    generated_rows = json.loads((run_directory / "cells/generated-0.json").read_text())
    accepted_count = [row["rejected"] for row in generated_rows].count(None)
    assert arms["bootstrap"]["examples"][0] - arms["splitter"]["examples"][0] == accepted_count > 0
    assert set(arms["splitter"]["rouge"]["by_relation"]) == {"xWant", "ObjectUse"}
    assert "splitter − random" in (run_directory / "results.md").read_text()


def test_spans_arm_is_added_to_stored_run_and_masks_predicted_spans(data_directory, tiny_t5, monkeypatch):
    run_directory = shutil.copytree(STORED_RUN, data_directory / "run")
    training_sets = []
    monkeypatch.setattr(trials, "Seq2Seq", lambda _, device: Seq2Seq(tiny_t5, device))
    monkeypatch.setattr(trials, "train_seq2seq", lambda model, pairs, **_: training_sets.append(pairs) or 1)
    config = replace(STORED_CONFIG, arms=["random", "spans"])
    arms = run_downstream(CORPUS, data_directory, run_directory, config)["arms"]
    assert arms["spans"]["examples"] == arms["random"]["examples"] == [len(training_sets[0])]
    assert "spans − random" in (run_directory / "results.md").read_text()
    for source, target in training_sets[0]:
        spans = [span.strip() for span in SENTINEL.split(target)[1:-1]]
        sentence = SENTINEL.sub("{}", source).format(*spans)
        assert sentence in CORPUS[0].text
        assert len(spans) == 1 or len("".join(spans)) <= len(sentence) / 2
    assert any(source.startswith("<extra_id_0>") for source, _ in training_sets[0])
    assert any("<extra_id_1>" in source for source, _ in training_sets[0])


def test_stored_run_resumes_without_training(data_directory, monkeypatch):
    run_directory = shutil.copytree(STORED_RUN, data_directory / "run", ignore=shutil.ignore_patterns("results.*"))
    monkeypatch.setattr(trials, "Seq2Seq", lambda *_: pytest.fail("a finished trial ran again"))
    results = run_downstream(CORPUS, data_directory, run_directory, STORED_CONFIG)
    assert (run_directory / "results.md").read_bytes() == (STORED_RUN / "results.md").read_bytes()
    expected = json.loads(
        (STORED_RUN / "results.json").read_text(), parse_float=lambda text: pytest.approx(float(text))
    )
    assert results == expected
    with pytest.raises(SentwiseError, match="changed: shot_batch_size"):
        run_downstream(CORPUS, data_directory, run_directory, replace(STORED_CONFIG, shot_batch_size=4))


def test_few_shot_hyperparameters_are_recorded_and_applied(data_directory, tiny_t5, monkeypatch):
    calls = []
    monkeypatch.setattr(trials, "train_seq2seq", lambda model, pairs, **options: calls.append(options))
    config = DownstreamConfig(base=tiny_t5, shot_batch_size=2, shot_learning_rate=0.01, arms=["none"], seeds=[0])
    run_downstream(CORPUS, data_directory, data_directory / "run", config)
    assert calls == [{"epochs": 3, "batch_size": 2, "learning_rate": 0.01, "seed": 0}] * 2
    recorded_config = json.loads((data_directory / "run/run.json").read_text())["settings"]
    assert recorded_config["shot_batch_size"] == 2
    assert recorded_config["shot_learning_rate"] == 0.01


def test_version_1_run_resumes_with_listed_choices(data_directory, tiny_t5):
    run_directory = data_directory / "run"
    config = DownstreamConfig(base=tiny_t5, shot_epochs=1, arms=["none"])
    initial = run_downstream(CORPUS, data_directory, run_directory, replace(config, seeds=[0], choices="listed"))
    manifest = json.loads((run_directory / "run.json").read_text())
    del manifest["settings"]["choices"]
    manifest["format_version"] = 1
    manifest["settings"]["tasks"] = VERSION_1_TASKS_FINGERPRINT
    (run_directory / "run.json").write_text(json.dumps(manifest))
    resumed = run_downstream(CORPUS, data_directory, run_directory, replace(config, seeds=[0, 1]))
    expected_scores = initial["arms"]["none"]["commonsenseqa"]["by_seed"]
    assert resumed["arms"]["none"]["commonsenseqa"]["by_seed"][:1] == expected_scores
    with pytest.raises(SentwiseError, match="changed: choices"):
        run_downstream(CORPUS, data_directory, run_directory, replace(config, choices="ranked"))


def test_ranking_selects_most_likely_choice_at_any_index():
    choices = ["Paris", "a wet umbrella", "seven"]
    prompt = "The capital of France is <extra_id_0>."
    items = [Item(prompt, ["Paris"], choices[shift:] + choices[:shift]) for shift in range(3)]
    model = Seq2Seq("google-t5/t5-small", "cpu")
    assert Task([], items).predict_answers(model, rank_choices=True, max_new_tokens=12) == ["Paris"] * 3
