import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings

from sentwise import Segmenter, Splitter

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.register_profile("smoke", settings.get_profile("seeded"), max_examples=10)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parent.parent / "examples"
COMMAND = [sys.executable, "-m", "sentwise"]


def run_cli(*arguments, stdin=None, expect_failure=False, **subprocess_options):
    """Run the CLI in a subprocess, and assert that its exit status is as expected and that it prints no traceback."""
    result = subprocess.run([*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, **subprocess_options)
    result.stderr = result.stderr.decode()
    assert "Traceback" not in result.stderr, result.stderr
    assert bool(result.returncode) == expect_failure, result.stderr
    return result


def kill_when_path_exists(path, *arguments):
    """Start the CLI with `arguments`, and kill it as soon as `path` exists."""
    with subprocess.Popen([*COMMAND, *map(str, arguments)]) as process:
        while not path.exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()


def read_jsonl(source):
    """Parse the JSONL in `source`, which is a `Path`, bytes or a string."""
    content = source.read_bytes() if isinstance(source, Path) else source
    return [json.loads(line) for line in content.splitlines()]


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(autouse=True)
def reset_accelerate_state():
    """Reset accelerate's global state, or one test's bfloat16 setting would slow all later tests through emulation."""
    yield
    if state := sys.modules.get("accelerate.state"):
        state.AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter()


@pytest.fixture(scope="session")
def splitter():
    return Splitter(spans=True)


@pytest.fixture(scope="session")
def small_t5(tmp_path_factory):
    """The directory of pretrained T5-small, truncated to two encoder and two decoder layers."""
    from sentwise.lm.inference.seq2seq import Seq2Seq

    t5 = Seq2Seq("google-t5/t5-small", "cpu")
    t5.model.encoder.block = t5.model.encoder.block[:2]
    t5.model.decoder.block = t5.model.decoder.block[:2]
    t5.model.config.num_layers = 2
    t5.model.config.num_decoder_layers = 2
    model_directory = tmp_path_factory.mktemp("t5")
    t5.save(model_directory)
    return str(model_directory)


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    """The directory of a random T5 with T5-small's tokenizer, which trains far faster than `small_t5`."""
    import torch
    from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

    sizes = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_heads": 4, "num_layers": 1, "num_decoder_layers": 1}
    config = AutoConfig.from_pretrained("google-t5/t5-small", dropout_rate=0.0, **sizes)
    model_directory = tmp_path_factory.mktemp("tiny_t5")
    torch.manual_seed(0)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(model_directory)
    AutoTokenizer.from_pretrained("google-t5/t5-small").save_pretrained(model_directory)
    return str(model_directory)


@pytest.fixture(scope="session")
def small_chat_model(tmp_path_factory):
    """The directory of pretrained SmolLM2-135M-Instruct, truncated to two layers."""
    pytest.importorskip("transformers")
    from transformers import AutoModelForCausalLM

    from sentwise.lm.loading import load_pretrained

    model_directory = tmp_path_factory.mktemp("chat")
    model, tokenizer = load_pretrained(AutoModelForCausalLM, "HuggingFaceTB/SmolLM2-135M-Instruct", num_hidden_layers=2)
    model.save_pretrained(model_directory)
    tokenizer.save_pretrained(model_directory)
    return str(model_directory)


@pytest.fixture(scope="module")
def browser():
    """A Chromium process. It cannot last for the session, because Playwright's event loop blocks `asyncio.run`."""
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """A Chromium page. The test fails if the page logs a console message or raises an error."""
    errors = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        yield page
    assert not errors
