"""`compare` against a mock server on the loopback interface, with the response and error formats of real services."""

import json
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import read_jsonl, write_jsonl

from sentwise import SentwiseError
from sentwise.experiments.delimiters.compare import CompareConfig, compare
from sentwise.experiments.delimiters.formatting import format_results
from sentwise.experiments.delimiters.verdicts import UNDECIDED
from sentwise.lm.inference.types import FinishReason, Request
from sentwise.lm.remote.api_keys import resolve_api_key
from sentwise.lm.remote.endpoint import EndpointBackend


@pytest.fixture
def server(monkeypatch):
    """A mock server. Set `handle_request` to a function of a prompt and a body that returns a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.request_bodies.append(body | {"authorization": self.headers["Authorization"]})
            status, content = server.handle_request(body.get("prompt") or body["messages"][0]["content"], body)
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Location", f"{server.url}/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def log_message(self, *arguments):
            pass

    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.request_bodies = []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_comparison(tmp_path, server):
    """A function that compares the plain and sentence arms on questions that contain their numeric answer."""

    def run_comparison(item_count=12, **overrides):
        rows = [{"question": f"Take {value} now. What is it?", "answer": value} for value in range(item_count)]
        path = str(write_jsonl(tmp_path / "q.jsonl", rows))
        config = CompareConfig(model="m", tasks=[path], endpoint=server.url, arms=["sentence"], batch_size=1)
        results = compare(replace(config, **overrides), tmp_path / "run")
        return results.get("models") or next(iter(results["tasks"].values()))

    return run_comparison


def make_completion(content, finish_reason="stop", usage=None, **message_fields):
    choice = {"message": {"content": content, **message_fields}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": usage}


def make_error(message, status=400, **error_fields):
    return status, {"error": {"message": message, "type": "invalid_request_error", **error_fields}}


def get_correct_answer(prompt):
    return f"It is {prompt.split()[2]}."


def get_scores(task):
    return task["items"], [arm["score"] for arm in task["arms"].values()]


def send_requests(server, *requests, **options):
    endpoint = EndpointBackend("m", server.url, **{"chat": True, "concurrency": 1, "timeout": 5} | options)
    return [response for _, response in endpoint.run_requests(requests)]


def test_errors_are_retried_or_resumed_and_not_scored(tmp_path, server, run_comparison, monkeypatch, page):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)

    def handle_request(prompt, body):
        if len(server.request_bodies) == 2:
            time.sleep(1.2)
        if status := {1: 429, 12: 401}.get(len(server.request_bodies)):
            return make_error("Incorrect API key provided: sk-secret", status)
        if "Take 20" in prompt and "<seg>" in prompt:
            return make_error("This model's maximum context length is 9 tokens")
        return make_completion(f"<i>{get_correct_answer(prompt)}<seg>" if "<seg>" in prompt else "It is 99.")

    server.handle_request = handle_request
    with pytest.raises(SentwiseError, match=r"status 401.*provided: \*\*\*"):
        run_comparison(21, timeout=1, max_tokens=99)
    task = run_comparison(21, timeout=1, max_tokens=99)
    assert len(server.request_bodies) == 2 * 21 + 3
    marked = task["arms"]["sentence"]
    assert (get_scores(task), len(task["too_long"])) == ((20, [0, 1]), 1)
    assert (marked["wrote_delimiter"], marked["verdict"]) == (1, "helps")
    assert not any(b"sk-secret" in file.read_bytes() for file in (tmp_path / "run").iterdir())
    page.goto((tmp_path / "run/report.html").as_uri())
    assert "20 items improved and 0 regressed" in page.locator("summary").first.text_content()
    assert (page.locator(".confidence-interval").count(), page.locator("i").count()) == (1, 0)

    server.handle_request = lambda prompt, body: make_completion("It", "length")
    run_comparison(21, model=["m", "a/very_long_name_of_another_model_whose_responses_are_always_truncated_early"])
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    assert page.locator(".verdict").all_text_contents() == ["baseline", "helps", UNDECIDED, UNDECIDED]
    assert page.locator(".note").last.text_content() == "21 truncated"
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_builtin_tasks_score_correct_answers(tmp_path, server):
    code = {"prompt": 'def one():\n    """Give one. Be quick."""\n', "entry_point": "one"}
    tasks = {
        "gsm8k": ("test", {"question": "Sum it.", "answer": "Add.\n#### 1,200"}, "#### 1200"),
        "drop": ("dev", {"passage": "Read it.", "question": "How long?", "answers": ["2.5 years"]}, "2.5 years"),
        "mmlu": ("test", {"question": "Pick it.", "choices": list("wxyz"), "answer": 2}, "The answer is (C)."),
        "math500": ("test", {"problem": "Halve it.", "solution": "", "answer": "\\frac{1}{2}"}, "$\\boxed{\\dfrac12}$"),
        "humaneval": (
            "test",
            code | {"test": "def check(f):\n    assert f() == 1"},
            "```\ndef one():\n    return 1\n```",
        ),
    }
    for name, (split, row, _) in tasks.items():
        write_jsonl(tmp_path / name / f"{split}.jsonl", [row])
    config = CompareConfig(model="m", tasks=list(tasks), endpoint=server.url, data=tmp_path, shots=0, arms=["sentence"])
    with pytest.raises(SentwiseError, match="--run-generated-code"):
        compare(config, tmp_path / "run")
    answers = iter(text for _, _, text in tasks.values())
    server.handle_request = lambda prompt, body: make_completion(next(answers) if "<seg>" in prompt else "No idea")
    results = compare(replace(config, run_generated_code=True), tmp_path / "run")["tasks"]
    assert [get_scores(task) for task in results.values()] == [(1, [0, 1])] * 5
    assert [task["metric"] for task in results.values()] == ["accuracy", "f1", "accuracy", "accuracy", "pass@1"]


def test_questions_arm_does_not_mark_exemplar_answers(tmp_path, server):
    exemplar = {"question": "Take two. Add one?", "answer": "Start at 2. Question: is it 3?\n#### 3"}
    write_jsonl(tmp_path / "gsm8k/train.jsonl", [exemplar] * 2)
    write_jsonl(tmp_path / "gsm8k/test.jsonl", [{"question": "Take four. Double it?", "answer": "#### 8"}])
    server.handle_request = lambda prompt, body: make_completion("#### 8")
    config = CompareConfig(model="m", tasks=["gsm8k"], endpoint=server.url, data=tmp_path, arms=["questions"])
    compare(config, tmp_path / "run")
    _, row = read_jsonl(tmp_path / "run/answers.jsonl")
    marked_exemplar = f"Question: Take two.<seg> Add one?<seg>\nAnswer: {exemplar['answer']}\n\n"
    assert row["prompt"] == marked_exemplar * 2 + "Question: Take four.<seg> Double it?<seg>\nAnswer:"


def test_system_message_is_sent(server):
    server.handle_request = lambda prompt, body: make_completion("Mice.")
    messages = [{"role": "system", "content": "Topic: owls"}, {"role": "user", "content": "What do they eat?"}]
    [response] = send_requests(server, Request.from_messages(messages, max_new_tokens=5))
    assert response.output == "Mice."
    assert server.request_bodies[0]["messages"] == messages


def test_empty_answers_are_counted(server, run_comparison):
    server.handle_request = lambda prompt, body: make_completion(" <seg>\n" if "<seg>" in prompt else "7")
    lines = format_results({"tasks": {"q": run_comparison(4)}}).splitlines()
    assert ["(empty answers: 4)" in line for line in lines] == [False, False, True]


@pytest.mark.parametrize(
    ("unfinished", "count_key"),
    [
        (make_completion("It is", "length"), "cut_off"),
        (make_completion(None, "content_filter"), "filtered"),
        (make_error("The response was filtered due to the prompt.", code="content_filter"), "filtered"),
        (make_completion(None, refusal="I cannot help with that."), "refused"),
        (make_completion([{"type": "refusal", "refusal": "No."}]), "refused"),
        (make_completion("<think>It is 1, 2 or 3"), "cut_off"),
    ],
)
def test_unfinished_response_is_counted_unscored_and_retried(tmp_path, server, run_comparison, unfinished, count_key):
    server.handle_request = lambda prompt, body: (
        unfinished if "<seg>" in prompt else make_completion(get_correct_answer(prompt))
    )
    task = run_comparison()
    assert [(arm[count_key], arm["verdict"]) for arm in task["arms"].values()] == [(0, UNDECIDED), (12, UNDECIDED)]
    assert f"{count_key.replace('_', ' ')}: 12" in format_results({"tasks": {"q": task}})
    assert [row["score"] for row in read_jsonl(tmp_path / "run/answers.jsonl")] == [1] * 12 + [None] * 12
    previous_limit = max(body["max_tokens"] for body in server.request_bodies)
    server.request_bodies.clear()
    server.handle_request = lambda prompt, body: make_completion(get_correct_answer(prompt))
    assert get_scores(run_comparison()) == (12, [1, 1])
    assert [body["max_tokens"] for body in server.request_bodies] == [2 * previous_limit] * 12


def test_token_limit_doubling_is_bounded(server, run_comparison):
    server.handle_request = lambda prompt, body: make_completion("and on", "length")
    for _ in range(7):
        run_comparison(1, arms=[], max_tokens=10)
    assert [body["max_tokens"] for body in server.request_bodies] == [10, 20, 40, 80, 160]


@pytest.mark.parametrize("delimiter_count", [1, 30])
def test_delimiters_do_not_count_against_token_limit(server, run_comparison, delimiter_count):
    def handle_request(prompt, body):
        delimiters = ["<seg>"] * delimiter_count if "<seg>" in prompt else []
        tokens = ["So "] * 6 + delimiters + ["so ", get_correct_answer(prompt)]
        return make_completion(
            "".join(tokens[: body["max_tokens"]]), "length" if len(tokens) > body["max_tokens"] else "stop"
        )

    server.handle_request = handle_request
    assert get_scores(run_comparison(max_tokens=8)) == (12, [1, 1])


@pytest.mark.parametrize(
    "reasoning_format", ["inline", "opened by the template", "reasoning_content", "part", "hidden", "error"]
)
def test_reasoning_model_is_detected_automatically(server, run_comparison, reasoning_format):
    """The model's 5,000 reasoning tokens contain a stop sequence and an incorrect answer. Its output limit is 8,192."""

    def handle_request(prompt, body):
        if body["max_tokens"] > 8192:
            return make_error("max_tokens is too large: 17408. This model supports at most 8192 completion tokens")
        reasoning = "The answer is 99. Question: hm."
        if reasoning_format == "opened by the template":
            is_stopped = "stop" in body and len(server.request_bodies) < 4
            return make_completion(
                "The answer is 99. " if is_stopped else f"The answer is 99.</think>{get_correct_answer(prompt)}"
            )
        is_complete = body["max_tokens"] > 5000 and (reasoning_format in ("hidden", "error") or "stop" not in body)
        finish_reason = "stop" if is_complete or reasoning_format != "hidden" else "length"
        answer = get_correct_answer(prompt) if is_complete else ""
        parts = [
            {"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]},
            {"type": "text", "text": answer},
        ]
        return {
            "inline": make_completion(
                f"<think>{reasoning}</think>\n{answer}" if is_complete else "<think>The answer is 99. "
            ),
            "reasoning_content": make_completion(answer or None, reasoning_content=reasoning),
            "part": make_completion(parts),
            "error": make_completion(answer)
            if is_complete
            else make_error("Could not finish the message because max_tokens was reached."),
            "hidden": make_completion(answer, finish_reason, {"completion_tokens_details": {"reasoning_tokens": 1024}}),
        }[reasoning_format]

    server.handle_request = handle_request
    assert get_scores(run_comparison()) == (12, [1, 1])
    server.request_bodies.clear()
    assert (get_scores(run_comparison()), server.request_bodies) == ((12, [1, 1]), [])


def test_rejected_request_fields_are_dropped(server, run_comparison):
    def handle_request(prompt, body):
        if "repetition_penalty" in body:
            return make_error("Unknown parameter: 'repetition_penalty'.", code="unknown_parameter")
        if "min_tokens" in body:
            return make_error("Invalid request.", 422)
        if "max_tokens" in body:
            return make_error(
                "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
            )
        if "stop" in body:
            return make_error("Unsupported parameter: 'stop' is not supported with this model.")
        if "temperature" in body:
            return make_error("Unsupported value: 'temperature' does not support 0 with this model.")
        return make_completion(
            [
                {"type": "text", "text": get_correct_answer(prompt)},
                {"type": "text", "text": "\nQuestion: The answer is 99"},
            ],
            "length",
        )

    server.handle_request = handle_request
    assert get_scores(run_comparison(batch_size=4)) == (12, [1, 1])
    assert server.request_bodies[-1]["max_completion_tokens"] >= 1024


def test_unrelated_too_long_error_is_raised(server, run_comparison):
    server.handle_request = lambda prompt, body: make_error(
        "Invalid 'stop': array too long. Expected an array with maximum length 4"
    )
    with pytest.raises(SentwiseError, match="array too long"):
        run_comparison()


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (
            422,
            "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5864 `inputs` tokens",
        ),
        (422, "Input validation error: `inputs` must have less than 4096 tokens."),
        (400, "the request exceeds the available context size, try increasing it"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum"),
    ],
)
def test_context_overflow_excludes_one_item(server, run_comparison, status, error):
    server.handle_request = lambda prompt, body: (
        (status, {"error": error}) if "Take 3" in prompt else make_completion(get_correct_answer(prompt))
    )
    task = run_comparison(4)
    assert (get_scores(task), len(task["too_long"])) == ((3, [1, 1]), 1)


