"""The files that teach and finetune save, the checkpoint formats that they load, and the options for large runs."""

import json
import random
import re
import shutil
import weakref

import pytest
import torch
from click.testing import CliRunner
from commands import invoke_cli
from conftest import write_jsonl
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from teach_runs import DOCUMENTS, OTHER_TEXTS, QUESTIONS, make_quick_config
from tiny_models import build_tokenizer, save_model
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig
from trl import SFTConfig

from sentwise import Question, Quizzer, SentwiseError
from sentwise.cli import cli
from sentwise.evaluation.text_loss import compute_text_losses
from sentwise.experiments.delimiters.finetune import FinetuneConfig, finetune
from sentwise.experiments.teach import base_model, mixture
from sentwise.experiments.teach.ollama import build_modelfile
from sentwise.experiments.teach.run import Teaching, teach
from sentwise.lm import checkpoint_formats
from sentwise.lm.loading import load_pretrained, resolve_device
from sentwise.lm.training import causal
from sentwise.lm.training.packing import TokenRow

CHAT = [{"role": "user", "content": "Code?"}, {"role": "assistant", "content": "zzzzzzzz"}]


def run_teach(model_directory, output_directory, added_rows=(), **options):
    config = make_quick_config(model_directory, **{"learning_rate": 0.01} | options)
    teach(DOCUMENTS, output_directory, config, questions=QUESTIONS, other=OTHER_TEXTS, added_rows=added_rows)
    return json.loads((output_directory / "arms/quiz.json").read_text())


def compute_saved_losses(directory):
    return compute_text_losses(*load_pretrained(AutoModelForCausalLM, directory), OTHER_TEXTS, max_tokens=256)


@pytest.fixture(scope="module")
def base_directory(tmp_path_factory):
    """A bfloat16 model with sampling in its generation config, and with files that only other runtimes read."""
    directory = tmp_path_factory.mktemp("base")
    save_model("phi3", directory, torch.bfloat16)
    GenerationConfig(do_sample=True, repetition_penalty=1.3).save_pretrained(directory)
    (directory / "tokenizer.model").write_bytes(b"pieces")
    (directory / "preprocessor_config.json").write_text("{}")
    return directory


@pytest.fixture(scope="module")
def adapter_directory(tmp_path_factory, base_directory):
    directory = tmp_path_factory.mktemp("adapter")
    model = AutoModelForCausalLM.from_pretrained(base_directory)
    get_peft_model(model, LoraConfig(target_modules=["o_proj"], init_lora_weights=False)).save_pretrained(directory)
    return directory


def assert_has_base_format(directory):
    assert {weight.dtype for weight in load_file(directory / "model.safetensors").values()} == {torch.bfloat16}
    assert (directory / "tokenizer.model").read_bytes() == b"pieces"
    assert (directory / "preprocessor_config.json").exists()
    assert (directory / "model.safetensors").stat().st_mode == (directory / "config.json").stat().st_mode
    assert AutoConfig.from_pretrained(directory).use_cache
    assert not (directory / "adapter_config.json").exists()


def test_adapter_as_model_is_merged_and_removed_weights_are_retrained(tmp_path, base_directory, adapter_directory):
    evaluation = run_teach(adapter_directory, tmp_path)
    assert_has_base_format(tmp_path)
    assert compute_saved_losses(tmp_path) == pytest.approx(evaluation["losses"], abs=1e-4)
    generation_config = GenerationConfig.from_pretrained(tmp_path)
    assert not generation_config.do_sample
    assert generation_config.repetition_penalty in (None, 1)
    weights = load_file(tmp_path / "model.safetensors")
    base_weights = load_file(base_directory / "model.safetensors")
    changed_modules = {name.split(".")[-2] for name in weights if not torch.equal(weights[name], base_weights[name])}
    assert changed_modules == {"o_proj", "gate_up_proj", "down_proj"}
    content = (tmp_path / "model.safetensors").read_bytes()
    (tmp_path / "model.safetensors").unlink()
    run_teach(adapter_directory, tmp_path)
    assert (tmp_path / "model.safetensors").read_bytes() == content


def test_finetune_saves_trained_weights_of_adapter_model(tmp_path, adapter_directory):
    finetune([CHAT], tmp_path, FinetuneConfig(model=str(adapter_directory), warmup_ratio=0, learning_rate=0.01))
    assert_has_base_format(tmp_path)
    assert "<seg>" in json.loads((tmp_path / "added_tokens.json").read_text())
    initial_model, _ = load_pretrained(AutoModelForCausalLM, adapter_directory)
    name = "model.layers.0.mlp.down_proj.weight"
    assert not torch.equal(load_file(tmp_path / "model.safetensors")[name].float(), initial_model.get_parameter(name))


