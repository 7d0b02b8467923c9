import json
from pathlib import Path

import pytest
import trl
from conftest import write_jsonl
from transformers import AutoTokenizer

from sentwise import SentwiseError
from sentwise.lm.chat.messages import normalize_chat
from sentwise.lm.chat.reader import read_chats
from sentwise.lm.chat.tokenization import IGNORE_INDEX, tokenize_chat

TEMPLATES = {path.stem: path.read_text("utf-8") for path in Path(trl.__file__).parent.glob("chat_templates/*.jinja")}
TURNS = [
    {"role": role, "content": text}
    for role, text in zip(
        ["user", "assistant"] * 3, ["Owls?", "Mice.", "Bees?", "Pollen.", "Cows?", "Hay."], strict=True
    )
]
TOOL_CALL = {"id": "abcde1234", "type": "function", "function": {"name": "forecast", "arguments": '{"city": "Tromsø"}'}}
PARAMETERS = {
    "type": "object",
    "properties": {"city": {"type": "string", "description": "Where."}},
    "required": ["city"],
}
TOOLS = [{"type": "function", "function": {"name": "forecast", "description": "Foretells.", "parameters": PARAMETERS}}]
TOOL_CALL_CHAT = [
    {"role": "user", "content": [{"type": "text", "text": "Is it "}, {"type": "text", "text": "cold?"}]},
    {"role": "assistant", "content": None, "tool_calls": [TOOL_CALL]},
    {"role": "tool", "tool_call_id": TOOL_CALL["id"], "content": "Sleet"},
    {"role": "assistant", "content": [{"type": "text", "text": "Rather."}], "tool_calls": None},
]


@pytest.fixture(scope="module")
def decode_chat():
    """A function that tokenizes a chat with a template, and returns the decoded inputs and the decoded labels."""
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    default_template = tokenizer.chat_template

    def decode_chat(template, chat):
        tokenizer.chat_template = template or default_template
        row = tokenize_chat(tokenizer, chat)
        label_ids = [label for label in row["labels"] if label != IGNORE_INDEX]
        return tokenizer.decode(row["input_ids"]), tokenizer.decode(label_ids)

    return decode_chat


@pytest.mark.parametrize("name", sorted(TEMPLATES))
def test_labels_with_each_trl_template(decode_chat, name):
    weighted = [message | {"weight": 0 if message["content"] == "Pollen." else 1} for message in TURNS]
    for chat, expected in ((TURNS, ["Mice", "Pollen", "Hay"]), (weighted, ["Mice", "Hay"])):
        text, label_text = decode_chat(TEMPLATES[name], chat)
        assert all(message["content"] in text for message in chat)
        assert [word for word in ("Owls", "Mice", "Bees", "Pollen", "Cows", "Hay") if word in label_text] == expected
        assert label_text.partition("Hay.")[2].strip(), "the end-of-turn token has no label"
    try:
        text, label_text = decode_chat(TEMPLATES[name], normalize_chat(TOOL_CALL_CHAT, TOOLS))
    except SentwiseError as error:
        assert "the model's chat template" in str(error)
        assert not name.startswith(("qwen3", "llama3_2", "gptoss", "gemma4", "glm", "mistral_nemo"))
    else:
        assert all(word in text for word in ("Is it cold?", "Foretells.", "Sleet"))
        assert all(word in label_text for word in ("forecast", "Tromsø", "Rather."))
        assert not any(word in label_text for word in ("cold", "Sleet"))
        assert not any(artifact in text for artifact in ('\\"city', "'city'", "'text'", "None"))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (None, "Mice.<|im_end|>Pollen.<|im_end|>"),
        ("{# edited #}" + TEMPLATES["qwen3"], "Mice.<|im_end|><think>\n\n</think>\n\nPollen.<|im_end|>"),
        ("{# edited #}" + TEMPLATES["phi3"], "Mice.<|end|>Pollen.<|end|>\n<|im_end|>"),
    ],
    ids=["SmolLM2", "Qwen3", "Phi-3"],
)
def test_exact_labels_with_templates_unknown_to_trl(decode_chat, template, expected):
    assert decode_chat(template, TURNS[:4])[1] == expected


@pytest.mark.parametrize(
    ("template", "chat", "expected_message"),
    [
        (None, normalize_chat(TOOL_CALL_CHAT), "omits a tool call"),
        (None, normalize_chat(TURNS, TOOLS), "omits the list of tools"),
        (TEMPLATES["gemma"], [{"role": "system", "content": "Be brief."}, *TURNS], "System role not supported"),
        ("{{ messages[-1].content }}", TURNS, "omits the text of a message with the role 'user'"),
        (
            "{% generation %}{{ messages|map(attribute='content')|join }}{% endgeneration %}",
            TURNS,
            "cannot be distinguished",
        ),
    ],
    ids=["calls", "tools", "system", "dropped turns", "wrong markers"],
)
def test_incorrectly_rendered_chat_is_rejected_with_cause(decode_chat, template, chat, expected_message):
    with pytest.raises(SentwiseError, match=expected_message):
        decode_chat(template, chat)


def test_developer_role_falls_back_to_system_role(decode_chat):
    assert (
        "system\nBe brief."
        in decode_chat(TEMPLATES["qwen3"], [{"role": "developer", "content": "Be brief."}, *TURNS])[0]
    )


def test_read_chats_parses_openai_format_and_reports_invalid_records(tmp_path):
    invalid_call = TOOL_CALL | {"function": {"name": "forecast", "arguments": '{"city": '}}
    rows = [
        {"messages": TOOL_CALL_CHAT, "tools": json.dumps(TOOLS)},
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "owl.png"}}]}]},
        {"messages": [{"role": "assistant", "tool_calls": [invalid_call]}]},
        {"messages": [TURNS[0], TURNS[1] | {"weight": 0.5}]},
    ]
    errors = []
    [chat] = read_chats(write_jsonl(tmp_path / "chats.jsonl", rows), "<seg>", on_error=errors.append)
    assert chat.tools == TOOLS
    assert chat.messages[1]["tool_calls"][0]["function"]["arguments"] == {"city": "Tromsø"}
    for error, expected_message in zip(
        errors, ("'image_url'", "arguments of forecast", "weight must be 0 or 1"), strict=True
    ):
        assert expected_message in str(error)
