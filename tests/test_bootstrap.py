import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from commands import invoke_cli
from conftest import EXAMPLES, kill_when_path_exists, read_jsonl
from tiny_t5 import save_tiny_t5

from sentwise import SentwiseError, Splitter
from sentwise.evaluation.gold import read_gold
from sentwise.facts.examples import build_example
from sentwise.io.documents import read_documents
from sentwise.learning.bootstrap import Bootstrapping, bootstrap
from sentwise.learning.corpus import select_top_documents
from sentwise.learning.graphs import read_graph
from sentwise.learning.splitter.train import SplitterTrainingConfig
from sentwise.learning.validators import Candidate, describe_validator, parse_validator, validate_candidates
from sentwise.records import Document

CORPUS = list(read_documents(EXAMPLES / "garden.txt"))
STORED_DIRECTORY = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def tiny_t5(tmp_path_factory):
    return save_tiny_t5(tmp_path_factory.mktemp("t5"), (EXAMPLES / "garden.txt").read_text())


def get_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*") if path.is_file()}


def test_bootstrap_resumes_after_sigkill(tmp_path, tiny_t5):
    run_directory = tmp_path / "interrupted"
    options = ["--graph", EXAMPLES / "graph.tsv", "--corpus", EXAMPLES / "garden.txt"]
    options += ["--gold", EXAMPLES / "gold.jsonl", "--generator", tiny_t5, "--epochs", 1, "--rounds", 2]
    kill_when_path_exists(run_directory / "rounds/1/generator", "bootstrap", *options, "-o", run_directory)
    assert not (run_directory / "report.json").exists()
    modification_times = get_modification_times(run_directory / "rounds/0")
    examples = read_graph(EXAMPLES / "graph.tsv").examples()
    _, gold = read_gold(EXAMPLES / "gold.jsonl")
    config = Bootstrapping(training=SplitterTrainingConfig(epochs=1), generator=tiny_t5, rounds=2)
    report = bootstrap(examples, CORPUS, run_directory, config, gold=gold)
    assert get_modification_times(run_directory / "rounds/0") == modification_times
    assert report == bootstrap(examples, CORPUS, tmp_path / "uninterrupted", config, gold=gold)

    rounds = report["rounds"]
    best_index = report["chosen_round"]
    assert rounds[best_index]["gold"]["exact"] == max(round_report["gold"]["exact"] for round_report in rounds)
    assert rounds[1]["accepted"] + sum(rounds[1]["rejected"].values()) == rounds[0]["corpus"]["facts"]
    best_model_path = run_directory / f"rounds/{best_index}/splitter/model.onnx"
    assert (run_directory / "model.onnx").read_bytes() == best_model_path.read_bytes()
    assert Splitter(run_directory).split("Owls eat mice.")[0].tail == "mice"
    assert {row["origin"] for row in read_jsonl(run_directory / "facts.jsonl")} == {"extracted"}
    generated_rows = read_jsonl(run_directory / "generated.jsonl")
    assert len(generated_rows) == rounds[1]["accepted"] + rounds[2]["accepted"] > 0
    assert {row["origin"] for row in generated_rows} == {"generated"}
    with pytest.raises(SentwiseError, match="changed: corpus"):
        bootstrap(examples, [*CORPUS, Document(2, "More.")], run_directory, config, gold=gold)
    with pytest.raises(SentwiseError, match="changed: generator_temperature"):
        bootstrap(examples, CORPUS, run_directory, replace(config, generator_temperature=1.0), gold=gold)


def test_format_1_run_resumes_without_repeating_steps(tmp_path, monkeypatch):
    """The stored run was written in format version 1 with these options. Its generator's weights are omitted."""
    run_directory = shutil.copytree(STORED_DIRECTORY / "bootstrap", tmp_path / "run")
    expected_report = json.loads((run_directory / "report.json").read_bytes())
    (run_directory / "report.json").unlink()
    (run_directory / "rounds/1/report.json").unlink()
    modification_times = get_modification_times(run_directory)
    monkeypatch.chdir(EXAMPLES.parent)  # Document IDs are relative paths, and are part of the corpus fingerprint.
    options = ["--graph", "examples/graph.tsv", "--corpus", "examples/garden.txt", "--gold", "examples/gold.jsonl"]
    options += ["--base", STORED_DIRECTORY / "split/splitter", "--generator", "google-t5/t5-small"]
    options += ["--max-facts", 4, "--epochs", 1, "--validators", "length=2,novelty,confidence=0.1"]
    result = invoke_cli("bootstrap", *options, "-o", run_directory)
    assert json.loads(result.stdout) == expected_report
    assert modification_times.items() <= get_modification_times(run_directory).items()
    assert len(read_jsonl(run_directory / "generated.jsonl")) == expected_report["rounds"][1]["accepted"]
    assert (run_directory / "model.onnx").read_bytes() == (run_directory / "rounds/1/splitter/model.onnx").read_bytes()


def reject_all(candidates):
    return ["rejected by test"] * len(candidates)


def test_bootstrap_from_bundled_model_with_custom_validator(tmp_path, tiny_t5):
    config = Bootstrapping(generator=tiny_t5, validators=[reject_all])
    last_round = bootstrap([], CORPUS, tmp_path, config)["rounds"][1]
    assert last_round["accepted"] == 0
    assert last_round["drift"]["first"] == 0
    assert last_round["rejected"]["rejected by test"] > 0
    assert json.loads((tmp_path / "run.json").read_bytes())["settings"]["validators"] == ["reject_all"]


@pytest.mark.parametrize(
    ("specification", "invalid_tail", "expected_reason"),
    [
        ("length", "it", "too short"),
        ("novelty", "mice", "duplicate"),
        ("novelty", "big big rats", "repetition"),
        ("perplexity", "of the qzx whereas", "perplexity"),
        ("similarity=0.75", "a mortgage with a fixed interest rate from the bank", "off topic"),
        ("confidence", "mice, but in the hard winter of 1963 most of them moved to the coast", "splitter disagrees"),
    ],
)
def test_validator_rejects_invalid_tail(specification, invalid_tail, expected_reason):
    source = build_example("Owls often eat mice.", "mice")
    tails = ["small birds", invalid_tail]
    candidates = [Candidate(build_example(f"Owls often eat {tail}.", tail), source) for tail in tails]
    assert validate_candidates(candidates, [parse_validator(specification)]) == [None, expected_reason]


@pytest.mark.parametrize(
    ("specification", "expected"),
    [
        ("length", "Length(min_characters=3, max_words=16)"),
        ("novelty", "Novelty()"),
        ("perplexity=1.5", "Perplexity(max_ratio=1.5, model='distilbert/distilgpt2', device='auto')"),
        ("similarity", "Similarity(low=0.6, high=0.99, model='sentence-transformers/all-MiniLM-L6-v2', device='auto')"),
        ("confidence", "Confidence(min_confidence=0.5, model=None)"),
    ],
)
def test_validator_description_matches_stored_format(specification, expected):
    assert describe_validator(parse_validator(specification)) == expected


def test_select_top_documents_sorts_by_numeric_score():
    documents = [Document(index, "", {"Score": score}) for index, score in enumerate(["9", "10", 2])]
    assert [document.id for document in select_top_documents(documents, "score", 2)] == [1, 0]