def test_adapter_trained_on_adapter_records_it_as_base(tmp_path, adapter_directory):
    model, _ = load_pretrained(AutoModelForCausalLM, adapter_directory)
    get_peft_model(model, LoraConfig(target_modules=["down_proj"])).save_pretrained(
        tmp_path, save_embedding_layers=False
    )
    assert compute_saved_losses(tmp_path) == compute_saved_losses(adapter_directory)


def test_pickled_adapter_is_rejected(tmp_path, adapter_directory):
    shutil.copy(adapter_directory / "adapter_config.json", tmp_path)
    (tmp_path / "adapter_model.bin").touch()
    with pytest.raises(SentwiseError, match=r"has no adapter_model\.safetensors"):
        load_pretrained(AutoModelForCausalLM, tmp_path)


def test_bfloat16_lora_keeps_adapter_and_frees_each_model(tmp_path, base_directory, monkeypatch):
    model_references = []

    def load_and_track(*arguments, **options):
        assert not any(reference() for reference in model_references)
        model, tokenizer = load_pretrained(*arguments, **options)
        assert model.dtype == torch.bfloat16
        model_references.append(weakref.ref(model.get_input_embeddings()))
        return model, tokenizer

    monkeypatch.setattr(base_model, "load_pretrained", load_and_track)
    run_teach(base_directory, tmp_path, lora=2, dtype="bfloat16", controls=["raw"])
    assert len(model_references) == 2
    assert_has_base_format(tmp_path)
    model = AutoModelForCausalLM.from_pretrained(base_directory)
    merged_weights = PeftModel.from_pretrained(model, tmp_path / "adapter").merge_and_unload().state_dict()
    torch.testing.assert_close(load_file(tmp_path / "model.safetensors"), dict(merged_weights), atol=0, rtol=0)


def test_qlora_saves_the_evaluated_model_without_quantization(tmp_path, base_directory):
    pytest.importorskip("bitsandbytes")
    evaluation = run_teach(base_directory, tmp_path, lora=2, load_in_4bit=True)
    assert_has_base_format(tmp_path)
    assert "quantization_config" not in json.loads((tmp_path / "config.json").read_text())
    assert compute_saved_losses(tmp_path) == pytest.approx(evaluation["losses"], abs=2e-3)
    assert compute_saved_losses(base_directory) != pytest.approx(evaluation["losses"], abs=2e-3)


@pytest.mark.parametrize(
    ("quantization", "message"),
    [
        ({"quant_method": "gptq", "bits": 4}, "gptq.*--load-in-4bit"),
        ({"quant_method": "awq"}, "awq.*--load-in-4bit"),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, "pip install bitsandbytes"),
    ],
)
def test_quantized_checkpoint_error_names_remedy(tmp_path, base_directory, monkeypatch, quantization, message):
    config = json.loads((base_directory / "config.json").read_text()) | {"quantization_config": quantization}
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr(checkpoint_formats, "find_spec", lambda name: None)
    with pytest.raises(SentwiseError, match=message):
        base_model.BaseModelLoader(Teaching(model=str(tmp_path), lora=2))


def test_mxfp4_is_dequantized_instead_of_using_hub_kernel():
    config = AutoConfig.for_model("gpt_oss", quantization_config={"quant_method": "mxfp4"})
    assert checkpoint_formats.build_quantization_options("gpt-oss", config)["quantization_config"].dequantize


def test_added_rows_are_trained_into_saved_model(tmp_path, base_directory):
    options = {"tokens": 1200, "learning_rate": 0.03, "loss_fractions": (1, 0, 0, 0), "interpolation_fractions": (1,)}
    run_teach(base_directory, tmp_path, [CHAT] * 20, **options)
    model, tokenizer = load_pretrained(AutoModelForCausalLM, tmp_path)
    prompt = tokenizer.apply_chat_template(CHAT[:1], add_generation_prompt=True, return_tensors="pt")
    assert tokenizer.convert_tokens_to_ids("z") in model(**prompt).logits[0, -1].topk(3).indices
    with pytest.raises(SentwiseError, match=r"changed: added_rows\)"):
        run_teach(base_directory, tmp_path, **options)


def test_held_out_questions_survive_changed_cues(tmp_path, base_directory):
    def build_quizzer_class(cue):
        class ConstantQuizzer(Quizzer):
            def quiz_many(self, documents):
                return [(document, Question(0, 10, "Bread", cue, "Ostwick")) for document in documents]

        return ConstantQuizzer

    config = make_quick_config(base_directory)
    expected = teach(DOCUMENTS, tmp_path, config, other=OTHER_TEXTS, quizzer_factory=build_quizzer_class("Old cue?"))
    inputs = {"other": OTHER_TEXTS, "quizzer_factory": build_quizzer_class("New cue?")}
    assert teach(DOCUMENTS, tmp_path, config, **inputs) == expected
    (tmp_path / "arms/held_out_questions.json").unlink()  # Format version 1 has them only in the report.
    assert teach(DOCUMENTS, tmp_path, config, **inputs) == expected
    assert "Old cue?" in (tmp_path / "report.html").read_text()


