"""Reproduce the papers' experiments: python -m recipes.papers EXPERIMENT DATA WORK [ARGUMENT...]

EXPERIMENT is a key of `EXPERIMENTS`. Each writes its inputs to WORK, then prints and runs its commands. table2,
table2-five-epochs, drop and gsm8k pass further arguments to their command, as overriding options. The further
arguments of finetune-drop are the placements to run.
"""

import random
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, combinations
from pathlib import Path
from statistics import mean
from typing import Any

from recipes.data import load_atomic_triples, read_jsonl, read_lines
from recipes.splitter.scores import load_gold_sets
from sentwise.evaluation.statistics import format_difference, run_paired_test
from sentwise.facts.examples import build_example
from sentwise.io.writers import write_file

_TABLE1_TRIPLE_COUNT = 1200
_TABLE1_OPTIONS = {
    "t5": ["--arch", "t5", "--epochs", 1],
    "pointer": ["--base", "sentence-transformers/all-MiniLM-L6-v2", "--epochs", 3],
}
_FIVE_EPOCH_OPTIONS = ["--epochs", 5, "--arms", "none,random,splitter,bootstrap,spans", "--seeds", "0,1,2"]
_PROMPTED_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_PROMPTED_OPTIONS = {
    "drop": ["--arms", "plain,sentence,random", "--batch-size", 20],
    "gsm8k": ["--arms", "plain,questions", "--limit", 400, "--batch-size", 32],
}
_DROP_PASSAGE_COUNT = 100
_DROP_QUESTIONS_PER_PASSAGE = 5
_FINETUNED_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_DROP_PLACEMENTS = ("plain", "sentence", "pause")
_DROP_TRAINING_OPTIONS = ["--epochs", 1, "--batch-size", 1, "--accumulate", 1, "--learning-rate", 2e-4]
_DROP_TRAINING_OPTIONS += ["--limit", 80, "--max-length", 4096, "--held-out", 0]
_DROP_SCORING_OPTIONS = ["--chat", "--shots", 0, "--arms", "trained", "--batch-size", 100]


def run_cli(*arguments: object) -> None:
    """Print and run the sentwise command with `arguments`."""
    print("sentwise", shlex.join(map(str, arguments)), flush=True)
    subprocess.run([sys.executable, "-m", "sentwise", *map(str, arguments)], check=True)


def run_table1(data_directory: Path, work_directory: Path) -> None:
    """Train T5-base and a MiniLM pointer on the same verbalized triples, and evaluate both and the bundled model."""
    triples = load_atomic_triples(data_directory, "train_sample.tsv.gz")[:_TABLE1_TRIPLE_COUNT]
    graph_path = work_directory / "triples.jsonl"
    write_file(graph_path, ({"head": head, "relation": relation, "tail": tail} for head, relation, tail in triples))
    gold_sets = load_gold_sets(data_directory)
    gold_paths = {name: work_directory / f"{name}.jsonl" for name in ("atomic", "omcs")}
    for name, path in gold_paths.items():
        write_file(path, ({"sentence": gold.sentence, "tails": gold.tails} for gold in gold_sets[name]))
    for name, options in _TABLE1_OPTIONS.items():
        model_directory = work_directory / name
        if not model_directory.exists():
            run_cli("train", "--graph", graph_path, *options, "-o", model_directory)
        run_cli("evaluate", *gold_paths.values(), "--model", model_directory)
    run_cli("evaluate", *gold_paths.values())


def run_table2(data_directory: Path, work_directory: Path, *options: str) -> None:
    """Run `downstream` with `options` on ConceptNet's surface texts, ranked by weight, instead of the OMCS corpus."""
    corpus_rows = (
        {"text": row["surface"].replace("[[", "").replace("]]", "").lstrip("*"), "weight": row["weight"] or 0}
        for row in read_jsonl(data_directory / "corpora/conceptnet/surface.jsonl.gz")
    )
    write_file(work_directory / "omcs.jsonl", corpus_rows)
    corpus_options = ["--corpus", work_directory / "omcs.jsonl", "--presplit", "--score-field", "weight"]
    run_cli("downstream", *corpus_options, "--data", data_directory, *options, "-o", work_directory / "table2")


def run_five_epoch_table2(data_directory: Path, work_directory: Path, *options: str) -> None:
    """Run Table 2 with the five epochs of the first author's earlier code, and with the spans arm."""
    run_table2(data_directory, work_directory / "five-epochs", *map(str, _FIVE_EPOCH_OPTIONS), *options)