def test_server_default_repetition_penalty_is_overridden(server):
    """vLLM reads omitted fields from the model's generation_config.json, and skips special tokens by default."""

    def handle_request(prompt, body):
        is_greedy = body.get("repetition_penalty", 1.1) == 1 and body.get("temperature", 0.7) == 0
        text = "A." if is_greedy else "B."
        if not body.get("skip_special_tokens", True):
            text += "<seg>"
        return 200, {"choices": [{"text": text, "finish_reason": "stop"}]}

    server.handle_request = handle_request
    assert send_requests(server, Request("Go.", tuple("abcde"), 5), chat=False)[0].output == "A.<seg>"
    assert server.request_bodies[0]["stop"] == list("abcd")


@pytest.mark.parametrize(
    ("count_tokens", "is_truncated"),
    [
        (lambda word_count: min(word_count, 512), True),
        (lambda word_count: word_count if word_count <= 512 else 258, True),
        (lambda word_count: word_count, False),
        (lambda word_count: 7, False),
    ],
    ids=["truncated to context", "truncated to half context", "not truncated", "constant count"],
)
def test_silent_prompt_truncation_is_detected(server, count_tokens, is_truncated):
    server.handle_request = lambda prompt, body: make_completion(
        "Yes.", usage={"prompt_tokens": count_tokens(len(prompt.split()))}
    )
    responses = send_requests(
        server, *(Request("word " * word_count, max_new_tokens=5) for word_count in (9, 400, 511, 513, 900))
    )
    assert (
        sorted(response.finish_reason == FinishReason.TOO_LONG for response in responses)
        == [False] * 3 + [is_truncated] * 2
    )
    assert len(server.request_bodies) <= 5 + 2


