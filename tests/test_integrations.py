import datasets
import pandas
import pytest
import spacy
from conftest import EXAMPLES, read_jsonl, run_cli, write_jsonl
from datatrove.data import Document
from datatrove.executor import LocalPipelineExecutor

from sentwise import Segmenter, Splitter
from sentwise.corpus.steps import MarkStep, SentencesStep, SplitStep

TEXT = "Hello there! Owls eat mice and voles."


def test_datasets_map_with_multiple_processes():
    segmenter = Segmenter()
    splitter = Splitter()
    text = (EXAMPLES / "garden.txt").read_text()
    # This call starts threads that do not exist in a forked child process.
    expected_tails = [fact.tail for fact in splitter.split(text)]

    def annotate_row(row):
        return {
            "count": len(segmenter.segment(row["text"])),
            "tails": [fact.tail for fact in splitter.split(row["text"])],
        }

    dataset = datasets.Dataset.from_dict({"text": [text] * 4}).map(annotate_row, num_proc=2)
    assert (list(dataset["count"]), list(dataset["tails"])) == ([14] * 4, [expected_tails] * 4)


@pytest.mark.parametrize(("suffix", "loader"), [("jsonl", "json"), ("parquet", "parquet")])
def test_output_loads_in_datasets_and_pandas(tmp_path, suffix, loader):
    path = tmp_path / f"facts.{suffix}"
    run_cli(
        "split", write_jsonl(tmp_path / "a.jsonl", [{"text": TEXT, "url": "u"}]), "--spans", "--keep-all", "-o", path
    )
    row = datasets.load_dataset(loader, data_files=str(path), split="train", cache_dir=tmp_path)[1]
    assert (row["tail"], row["meta"]) == ("mice and voles", {"url": "u"})
    assert "mice and voles" in [span["text"] for span in row["spans"]]
    frame = pandas.read_json(path, lines=True) if suffix == "jsonl" else pandas.read_parquet(path)
    assert frame["tail"].dropna().tolist() == ["mice and voles"]


def test_spacy_component_sets_sentences_and_span_groups():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentwise")
    doc, empty_doc = nlp.pipe([TEXT, ""])
    assert [sentence.text for sentence in doc.sents] == ["Hello there!", "Owls eat mice and voles."]
    assert [span.text for span in doc.spans["tails"]] == ["mice and voles"]
    assert {"Owls", "mice and voles"} <= {span.text for span in doc.spans["facts"]}
    assert not empty_doc.spans["tails"]


def test_steps_run_in_custom_datatrove_pipeline(tmp_path):
    def write_documents(documents, rank, world_size):
        write_jsonl(tmp_path / "output.jsonl", [{"text": document.text, **document.metadata} for document in documents])

    pipeline = [[Document(TEXT, "a")], SentencesStep(), SplitStep(), MarkStep(delimiter="|"), write_documents]
    LocalPipelineExecutor(pipeline, logging_dir=str(tmp_path)).run()
    [row] = read_jsonl(tmp_path / "output.jsonl")
    assert (row["text"], len(row["sentences"])) == ("Hello there!| Owls eat mice and voles.|", 2)
    assert [fact["tail"] for fact in row["facts"]] == ["mice and voles"]


def test_notebook_html_escapes_text(segmenter, splitter):
    text = "Owls eat <b>mice</b>."
    for html in (segmenter.segment(text)._repr_html_(), splitter.split(text, keep_all=True)._repr_html_()):
        assert "Owls" in html
        assert "<b>" not in html
