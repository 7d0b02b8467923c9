import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from commands import invoke_cli
from conftest import EXAMPLES, find_free_port, read_jsonl, write_jsonl
from transformers import AutoModelForCausalLM

from sentwise import SentwiseError
from sentwise.experiments.delimiters import harness
from sentwise.experiments.delimiters.cache import ResponseCache
from sentwise.experiments.delimiters.compare import CompareConfig, compare
from sentwise.lm.inference import greedy, transformers_model
from sentwise.lm.inference.backends import BackendConfig, open_backend
from sentwise.lm.inference.local import LocalBackend
from sentwise.lm.inference.types import FinishReason, Request, Response
from sentwise.lm.loading import load_pretrained

QUESTIONS = str(EXAMPLES / "questions.jsonl")
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def save_model(model, tokenizer, directory):
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)


def forbid_cache_migration(monkeypatch):
    monkeypatch.setattr(harness, "migrate_legacy_entries", lambda *_: pytest.fail("the cache migration ran"))


def test_legacy_run_migrates_once_resumes_and_renders_report(tmp_path, page, monkeypatch):
    """d74c934 wrote the stored run with this config. It has real model outputs, two of which are truncated."""
    run_directory = shutil.copytree(Path(__file__).parent / "stored/comparison", tmp_path / "run")
    stored_rows = read_jsonl(run_directory / "answers.jsonl")
    sent_requests = []
    run_requests = LocalBackend.run_requests

    def record_requests(self, requests):
        sent_requests.extend(requests)
        return run_requests(self, requests)

    monkeypatch.setattr(LocalBackend, "run_requests", record_requests)
    questions_path = str(run_directory / "questions.jsonl")
    config = CompareConfig(model=SMOLLM, tasks=[questions_path], arms=["sentence"], chat=True, max_tokens=12)
    [summary] = compare(config, run_directory)["tasks"].values()
    assert ["sky" in request.prompt for request in sent_requests] == [True, True]
    for stored_row, row in zip(stored_rows, read_jsonl(run_directory / "answers.jsonl"), strict=True):
        assert "sky" in stored_row["prompt"] or row == row | stored_row | {"task": questions_path}
    assert [(arm["score"], arm["cut_off"]) for arm in summary["arms"].values()] == [(0.5, 1), (0.5, 1)]

    forbid_cache_migration(monkeypatch)
    rows = [
        {"question": "Japan is in Asia. What is the capital of Japan?", "answer": "Tokyo"},
        {"question": "Eve has a horse. Its name is Star. What is the horse called?", "answer": "Star"},
    ]
    added_task = str(write_jsonl(tmp_path / "more.jsonl", rows))
    summary = compare(replace(config, tasks=[added_task]), run_directory)["tasks"][added_task]
    assert summary["items"] == 2
    assert summary["arms"]["plain"]["score"] == 1
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((run_directory / "report.html").as_uri())
    assert page.locator("th").all_text_contents()[1] == "contains"
    assert page.locator("td").all_text_contents()[:2] == ["plain", "100.0"]
    assert page.locator(".verdict").all_text_contents() == [arm["verdict"] for arm in summary["arms"].values()]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_cache_round_trip_with_infinite_log_likelihood(tmp_path):
    request = Request("The road is", continuation=" wet")
    response = Response([float("-inf"), False], 3)
    with closing(ResponseCache(tmp_path / "cache.sqlite")) as cache:
        cache.put_response(request, response)
    with closing(ResponseCache(tmp_path / "cache.sqlite")) as cache:
        assert not cache.has_legacy_entries
        assert cache.get_response(request) == response