def test_harness_task_token_limit_is_sent(tmp_path, server, run_comparison):
    server.handle_request = lambda prompt, body: (200, {"choices": [{"text": "x", "finish_reason": "stop"}]})
    data_path = write_jsonl(tmp_path / "rows.jsonl", [{"q": "Go on.", "a": "x"}])
    task_config = {
        "task": "custom",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": str(data_path)},
        "test_split": "train",
        "output_type": "generate_until",
        "doc_to_text": "q",
        "doc_to_target": "a",
        "generation_kwargs": {"max_new_tokens": 7, "until": ["\n"], "top_p": 0.9},
    }
    task_path = tmp_path / "custom.yaml"
    task_path.write_text(json.dumps(task_config))
    assert get_scores(run_comparison(tasks=[str(task_path)], arms=[], chat=False)) == (1, [1])
    assert [(body["max_tokens"], "max_new_tokens" in body) for body in server.request_bodies] == [(7, False)]


def test_run_directory_allows_adding_but_not_replacing_models(server, run_comparison):
    server.handle_request = lambda prompt, body: make_completion(
        get_correct_answer(prompt) if body["model"] == "m" else "No."
    )
    run_comparison(2)
    results = run_comparison(2, model=["n", "m"])
    assert {name: get_scores(*model_results["tasks"].values()) for name, model_results in results.items()} == {
        "n": (2, [0, 0]),
        "m": (2, [1, 1]),
    }
    assert [body["model"] for body in server.request_bodies] == list("mmmmnnnn")
    with pytest.raises(SentwiseError, match="changed: model"):
        run_comparison(2, model="n")