def run_prompt_comparison(task: str, data_directory: Path, work_directory: Path, *options: str) -> None:
    """Run `compare` with `options` on the few-shot `task`, which is "drop" or "gsm8k"."""
    # `--model` is repeatable, so a later value would add to the default instead of replacing it.
    model_options = [] if "--model" in options else ["--model", _PROMPTED_MODEL]
    task_options = ["--tasks", task, "--data", data_directory / "tasks", *_PROMPTED_OPTIONS[task]]
    run_cli("compare", *model_options, *task_options, *options, "-o", work_directory / task)


def _read_drop_passages(path: Path) -> list[list[dict[str, Any]]]:
    """Return the rows of a DROP file, grouped by passage."""
    rows_by_passage = defaultdict(list)
    for row in read_jsonl(path):
        rows_by_passage[row["passage"]].append(row)
    return list(rows_by_passage.values())


def _write_drop_sample(data_directory: Path, task_directory: Path) -> None:
    """Write DROP with several questions on each of a random sample of passages, which share a prefill."""
    passages = _read_drop_passages(data_directory / "tasks/drop/dev.jsonl.gz")
    rng = random.Random(0)
    eligible = [rows for rows in passages if len(rows) >= _DROP_QUESTIONS_PER_PASSAGE]
    samples = [rng.sample(rows, _DROP_QUESTIONS_PER_PASSAGE) for rows in rng.sample(eligible, _DROP_PASSAGE_COUNT)]
    write_file(task_directory / "dev.jsonl", chain.from_iterable(samples))
    shutil.copyfile(data_directory / "tasks/drop/train.jsonl.gz", task_directory / "train.jsonl.gz")


def _read_passage_scores(run_directory: Path) -> dict[str, list[float]]:
    """Return each arm's mean F1 on each passage of a `compare` run on DROP. An unfinished response scores 0."""
    rows = list(read_jsonl(run_directory / "answers.jsonl"))
    passages = {row["item"]: str(row["prompt"]).rpartition("Question: ")[0] for row in rows if row["arm"] == "plain"}
    scores = defaultdict(lambda: defaultdict(list))
    for row in rows:
        scores[row["arm"]][passages[row["item"]]].append(row["score"] or 0.0)
    return {arm: [mean(by_passage[passage]) for passage in sorted(by_passage)] for arm, by_passage in scores.items()}


def _print_passage_scores(scores_by_arm: dict[str, list[float]]) -> None:
    """Print each arm's F1, and the paired differences. Questions on one passage are not independent."""
    for arm, scores in scores_by_arm.items():
        print(f"{arm}: F1 {100 * mean(scores):.1f}")
    for control, arm in combinations(scores_by_arm, 2):
        test = run_paired_test(scores_by_arm[arm], scores_by_arm[control])
        print(f"{arm} − {control}, 95% interval over passages: {format_difference(test._asdict(), scale=100)}")


def run_drop_comparison(data_directory: Path, work_directory: Path, *options: str) -> None:
    """Run `compare` with `options` on the DROP sample."""
    _write_drop_sample(data_directory, work_directory / "tasks/drop")
    run_prompt_comparison("drop", work_directory, work_directory, *options)
    _print_passage_scores(_read_passage_scores(work_directory / "drop"))


def _write_ade_splits(data_directory: Path, work_directory: Path) -> None:
    """Partition the ADE corpus by PMID into unlabelled text (odd IDs), a validation set and a test set."""
    entities = defaultdict(set)
    for line in read_lines(data_directory / "spans/ade/DRUG-AE.rel.gz"):
        pmid_text, sentence, effect, _, _, drug, *_ = line.split("|")
        entities[int(pmid_text), sentence] |= {effect, drug}
    corpus_rows = [{"id": pmid, "text": sentence} for pmid, sentence in entities if pmid % 2 == 1]
    write_file(work_directory / "ade.jsonl", random.Random(0).sample(corpus_rows, len(corpus_rows)))
    for file_name, remainder in ("validation.jsonl", 0), ("test.jsonl", 2):
        gold_rows = [
            {"sentence": sentence, "tails": sorted(tail for tail in tails if build_example(sentence, tail))}
            for (pmid, sentence), tails in entities.items()
            if pmid % 4 == remainder
        ]
        write_file(work_directory / file_name, (row for row in gold_rows if row["tails"]))


