import json
import random
import shutil
from unittest.mock import Mock

import pytest
import torch
from accelerate import Accelerator
from commands import invoke_cli
from conftest import EXAMPLES, read_jsonl, write_jsonl
from test_chats import TEMPLATES, TOOL_CALL_CHAT, TURNS
from tiny_models import build_model
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import AutoModelForCausalLM
from trl import SFTConfig
from trl.kernels import ChunkedLogProbFunction

from sentwise import SentwiseError, mark
from sentwise.experiments.delimiters.compare import CompareConfig, compare
from sentwise.experiments.delimiters.finetune import FinetuneConfig, _add_delimiter_token, finetune, finetune_files
from sentwise.lm.chat.reader import read_chats
from sentwise.lm.inference.backends import BackendConfig, open_backend
from sentwise.lm.inference.types import Request
from sentwise.lm.loading import load_pretrained
from sentwise.lm.training import causal, loop

CHATS = read_chats(EXAMPLES / "chats.jsonl", "<seg>")


@pytest.fixture(scope="module")
def tiny_chat_model(tmp_path_factory):
    """The directory of a random Llama with tied embeddings and one token per byte."""
    model, tokenizer = build_model("llama")
    model.config.tie_word_embeddings = True
    model.lm_head.weight = model.get_input_embeddings().weight
    model_directory = tmp_path_factory.mktemp("base")
    model.save_pretrained(model_directory)
    tokenizer.save_pretrained(model_directory)
    return str(model_directory)


@pytest.mark.parametrize("lora_rank", [None, 2])
def test_delimiter_embedding_is_trained_and_saved(tmp_path, tiny_chat_model, lora_rank, monkeypatch):
    monkeypatch.delenv("CI", raising=False)  # TRL sends no telemetry if this variable is set.
    monkeypatch.setattr("trl.trainer.base_trainer.send_telemetry", lambda *_, **__: pytest.fail("telemetry was sent"))
    config = FinetuneConfig(model=tiny_chat_model, lora=lora_rank, epochs=3, accumulate=1, learning_rate=1e-3)
    report = finetune(CHATS, tmp_path, config)
    assert report["after"]["loss"] < report["before"]["loss"]
    base_model, tokenizer = load_pretrained(AutoModelForCausalLM, tiny_chat_model)
    delimiter_id = _add_delimiter_token(base_model, tokenizer, "<seg>")
    model, tokenizer = load_pretrained(AutoModelForCausalLM, tmp_path)
    assert tokenizer.encode("Hi.<seg> Go", add_special_tokens=False)[3] == delimiter_id
    initial_embeddings = base_model.get_input_embeddings().weight
    trained_embeddings = model.get_input_embeddings().weight
    assert not torch.allclose(initial_embeddings[delimiter_id], trained_embeddings[delimiter_id], atol=1e-4)
    assert torch.equal(initial_embeddings[:delimiter_id], trained_embeddings[:delimiter_id]) == bool(lora_rank)
    assert torch.equal(trained_embeddings[delimiter_id], model.get_output_embeddings().weight[delimiter_id])
    backend = open_backend(BackendConfig(model=str(tmp_path), preserved_tokens=["<seg>"]))
    backend._model.generate_tokens = lambda prompts: [(0, [delimiter_id, tokenizer.bos_token_id], True)]
    [(_, response)] = backend.run_requests([Request("Hi.", max_new_tokens=2)])
    assert response.output == "<seg>"


@pytest.mark.parametrize("placement", ["plain", "sentence", "pause"])
def test_trained_arm_marks_prompts_as_in_training(tmp_path, tiny_chat_model, placement):
    finetune(
        CHATS[:1], tmp_path / "tuned", FinetuneConfig(model=tiny_chat_model, placement=placement, delimiter="<end>")
    )
    questions_path = write_jsonl(tmp_path / "q.jsonl", [{"question": "It is late. Why?", "answer": "No idea"}])
    options = {"tasks": [str(questions_path)], "arms": ["trained"], "chat": True, "max_tokens": 1}
    compare(CompareConfig(model=str(tmp_path / "tuned"), **options), tmp_path / "run")
    plain_row, trained_row = read_jsonl(tmp_path / "run/answers.jsonl")
    expected = plain_row["prompt"] if placement == "plain" else mark(plain_row["prompt"], "<end>", placement=placement)
    assert trained_row["prompt"] == expected
    assert trained_row["prompt_tokens"] - plain_row["prompt_tokens"] == expected.count("<end>")
    with pytest.raises(SentwiseError, match=r"arm 'trained' requires an output directory of `finetune`, got .*base"):
        compare(CompareConfig(model=tiny_chat_model, **options), tmp_path / "base-run")