@pytest.mark.parametrize(
    ("url", "base_url", "is_sent"),
    [
        ("https://api.openai.com/v1", None, True),
        ("http://localhost:8000/v1", None, False),
        ("http://localhost:8000/v1", "http://localhost:9000/v1", False),
        ("http://[::1]:8000/v1", "http://[::1]:8000/v1", True),
        ("https://llm.example/v1", "https://llm.example:443/v1", True),
        ("https://llm.example/v1", None, False),
        ("http://api.openai.com/v1", None, False),
        ("https://api.openai.com.example/v1", None, False),
        ("https://api.openai.com/v1", "https://llm.example/v1", False),
        ("http://llm.example/v1", "http://llm.example/v1", False),
        ("http://localhost.example/v1", None, False),
    ],
)
def test_default_api_key_is_restricted_to_trusted_origins(monkeypatch, url, base_url, is_sent):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setenv("OPENAI_BASE_URL", base_url or "")
    assert resolve_api_key(url) == ("sk-secret" if is_sent else None)


def test_explicit_api_key_requires_encryption_and_valid_url(monkeypatch):
    monkeypatch.setenv("CUSTOM_API_KEY", "sk-custom\n")
    assert resolve_api_key("https://llm.example/v1", "CUSTOM_API_KEY") == "sk-custom"
    with pytest.raises(SentwiseError, match="unencrypted"):
        resolve_api_key("http://llm.example/v1", "CUSTOM_API_KEY")
    with pytest.raises(SentwiseError, match="is not set") as error:
        resolve_api_key("https://llm.example/v1", "sk-pasted-by-mistake")
    assert "sk-" not in str(error.value)
    for url in ("http://llm.example\\@localhost/v1", "https://me:pw@llm.example/v1", "https://llm.example/v1?key=1"):
        with pytest.raises(SentwiseError, match="endpoint must be a URL"):
            EndpointBackend("m", url, chat=True, concurrency=1, timeout=1)


def test_api_key_is_not_sent_through_proxy_or_redirect(server, monkeypatch):
    monkeypatch.setenv("CUSTOM_API_KEY", "sk-custom")
    monkeypatch.setenv("http_proxy", "unusable://")
    monkeypatch.setenv("no_proxy", "")
    server.handle_request = lambda prompt, body: (307, {})
    with pytest.raises(SentwiseError, match=r"redirect to .*/elsewhere"):
        send_requests(server, Request("Go.", max_new_tokens=5), api_key_env="CUSTOM_API_KEY")
    server.handle_request = lambda prompt, body: make_error("No key.", 401)
    with pytest.raises(SentwiseError, match="--api-key-env"):
        send_requests(server, Request("Go.", max_new_tokens=5))
    assert [body["authorization"] for body in server.request_bodies] == ["Bearer sk-custom", None]