def run_domain_adaptation(data_directory: Path, work_directory: Path) -> None:
    """Bootstrap with MedLAMA's triples on ADE's case reports, and evaluate each round."""
    _write_ade_splits(data_directory, work_directory)
    graph_directory = data_directory / "graphs/medlama"
    run_directory = work_directory / "adapted"
    options = [option for path in sorted(graph_directory.glob("*_1000.csv")) for option in ("--graph", path)]
    options += ["--head", "head_name", "--relation", "rel", "--tail", "tail_names"]
    options += ["--templates", graph_directory / "prompts.csv"]
    options += ["--corpus", work_directory / "ade.jsonl", "--presplit", "--gold", work_directory / "validation.jsonl"]
    options += ["--epochs", 1, "--generator", "google-t5/t5-small", "--max-facts", 600]
    run_cli("bootstrap", *options, "-o", run_directory)
    test_path = work_directory / "test.jsonl"
    run_cli("evaluate", test_path)
    for round_index in range(2):
        run_cli("evaluate", test_path, "--model", run_directory / f"rounds/{round_index}/splitter")


def run_finetune(data_directory: Path, work_directory: Path) -> None:
    """Fine-tune SmolLM2-135M on Dolly with and without delimiters, and measure attention on OpenAssistant responses."""
    chats_path = data_directory / "chats/dolly/chats.jsonl.gz"
    options = ["--model", _FINETUNED_MODEL, "--limit", 400, "--held-out", 60, "--max-length", 192]
    options += ["--batch-size", 1, "--accumulate", 8, "--learning-rate", 2e-4]
    for placement in ("sentence", "plain"):
        if not (work_directory / placement).exists():
            run_cli("finetune", chats_path, *options, "--placement", placement, "-o", work_directory / placement)
    chats = read_jsonl(data_directory / "chats/oasst1_en/chats.jsonl.gz")
    responses = dict.fromkeys(chat["messages"][1]["content"] for chat in chats)
    responses_path = work_directory / "answers.jsonl"
    write_file(responses_path, ({"text": text} for text in responses))
    options = ["--model", _FINETUNED_MODEL, "--model", work_directory / "sentence", "--limit", 80, "--max-length", 160]
    run_cli("attention", responses_path, *options, "-o", work_directory / "attention")


def _iter_drop_chats(data_directory: Path) -> Iterator[dict[str, Any]]:
    """Yield DROP's training questions as multi-turn chats, with the zero-shot prompts of `compare`.

    Only the first turn contains the passage. One chat per question would have six times as many tokens.
    """
    from sentwise.experiments.delimiters.task_specs import BUILTIN_TASK_SPECS  # This imports lm-evaluation-harness.

    for rows in _read_drop_passages(data_directory / "tasks/drop/train.jsonl.gz"):
        problems = list(map(BUILTIN_TASK_SPECS["drop"].parse_row, rows))
        random.Random(0).shuffle(problems)
        messages = []
        for prompt, target, _ in problems:
            content = prompt[prompt.rindex("Question: ") :] if messages else prompt
            messages += [{"role": "user", "content": content}, {"role": "assistant", "content": target}]
        yield {"messages": messages}


def run_drop_finetuning(data_directory: Path, work_directory: Path, *placements: str) -> None:
    """Fine-tune SmolLM2-135M on DROP with each of `placements`, and score each model with its own."""
    experiment_directory = work_directory / "finetune-drop"
    chats_path = experiment_directory / "chats.jsonl"
    write_file(chats_path, _iter_drop_chats(data_directory))
    _write_drop_sample(data_directory, experiment_directory / "tasks/drop")
    scores_by_placement = {}
    for placement in placements or _DROP_PLACEMENTS:
        model_directory = experiment_directory / placement / "model"
        run_directory = experiment_directory / placement / "compare"
        if not model_directory.exists():
            options = ["--model", _FINETUNED_MODEL, "--placement", placement, *_DROP_TRAINING_OPTIONS]
            run_cli("finetune", chats_path, *options, "-o", model_directory)
        options = ["--model", model_directory, "--tasks", "drop", "--data", experiment_directory / "tasks"]
        run_cli("compare", *options, *_DROP_SCORING_OPTIONS, "-o", run_directory)
        scores_by_placement[placement] = _read_passage_scores(run_directory)["trained"]
    _print_passage_scores(scores_by_placement)


EXPERIMENTS = {
    "table1": run_table1,
    "table2": run_table2,
    "table2-five-epochs": run_five_epoch_table2,
    "domain": run_domain_adaptation,
    "drop": run_drop_comparison,
    "gsm8k": partial(run_prompt_comparison, "gsm8k"),
    "finetune": run_finetune,
    "finetune-drop": run_drop_finetuning,
}

if __name__ == "__main__":
    EXPERIMENTS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]), *sys.argv[4:])