def test_template_without_system_role_or_tools_accepts_quiz_rows(tmp_path, small_chat_model):
    model_directory = shutil.copytree(small_chat_model, tmp_path / "model")
    (model_directory / "chat_template.jinja").write_text(TEMPLATES["gemma"])
    messages = [{"role": "system", "content": "Be brief."}, *TURNS[:2]]
    quiz_row = {"id": "a", "start": 0, "end": 4, "topic": "Owls", "messages": messages}
    path = write_jsonl(tmp_path / "quiz.jsonl", [quiz_row, {"messages": TOOL_CALL_CHAT}])
    config = FinetuneConfig(model=str(model_directory))
    with pytest.raises(SentwiseError, match=r"quiz.jsonl.*2.*chat template"):
        finetune_files(path, tmp_path / "tuned", config)
    errors = []
    report = finetune_files(path, tmp_path / "tuned", config, on_error=errors.append)
    assert report["trained_on"] == 1
    assert len(errors) == 1


def test_batch_size_is_unchanged_on_multiple_gpus_without_launcher(small_chat_model, monkeypatch):
    """By default, the trainer multiplies the batch size by the GPU count."""

    def build_four_gpu_config(*arguments, **options):
        config = SFTConfig(*arguments, **options)
        config._n_gpu = 4
        assert config.train_batch_size == 4 * 2
        return config

    def raise_batch_size(model, config, **_):
        raise StopIteration(config.train_batch_size)

    monkeypatch.setattr(causal, "SFTConfig", build_four_gpu_config)
    model, tokenizer = load_pretrained(AutoModelForCausalLM, small_chat_model)
    with pytest.raises(StopIteration, match=r"^2$"):
        causal.train_causal_lm(
            model,
            tokenizer,
            [],
            lora_rank=None,
            device="cpu",
            trainer_factory=raise_batch_size,
            per_device_train_batch_size=2,
        )


def test_logits_are_computed_only_at_labelled_positions(tiny_chat_model, monkeypatch, caplog):
    model, tokenizer = load_pretrained(AutoModelForCausalLM, tiny_chat_model)
    row = {"input_ids": list(range(10, 110)), "labels": [-100] * 97 + [107, 108, 109]}
    expected_loss = model(**{name: torch.tensor([values]) for name, values in row.items()}).loss.item()
    apply_spy = Mock(wraps=ChunkedLogProbFunction.apply)
    monkeypatch.setattr(ChunkedLogProbFunction, "apply", apply_spy)
    with caplog.at_level("INFO", causal.logger.name):
        causal.train_causal_lm(model, tokenizer, [row], lora_rank=None, device="cpu", max_steps=1, bf16=False)
    assert [len(call.args[0]) for call in apply_spy.call_args_list] == [3]
    assert float(caplog.text.rpartition("loss ")[2].split()[0]) == pytest.approx(expected_loss, abs=1e-3)


def test_gradients_are_unscaled_under_fp16(monkeypatch):
    """accelerate creates an fp16 gradient scaler only on a GPU, so the test injects torch's CPU scaler."""

    def build_fp16_accelerator(**options):
        accelerator = Accelerator(**options)
        accelerator.scaler = torch.amp.GradScaler("cpu", init_scale=1024)
        accelerator.native_amp = True
        monkeypatch.setattr(Accelerator, "mixed_precision", "fp16")
        monkeypatch.setattr(
            "accelerate.accelerator.get_mixed_precision_context_manager", lambda *_: torch.enable_grad()
        )
        return accelerator

    monkeypatch.setattr(loop, "Accelerator", build_fp16_accelerator)
    model = torch.nn.Linear(1, 1, bias=False)
    gradients = []
    with register_optimizer_step_post_hook(lambda *_: gradients.append(model.weight.grad.item())):
        loop.train_model(
            model, [0], torch.tensor, lambda *_: model.weight.sum() / 4, learning_rate=0.1, seed=0, device="cpu"
        )
    assert gradients == [0.25]


def test_plain_baseline_and_attention_study(tmp_path, small_chat_model, caplog):
    caplog.set_level("INFO", "sentwise")
    model_directory = tmp_path / "plain"
    result = invoke_cli(
        "finetune", EXAMPLES / "chats.jsonl", "--model", small_chat_model, "--placement", "plain", "-o", model_directory
    )
    assert json.loads(result.stdout)["after"]["delimiter_recall"] is None
    assert "step 1 of 1, loss" in caplog.text
    # The probe splits by text. Each sentence is in only one text, so the test sentences are unseen.
    license_words = (EXAMPLES.parent / "LICENSE").read_text().split()
    vocabulary = sorted({word for word in license_words if word.isalpha() and word.islower()})
    rng = random.Random(0)
    sentences = [f"The {' '.join(rng.sample(vocabulary, 3))}." for _ in range(200)]
    assert len(set(sentences)) == len(sentences)
    rows = [{"text": " ".join(sentences[start::20])} for start in range(20)]
    invoke_cli(
        "attention", write_jsonl(tmp_path / "a.jsonl", rows), "--model", model_directory, "-o", tmp_path / "study"
    )
    [study] = json.loads((tmp_path / "study/attention.json").read_text())["models"].values()
    assert all(len(layers) == 2 and min(layers) > 0 for layers in study["attention_by_layer"].values())
    assert max(study["probe"]["accuracy_by_layer"]["delimiter"]) > 2 * study["probe"]["chance"]
    assert (tmp_path / "study/model-1.png").read_bytes().startswith(b"\x89PNG")