def test_multiple_local_models_on_harness_task(tmp_path, small_chat_model):
    rows = [
        {"q": "It rains. The road is", "choices": ["wet", "a"], "a": 0},
        {"q": "Far too long. " * 3000, "choices": ["x", "y"], "a": 0},
    ]
    task_config = {
        "task": "road",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": str(write_jsonl(tmp_path / "r.jsonl", rows))},
        "test_split": "train",
        "output_type": "multiple_choice",
        "doc_to_text": "q",
        "doc_to_choice": "choices",
        "doc_to_target": "a",
        "metric_list": [{"metric": "acc"}],
    }
    task_path = tmp_path / "road.yaml"
    task_path.write_text(json.dumps(task_config))
    second_model = shutil.copytree(small_chat_model, tmp_path / "other")
    options = ["--tasks", f"{QUESTIONS},{task_path}", "--limit", 2, "--max-tokens", 2, "-o", tmp_path / "run"]
    options += ["--arms", "sentence,every,pause", "-k", 2, "--delimiter", "<seg>", "--delimiter", "114"]
    result = invoke_cli("compare", "--model", small_chat_model, "--model", second_model, *options)
    assert result.stdout.count("road: 1 item, scored by acc") == 2
    results_by_model = json.loads((tmp_path / "run/results.json").read_text())["models"]
    summary = results_by_model[small_chat_model]["tasks"]["road"]
    assert list(summary["arms"]) == ["plain", "sentence", "every", "pause", "sentence 114"]
    assert summary["arms"]["pause"]["extra_prompt_tokens"] > summary["arms"]["sentence"]["extra_prompt_tokens"] > 0
    assert summary["items"] == 1
    assert summary["too_long"] == [1]
    assert len(read_jsonl(tmp_path / "run/answers.jsonl")) == 2 * 5 * (2 + 2)


def test_both_local_decoders_match_greedy_generate(tmp_path, small_chat_model, monkeypatch):
    model, tokenizer = load_pretrained(AutoModelForCausalLM, small_chat_model)
    prompts = ("Count: 1, 2, 3, 4,", "Count: 1,")
    prompt_ids = [tokenizer(prompt, return_tensors="pt").input_ids for prompt in prompts]
    expected = [tokenizer.decode(model.generate(ids, max_new_tokens=10)[0, ids.shape[1] :]) for ids in prompt_ids]
    stop_sequence = expected[0][5:9]
    model.generation_config.repetition_penalty = 5.0
    save_model(model, tokenizer, tmp_path)
    requests = [Request(prompts[0], (stop_sequence,), 10), Request(prompts[1], (), 10)]
    for model_types in (greedy.SUPPORTED_MODEL_TYPES, ()):
        monkeypatch.setattr(greedy, "SUPPORTED_MODEL_TYPES", model_types)
        responses = dict(open_backend(BackendConfig(model=str(tmp_path), device="cpu")).run_requests(requests))
        assert [(responses[request].output, responses[request].finish_reason) for request in requests] == [
            (expected[0].partition(stop_sequence)[0], FinishReason.FINISHED),
            (expected[1], FinishReason.TRUNCATED),
        ]


@pytest.mark.parametrize("is_supported", [False, True])
def test_cpu_uses_bfloat16_only_with_hardware_support(tmp_path, small_chat_model, monkeypatch, is_supported):
    if is_supported and not transformers_model.supports_bfloat16(torch.device("cpu")):
        pytest.skip("this CPU does not support bfloat16")
    reference_model, tokenizer = load_pretrained(AutoModelForCausalLM, small_chat_model, dtype="bfloat16")
    save_model(reference_model, tokenizer, tmp_path)
    monkeypatch.setattr(transformers_model, "supports_bfloat16", lambda device: is_supported)
    wrapper = transformers_model.TransformersModel.from_pretrained(
        str(tmp_path), device="cpu", batch_size=1, dtype="auto"
    )
    assert wrapper.model.dtype == (torch.bfloat16 if is_supported else torch.float32)
    input_ids = tokenizer("The road is wet.", return_tensors="pt").input_ids
    with torch.no_grad():
        logits = wrapper.model(input_ids).logits.float().flatten()
        expected_logits = reference_model(input_ids).logits.float().flatten()
    assert torch.cosine_similarity(logits, expected_logits, 0) > 0.999


def test_local_model_generates_at_least_one_token(tmp_path, small_chat_model, monkeypatch):
    forbid_cache_migration(monkeypatch)
    model, tokenizer = load_pretrained(AutoModelForCausalLM, small_chat_model)
    model.generation_config.eos_token_id = sorted(set(range(len(tokenizer))) - set(tokenizer.encode("7")))
    save_model(model, tokenizer, tmp_path / "model")
    compare(CompareConfig(model=str(tmp_path / "model"), tasks=[QUESTIONS], max_tokens=2, arms=[]), tmp_path / "run")
    assert {row["answer"][0] for row in read_jsonl(tmp_path / "run/answers.jsonl")} == {"7"}


