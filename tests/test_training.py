import json
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from commands import invoke_cli_jsonl
from conftest import EXAMPLES, find_free_port
from onnxruntime import InferenceSession
from test_splitter import SENTENCES_WITHOUT_FACTS, generate_random_sentences
from tiny_t5 import save_tiny_t5
from transformers import AutoModel

from sentwise import Segmenter, SentwiseError, Splitter
from sentwise.evaluation.metrics import build_gold_text
from sentwise.facts.examples import build_example
from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY, CHANNEL_COUNT
from sentwise.facts.predictions import SplitPrediction
from sentwise.facts.t5 import locate_answer
from sentwise.io.storage.manifests import MODEL_MANIFEST, write_manifest
from sentwise.learning.networks.recurrent import RecurrentNetwork
from sentwise.learning.networks.serialization import load_word_encoder, save_network
from sentwise.learning.segmenter.train import train_segmenter
from sentwise.learning.splitter.pointer import PointerTrainer
from sentwise.learning.splitter.train import SplitterTrainingConfig, train_splitter
from sentwise.lm.loading import load_pretrained
from sentwise.neural.gpu import build_float_graph
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT, WORD_PATTERN

NOUNS = "salt iron wood glass paper stone wool clay sand milk rice tea".split()
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def small_encoder(tmp_path_factory):
    """The directory of pretrained MiniLM, truncated to one layer."""
    model_directory = tmp_path_factory.mktemp("encoder")
    for component in load_pretrained(AutoModel, MINILM, num_hidden_layers=1):
        component.save_pretrained(model_directory)
    return str(model_directory)


def build_synthetic_examples(count, seed=0):
    """Return examples whose tail is the last word of a noun phrase, which no model predicts without training."""
    rng = random.Random(seed)
    examples = []
    for _ in range(count):
        subject, modifier, tail = rng.sample(NOUNS, 3)
        examples.append(build_example(f"The {subject} holds some {modifier} {tail}.", tail))
    return examples


def encode_synthetic_batch(encoder):
    return encoder.encode([WORD_PATTERN.findall(example.sentence) for example in build_synthetic_examples(8)])


def compute_accuracy(model_directory, examples):
    sentences = [example.sentence for example in examples]
    predictions = Splitter(model_directory).split_many(sentences, presplit=True, keep_all=True)
    return np.mean([facts[0].tail == example.tail for facts, example in zip(predictions, examples, strict=True)])


def predict_span_texts(model_directory, sentence):
    [fact] = Splitter(model_directory, spans=True).split(sentence)
    return [span.text for span in fact.spans]


def assert_onnx_matches_torch(network, encoder, model_directory, tolerance):
    """Assert that the scores match within the relative `tolerance`, and do not depend on the batch."""
    batch = encode_synthetic_batch(encoder)
    compute_scores = Splitter(model_directory)._model.scorer
    with torch.no_grad():
        expected = network.eval()(torch.tensor(batch[..., :EMBEDDING_COLUMN_COUNT])).numpy()
    assert np.abs(compute_scores(batch) - expected).max() < tolerance * np.abs(expected).max()
    assert np.array_equal(compute_scores(batch)[:1], compute_scores(batch[:1]))


def test_recurrent_onnx_round_trip(tmp_path):
    torch.manual_seed(0)
    encoder = load_word_encoder(BUNDLED_SPLITTER_DIRECTORY)
    network = RecurrentNetwork(
        vocabulary_size=31_000, embedding_size=14, hidden_size=10, layer_count=2, channel_count=CHANNEL_COUNT
    )
    save_network(network, encoder, tmp_path)
    write_manifest(tmp_path / MODEL_MANIFEST, "splitter", arch="pointer", window=512, spans=False)
    assert_onnx_matches_torch(network, encoder, tmp_path, 0.03)
    assert_onnx_matches_torch(PointerTrainer(tmp_path).network, encoder, tmp_path, 0.03)


def test_float_graph_matches_int8_graph():
    pointer = Splitter()._model
    batch = encode_synthetic_batch(pointer.encoder)
    session = InferenceSession(build_float_graph(BUNDLED_SPLITTER_DIRECTORY / "model.onnx"))
    [scores] = session.run(None, {"words": batch[..., :EMBEDDING_COLUMN_COUNT].copy()})
    assert np.abs(scores - pointer.scorer(batch)).max() < 0.03 * np.abs(scores).max()


def test_pointer_training_is_deterministic(tmp_path):
    for name in ("first", "second"):
        train_splitter(build_synthetic_examples(30), tmp_path / name, SplitterTrainingConfig(epochs=1))
    assert (tmp_path / "first/model.onnx").read_bytes() == (tmp_path / "second/model.onnx").read_bytes()


