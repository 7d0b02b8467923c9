import pytest
from conftest import EXAMPLES, read_jsonl, run_cli, write_jsonl

from sentwise import Splitter
from sentwise.jobs.export import Exporter
from sentwise.jobs.rows import build_fact_row

SPANS = [{"start": 13, "end": 17}, {"start": 27, "end": 34}, {"start": 29, "end": 34}]
FACT = {
    "id": 1,
    "start": 10,
    "end": 35,
    "sentence": "In 1990 Ada sold a house.",
    "tail": "a house",
    "tail_start": 27,
    "spans": SPANS,
}


def export_rows(rows, **options):
    exporter = Exporter(**options)
    return list(exporter.iter_rows(map(exporter.parse_row, rows)))


@pytest.mark.parametrize(
    ("style", "expected_pairs"),
    [
        ("completion", [("In 1990 Ada sold", " a house.")]),
        ("t5", [("In 1990 Ada sold <extra_id_0>.", "<extra_id_0> a house <extra_id_1>")]),
        (
            "blank",
            [
                ("In ____ Ada sold a house.", " 1990"),
                ("In 1990 Ada sold ____.", " a house"),
                ("In 1990 Ada sold a ____.", " house"),
            ],
        ),
        (
            "t5-spans",
            [("In <extra_id_0> Ada sold a <extra_id_1>.", "<extra_id_0> 1990 <extra_id_1> house <extra_id_2>")],
        ),
    ],
)
def test_style_formats_and_deduplicates_rows(style, expected_pairs):
    assert [tuple(row.values())[:2] for row in export_rows([FACT, FACT | {"id": 2}], style=style)] == expected_pairs


def export_text(text, **options):
    rows = [build_fact_row(fact, 1, spans=True) for fact in Splitter(spans=True).split(text)]
    return [tuple(row.values())[:2] for row in export_rows(rows, **options)]


def test_markup_and_line_breaks_are_stripped():
    text = "- **Barn owls** eat\n  [mice](https://example.org/a_(b)) and `voles`."
    assert export_text(text) == [("Barn owls eat", " mice and voles.")]
    blanks = export_text(text, style="blank")
    assert {prompt.replace(" ____", answer).replace("____", answer[1:]) for prompt, answer in blanks} == {
        "Barn owls eat mice and voles."
    }


@pytest.mark.parametrize(
    "text",
    [
        "The installer is at https://example.org/setup.",
        "The server accepts three options:",
        "The following example opens a file.",
        "This guide covers the basic commands.",
        "This site uses cookies to count visits.",
        "The hall is next to the hall.",
        "Owls eat " + "mice and " * 20_000 + "voles.",
    ],
    ids=lambda text: text[:20],
)
def test_uninformative_sentences_are_filtered_out(text):
    assert export_text(text) == export_text(text, cut="random") == []


def test_random_cut_samples_every_word_boundary():
    rows = [export_rows([FACT], cut="random", seed=seed)[0] for seed in range(60)]
    assert {row["prompt"] + row["completion"] for row in rows} == {FACT["sentence"]}
    assert len({row["prompt"] for row in rows}) == 5


def test_generated_rows_are_opt_in_and_labelled():
    generated = FACT | {"origin": "generated", "round": 2}
    assert export_rows([generated]) == []
    assert [(row["origin"], row["round"]) for row in export_rows([generated], include_generated=True)] == [
        ("generated", 2)
    ]


def test_validation_split_is_by_document(tmp_path):
    facts = [
        FACT | {"id": index // 3, "sentence": FACT["sentence"].replace("1990", str(1900 + index))}
        for index in range(90)
    ]
    run_cli("export", write_jsonl(tmp_path / "f.jsonl", facts), "--validation", 0.3, "-o", tmp_path / "data")
    train_ids = [row["id"] for row in read_jsonl(tmp_path / "data/train.jsonl")]
    validation_ids = [row["id"] for row in read_jsonl(tmp_path / "data/validation.jsonl")]
    assert len(train_ids) + len(validation_ids) == 90
    assert validation_ids
    assert not set(train_ids) & set(validation_ids)


def test_output_is_independent_of_input_format(tmp_path):
    pytest.importorskip("pyarrow")
    outputs = set()
    for suffix in ("jsonl.gz", "json", "csv", "parquet"):
        run_cli("split", EXAMPLES / "notes.md", "--spans", "-o", tmp_path / f"facts.{suffix}")
        outputs.add(run_cli("export", tmp_path / f"facts.{suffix}", "--style", "blank").stdout)
    [output] = outputs
    assert b"Barn owls eat ____." in output


def test_sft_trainer_accepts_exported_rows(tmp_path, small_chat_model):
    from datasets import load_dataset
    from trl import SFTConfig, SFTTrainer

    run_cli("export", write_jsonl(tmp_path / "f.jsonl", [FACT]), "-o", tmp_path / "train.jsonl")
    dataset = load_dataset("json", data_files=str(tmp_path / "train.jsonl"), split="train", cache_dir=tmp_path)
    trainer = SFTTrainer(
        small_chat_model, SFTConfig(tmp_path, use_cpu=True, bf16=False, report_to="none"), train_dataset=dataset
    )
    labels = next(iter(trainer.get_train_dataloader()))["labels"][0]
    assert trainer.processing_class.decode(labels[labels >= 0], skip_special_tokens=True) == " a house."