def test_reasoning_tag_in_chat_template_is_detected(tmp_path, small_chat_model):
    model_directory = shutil.copytree(small_chat_model, tmp_path / "model")
    (model_directory / "chat_template.jinja").write_text("{{ messages[0].content }}<think>\n")
    backend = open_backend(BackendConfig(model=str(model_directory), chat=True))
    [(_, response)] = backend.run_requests([Request("Why?", max_new_tokens=2)])
    assert response.has_reasoning
    assert response.finish_reason == FinishReason.TRUNCATED


VLLM_STUB_FILES = {
    "vllm-0.12.0.dist-info/METADATA": "Name: vllm\nVersion: 0.12.0\n",
    "vllm/lora/request.py": "LoRARequest = None",
    "vllm/renderers/hf.py": "def resolve_chat_template(tokenizer, **_): return tokenizer.chat_template",
    "vllm/tokenizers.py": "import transformers\ndef get_tokenizer(name, **_): "
    "return transformers.AutoTokenizer.from_pretrained(name)",
    "vllm/__init__.py": """
from types import SimpleNamespace

SamplingParams = SimpleNamespace
TokensPrompt = dict
recorded_arguments = {}

class LLM:
    llm_engine = SimpleNamespace(model_config=SimpleNamespace(max_model_len=99))

    def __init__(self, **arguments):
        recorded_arguments.update(arguments)

    def generate(self, prompts, sampling_params, **_):
        recorded_arguments["sampling_params"] = sampling_params
        for prompt, params in zip(prompts, sampling_params):
            token_ids = prompt["prompt_token_ids"]
            finish_reason = "length" if len(token_ids) > params.max_tokens else "stop"
            output = SimpleNamespace(token_ids=token_ids[: params.max_tokens], finish_reason=finish_reason)
            yield SimpleNamespace(outputs=[output])
""",
}


def test_vllm_tensor_parallel_size_divides_head_count(tmp_path, small_chat_model, monkeypatch):
    """The harness's vLLM class runs on a stub that echoes prompts. SmolLM2 has nine attention heads."""
    for relative_path, content in VLLM_STUB_FILES.items():
        (tmp_path / relative_path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / relative_path).write_text(content)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    try:
        backend = open_backend(BackendConfig(model=small_chat_model), "vllm")
        requests = [Request("a b c", max_new_tokens=2), Request("a b", max_new_tokens=2)]
        responses = [response for _, response in backend.run_requests(requests)]
        arguments = sys.modules["vllm"].recorded_arguments
        with pytest.raises(SentwiseError, match="CUDA_VISIBLE_DEVICES"):
            open_backend(BackendConfig(model=small_chat_model, device="cuda:1"), "vllm")
    finally:
        for module_name in [name for name in sys.modules if name.partition(".")[0] == "vllm"]:
            del sys.modules[module_name]
    assert arguments["tensor_parallel_size"] == 3
    assert arguments["trust_remote_code"] is False
    assert arguments["sampling_params"][0].temperature == 0
    assert [(response.output, response.finish_reason) for response in responses] == [
        ("a b", FinishReason.TRUNCATED),
        ("a b", FinishReason.FINISHED),
    ]


def is_port_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def read_outputs(run_directory):
    return [(row["answer"], row["prompt_tokens"], row["ending"]) for row in read_jsonl(run_directory / "answers.jsonl")]


def test_transformers_server_outputs_match_local_model(tmp_path, small_chat_model):
    port = find_free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", small_chat_model]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    config = CompareConfig(
        model=small_chat_model,
        tasks=[QUESTIONS],
        shots=1,
        max_tokens=4,
        chat=True,
        batch_size=1,
        arms=["sentence"],
        dtype="float32",
    )
    with subprocess.Popen(command) as server:
        try:
            compare(config, tmp_path / "local")
            while not is_port_listening(port):
                assert server.poll() is None
                time.sleep(0.5)
            compare(replace(config, endpoint=f"http://127.0.0.1:{port}/v1"), tmp_path / "served")
        finally:
            server.kill()
    local_outputs = read_outputs(tmp_path / "local")
    assert read_outputs(tmp_path / "served") == local_outputs
    assert len(local_outputs) == 6