def test_dry_run_reports_estimate_and_writes_nothing(tmp_path, base_directory, monkeypatch, caplog):
    monkeypatch.setattr(causal, "_LOG_INTERVAL_SECONDS", 0)
    caplog.set_level("INFO", "sentwise")
    documents_path = write_jsonl(tmp_path / "a.jsonl", [{"text": DOCUMENTS[0].text}])
    rows_path = write_jsonl(tmp_path / "rows.jsonl", [{"messages": CHAT}])
    options = ["--model", base_directory, "--add-rows", rows_path, "--tokens", 2000, "--batch-tokens", 192]
    result = invoke_cli("teach", documents_path, *options, "--dry-run")
    assert "documents: 1, with 84 tokens" in result.stdout
    assert re.search(r"facts: [1-9].*training per arm: 2,\d+ tokens.* GB on .*time: about \d", result.stdout, re.DOTALL)
    assert re.search(r"step 4 of \d+, loss [\d.]+, \d+ \w+ left", result.stderr + caplog.text)
    assert "step 5 of" not in result.stderr + caplog.text
    assert {path.name for path in tmp_path.iterdir()} == {"a.jsonl", "rows.jsonl"}
    assert "Missing option '-o'" in CliRunner().invoke(cli, ["teach", str(documents_path), "--model", "none"]).stderr


def test_large_budget_streams_the_same_batches(monkeypatch):
    built_rows = []

    def iter_groups():
        rng = random.Random(0)
        while True:
            built_rows.append(TokenRow(rng.choices(range(99), k=rng.randint(5, 15)), 2))
            yield built_rows[-1:]

    def build_dataset():
        built_rows.clear()
        components = [mixture.MixtureComponent(iter_groups(), 1, 1)]
        return mixture.PackedDataset(components, token_budget=20_000, batch_tokens=100, pack_tokens=50)

    expected = build_dataset()
    monkeypatch.setattr(mixture, "MAX_PREBUILT_TOKENS", 2000)
    dataset = build_dataset()
    assert len(built_rows) < expected.row_counts[0] / 8
    assert dataset.batch_count == pytest.approx(expected.batch_count, rel=0.05)
    assert dataset.loss_weights == pytest.approx(expected.loss_weights, rel=0.05)
    for index in (0, 100, 101, 150):
        assert [pack.rows for pack in dataset.get_batch(index)] == [pack.rows for pack in expected.get_batch(index)]


def test_modelfile_has_training_prompt_and_stop_token():
    modelfile = build_modelfile(build_tokenizer("phi4"))
    assert modelfile == (
        'FROM .\nTEMPLATE """{{ if .System }}<|im_start|>system<|im_sep|>{{ .System }}<|im_end|>'
        "<|im_start|>user<|im_sep|>{{ else }}<|im_start|>user<|im_sep|>{{ end }}{{ range .Messages }}"
        '{{ if eq .Role "user" }}{{ .Content }}<|im_end|><|im_start|>assistant<|im_sep|>'
        '{{ else if eq .Role "assistant" }}{{ .Content }}<|im_end|><|im_start|>user<|im_sep|>{{ end }}{{ end }}"""\n'
        'PARAMETER temperature 0\nPARAMETER repeat_penalty 1\nPARAMETER stop "<|im_end|>"\n'
    )


def test_gpu_index_reaches_trainer(base_directory, monkeypatch):
    """No GPU is used: the test stops before the trainer is constructed."""

    def raise_device(model, config, **_):
        raise StopIteration(str(config.device), str(config.distributed_state.device))

    def build_cpu_config(*arguments, **options):
        config = SFTConfig(*arguments, **options | {"use_cpu": True})
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
        monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
        return config

    model, tokenizer = load_pretrained(AutoModelForCausalLM, base_directory)
    monkeypatch.setattr(causal, "SFTConfig", build_cpu_config)
    monkeypatch.setattr(causal, "resolve_device", torch.device)
    monkeypatch.setattr(causal, "supports_bfloat16", lambda device: False)
    with pytest.raises(StopIteration, match="'cuda:1', 'cuda:1'"):
        causal.train_causal_lm(model, tokenizer, [], lora_rank=None, device="cuda:1", trainer_factory=raise_device)
    with pytest.raises(SentwiseError, match="GPU count is 2"):
        resolve_device("cuda:2")


def test_mps_is_accepted_if_available(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert resolve_device("mps").type == "mps"
    with pytest.raises(SentwiseError, match="device must be"):
        resolve_device("gpu")