def test_pointer_training_limits_forgetting(tmp_path):
    model_directory = tmp_path / "model"
    train_splitter(build_synthetic_examples(200), model_directory, SplitterTrainingConfig(epochs=3))
    test_examples = build_synthetic_examples(50, seed=1)
    assert compute_accuracy(None, test_examples) < 0.2
    assert compute_accuracy(model_directory, test_examples) > 0.9
    assert not any(Splitter(model_directory).split_many(SENTENCES_WITHOUT_FACTS))
    sentence = "Ada moved to Oslo in 1990."
    assert predict_span_texts(model_directory, sentence) == predict_span_texts(None, sentence) != []
    with pytest.raises(SentwiseError, match="not an empty directory"):
        train_splitter(build_synthetic_examples(5), model_directory)


def test_export_excludes_mixed_precision(tmp_path, monkeypatch, small_encoder):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    train_splitter(build_synthetic_examples(4), tmp_path, SplitterTrainingConfig(base=small_encoder, epochs=1))
    assert AcceleratorState().mixed_precision == "bf16"
    trainer = PointerTrainer(tmp_path)
    assert_onnx_matches_torch(trainer.network, trainer.encoder, tmp_path, 0.05)


def test_pointer_training_from_pretrained_encoder(tmp_path, small_encoder):
    train_splitter(build_synthetic_examples(200), tmp_path, SplitterTrainingConfig(base=small_encoder, epochs=2))
    assert compute_accuracy(tmp_path, build_synthetic_examples(50, seed=1)) > 0.9
    trainer = PointerTrainer(tmp_path)
    assert_onnx_matches_torch(trainer.network, trainer.encoder, tmp_path, 0.05)
    assert predict_span_texts(tmp_path, "The tea holds some clay salt.") == ["salt"]
    predictions = Splitter(tmp_path).split_many(generate_random_sentences(20), presplit=True, keep_all=True)
    assert sum(map(len, predictions)) == 20


def test_invalid_export_raises_and_leaves_no_output(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "sentwise.learning.networks.serialization.export_recurrent", lambda _, path: path.write_text("?")
    )
    with pytest.raises(SentwiseError, match="exported model failed to run"):
        train_splitter(build_synthetic_examples(5), tmp_path / "model", SplitterTrainingConfig(epochs=1))
    assert not list(tmp_path.iterdir())


def test_unloadable_cuda_provider_raises(monkeypatch, capsys):
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CUDAExecutionProvider"])
    with pytest.raises(SentwiseError, match="cannot use device 'cuda'"):
        Splitter(device="cuda")
    assert capsys.readouterr().out == ""


def test_t5_training_accuracy(tmp_path, tmp_path_factory):
    base = save_tiny_t5(tmp_path_factory.mktemp("t5"), " ".join(["The holds some", *NOUNS]))
    config = SplitterTrainingConfig(arch="t5", base=base, epochs=12, learning_rate=1e-2)
    train_splitter(build_synthetic_examples(400), tmp_path, config)
    assert compute_accuracy(tmp_path, build_synthetic_examples(30, seed=1)) > 0.7
    assert not list(tmp_path.glob("*.bin"))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("cats", SplitPrediction(15, 0.5)),
        ("chase", SplitPrediction(spans=[(9, 14, 0.5)])),
        ("cat", SplitPrediction(discarded=True)),
        ("Big cats chase cats", SplitPrediction(discarded=True)),
        ("", SplitPrediction()),
    ],
)
def test_locate_answer_requires_word_boundaries(answer, expected):
    assert locate_answer("Big cats chase cats.", answer, 0.5) == expected


def test_train_command_with_two_processes(tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launcher += ["--master-addr", "127.0.0.1", "--master-port", str(find_free_port())]
    options = ["--graph", EXAMPLES / "graph.tsv", "--templates", EXAMPLES / "templates.txt"]
    options += ["--epochs", "4", "--device", "cpu"]
    subprocess.run([*launcher, "-m", "sentwise", "train", *options, "-o", tmp_path / "model"], check=True)
    manifest = json.loads((tmp_path / "model/sentwise.json").read_text())
    assert manifest["format_version"] == 1
    assert manifest["training"]["sentences"] == 13
    assert "sentwise split --model" in (tmp_path / "model/README.md").read_text()
    rows = invoke_cli_jsonl("split", EXAMPLES / "garden.txt", "--model", tmp_path / "model")
    assert "cutting weeds" in [row["tail"] for row in rows]


def test_segmenter_training_on_custom_abbreviation(tmp_path):
    def build_sentences(noun, city):
        return [f"The {noun} went to the warehse. {city} on Monday.", f"It held {noun}."]

    passages = [build_sentences(noun, city) for noun in NOUNS for city in ("Leeds", "York", "Derby")]
    train_segmenter([build_gold_text(" ".join(sentences), sentences) for sentences in passages], tmp_path)
    expected = [*build_sentences("coal", "Bristol"), "Dr. Lee signed for it.", "Was it late?"]
    assert [sentence.text for sentence in Segmenter(tmp_path).segment(" ".join(expected))] == expected
    assert len(Segmenter().segment(" ".join(expected))) == 5
