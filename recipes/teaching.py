"""Measure `teach` on people's questions: python -m recipes.teaching DATA WORK [FIRST LAST] [OPTIONS]

It trains on passages FIRST to LAST of a data set in DATA/teach, and prints the scores, the verdict, the increase of the
loss on unrelated prose, and the CPU time. `Teaching` was tuned on passages 100 to 199 of squad_200.
"""

import argparse
import time
from pathlib import Path
from typing import Any

from recipes.data import configure_logging, read_jsonl
from sentwise.evaluation.answers import GoldQuestion
from sentwise.experiments.teach.evaluation import load_bundled_other_texts
from sentwise.experiments.teach.report import format_results
from sentwise.experiments.teach.run import Teaching, teach
from sentwise.records import Document

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS_PER_PASSAGE = 4000
WIKIPEDIA_STRIDE = 33
WIKIPEDIA_PASSAGE_COUNT = 24
MAX_UNANSWERABLE_COUNT = 200


def parse_arguments() -> argparse.Namespace:
    """Parse the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with teach/ and corpora/wikipedia")
    parser.add_argument("output", type=Path, help="the run directory")
    parser.add_argument("first", type=int, nargs="?", default=0, help="the index of the first passage")
    parser.add_argument("last", type=int, nargs="?", default=79, help="the index of the last passage, inclusive")
    parser.add_argument("--dataset", choices=["squad_200", "wiki_2025"], default="squad_200")
    parser.add_argument("--tokens-per-passage", type=int, default=TOKENS_PER_PASSAGE)
    parser.add_argument(
        "--controls", nargs="*", default=["rows", "random", "raw"], help="rows is GPT-4.1's text on squad_200"
    )
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--lora", type=int)
    parser.add_argument("--abstain", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--full-sentences", action="store_true")
    parser.add_argument("--no-ask", action="store_true", help="do not compare with retrieval")
    return parser.parse_args()


def extract_questions(passages: list[dict[str, Any]]) -> list[GoldQuestion]:
    """Return the questions of `passages`, with the passage's title, if any, as the topic."""
    return [
        GoldQuestion(question["question"], question.get("answers") or [question["answer"]], passage.get("title"))
        for passage in passages
        for question in passage["questions"]
    ]


def select_unanswerable_questions(passages: list[dict[str, Any]], taught: list[dict[str, Any]]) -> list[GoldQuestion]:
    """Return the first questions on the other `passages` of the articles in `taught`, without their answers."""
    titles = {passage.get("title") for passage in taught}
    untaught = [passage for passage in passages if passage not in taught and passage.get("title") in titles]
    return [question._replace(answers=[]) for question in extract_questions(untaught)[:MAX_UNANSWERABLE_COUNT]]


def read_generated_rows(
    data_directory: Path, selection: slice, passages: list[dict[str, Any]]
) -> list[tuple[str, str]]:
    """Return the (topic, text) pairs that GPT-4.1 wrote on `passages`, which are the `selection` of squad_200."""
    generations = read_jsonl(data_directory / "teach/squad_200/llm_written.jsonl.gz")[selection]
    return [
        (passage["title"], text)
        for passage, generation in zip(passages, generations, strict=True)
        for text in generation["gpt41_implications"]
    ]


def main() -> None:
    """Run `teach`. Forgetting is measured on the bundled paragraphs and on Wikipedia passages."""
    arguments = parse_arguments()
    selection = slice(arguments.first, arguments.last + 1)
    all_passages = read_jsonl(arguments.data / "teach" / arguments.dataset / "passages.jsonl.gz")
    passages = all_passages[selection]
    controls = [name for name in arguments.controls if name != "rows" or arguments.dataset == "squad_200"]
    wikipedia_passages = read_jsonl(arguments.data / "corpora/wikipedia/passages.jsonl.gz")[::WIKIPEDIA_STRIDE]
    wikipedia_texts = [passage["text"] for passage in wikipedia_passages[:WIKIPEDIA_PASSAGE_COUNT]]
    config = Teaching(
        model=arguments.model,
        tokens=arguments.tokens_per_passage * len(passages),
        controls=controls,
        compare_with_ask=not arguments.no_ask,
        abstain=arguments.abstain,
        full_sentences=arguments.full_sentences,
        lora=arguments.lora,
    )
    results = teach(
        [Document(passage["id"], passage["text"], {"title": passage.get("title")}) for passage in passages],
        arguments.output,
        config,
        questions=extract_questions(passages),
        unanswerable=select_unanswerable_questions(all_passages, passages),
        other=load_bundled_other_texts() + wikipedia_texts,
        rows=read_generated_rows(arguments.data, selection, passages) if "rows" in controls else (),
    )
    print(format_results(results))
    print(f"loss increase on unrelated prose: {results['arms']['base']['quiz_minus']['other_loss']['difference']}")
    print(f"CPU time: {time.process_time():.0f} s")


if __name__ == "__main__":
    configure_logging()
    main()
