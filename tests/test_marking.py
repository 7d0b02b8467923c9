import json

import pytest
from conftest import read_jsonl, run_cli, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from test_segmenter import TEXTS
from tokenizers import Tokenizer

from sentwise import Marker, SentwiseError, mark, unmark, unmark_stream
from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY
from sentwise.marking.messages import PLACEMENTS

TEXT = "Owls hunt at night.  They eat `a b` and $x + y$ too.\n\n```\nNo. Not here.\n```\nThe end is near.\n"
DELIMITER_FRAGMENTS = st.lists(
    st.sampled_from(["<", "_", "seg>", "se", "g>", "<seg>", "<_seg>", "Go. ", "Now"]), max_size=12
)


def test_mark_preserves_whitespace():
    expected = TEXT.replace("night.", "night.<seg>").replace("too.", "too.<seg>").replace("near.", "near.<seg>")
    assert mark(TEXT) == expected


@pytest.mark.parametrize("seed", range(20))
def test_random_placement_preserves_count_and_skips_code(seed):
    marked = mark(TEXT, placement="random", seed=seed)
    assert marked == mark(TEXT, placement="random", seed=seed)
    assert marked.count("<seg>") == 3
    assert all(substring in marked for substring in ("`a b`", "$x + y$", "```\nNo. Not here.\n```\n"))


def test_every_and_pause_placements():
    assert mark("a b c d e", "|", placement="every", k=2) == "a b| c d| e"
    assert mark("One is here. Two is here.\n", "|", placement="pause") == "One is here. Two is here.||\n"
    tokenizer = Tokenizer.from_file(str(BUNDLED_SPLITTER_DIRECTORY / "tokenizer.json"))
    assert mark("well, well, well", "|", placement="every", k=2, tokenizer=tokenizer) == "well,| well,| well"


@given(TEXTS, st.sampled_from(["<seg>", "aba", " ", ".", "\n#", "``"]), st.sampled_from(PLACEMENTS))
def test_mark_unmark_round_trip(text, delimiter, placement):
    try:
        marked = mark(text, delimiter, placement=placement)
    except SentwiseError:
        assert delimiter in text or delimiter in ("aba", "``")
    else:
        assert unmark(marked, delimiter) == text


@given(st.lists(st.text("ab<>", max_size=4)), st.sampled_from(["<a>", "aa", "aba", "b"]))
def test_unmark_stream_removes_delimiter_split_across_chunks(chunks, delimiter):
    assert "".join(unmark_stream(chunks, delimiter)) == unmark("".join(chunks), delimiter)


def test_mark_changes_only_message_text():
    tool_call = {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"function": {"arguments": '{"q": "A b. C d."}'}}],
    }
    image = {"type": "image_url", "image_url": {"url": "x"}}
    chat = [
        {"role": "user", "name": "u", "content": [{"type": "text", "text": "Look here. What is it?"}, image]},
        tool_call,
        {"role": "tool", "content": "It is a cat. It is grey."},
        {"role": "assistant", "content": "A cat."},
    ]
    original_json = json.dumps(chat)
    marked = mark(chat)
    assert marked[0] == chat[0] | {"content": [{"type": "text", "text": "Look here.<seg> What is it?<seg>"}, image]}
    assert marked[1:] == [tool_call, chat[2], {"role": "assistant", "content": "A cat.<seg>"}]
    assert json.dumps(unmark(marked)) == json.dumps(chat) == original_json
    assert Marker(roles=["assistant"]).mark(chat)[0] == chat[0]


def test_third_party_message_formats_round_trip():
    pytest.importorskip("langchain_core")
    from langchain_core.messages import HumanMessage, ToolMessage
    from openai.types.chat import ChatCompletionMessage
    from openai.types.responses import ResponseOutputMessage, ResponseOutputText

    def build_chat(text):
        part = ResponseOutputText(type="output_text", text=text, annotations=[])
        return [
            ChatCompletionMessage(role="assistant", content=text),
            ChatCompletionMessage(role="assistant"),
            ResponseOutputMessage(id="i", type="message", role="assistant", status="completed", content=[part]),
            {"type": "function_call_output", "call_id": "c", "output": "It is here. So am I."},
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "It is here. So am I."}]},
            HumanMessage(text),
            ToolMessage("It is here. So am I.", tool_call_id="c"),
            {"role": "Human", "content": text},
            {"role": "model", "parts": [{"text": text}]},
            {"from": "gpt", "value": text},
            {"type": "text", "text": text},
        ]

    plain = build_chat("It is late. We go.")
    marked = build_chat("It is late.<seg> We go.<seg>")
    assert mark(plain) == marked
    assert unmark(marked) == plain == build_chat("It is late. We go.")
    assert (unmark(marked[0]), unmark(None), mark(None)) == (plain[0], None, None)
    assert list(unmark_stream([None, "Hi.<s", None, "eg>"])) == ["Hi."]
    with pytest.raises(SentwiseError, match="'role'"):
        mark([{"content": "Who said this?"}])


@given(DELIMITER_FRAGMENTS, st.sampled_from(["user", "tool"]), st.sampled_from(PLACEMENTS))
def test_chat_containing_delimiter_round_trip(fragments, role, placement):
    chat = [{"role": role, "content": "".join(fragments)}]
    marked = mark(chat, placement=placement)
    assert unmark(marked) == chat
    assert "".join(unmark_stream(marked[0]["content"])) == chat[0]["content"]


@given(DELIMITER_FRAGMENTS)
def test_unmark_stream_restores_escape_split_across_chunks(fragments):
    assert "".join(unmark_stream(fragments)) == "".join(unmark_stream("".join(fragments))) == unmark("".join(fragments))


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize(
    "data",
    [
        '{"a": "One is here. Two } is \\" here.", "b": [1, 2]}',
        json.dumps([{"a": "One is here. Two is here.", "b": {"c": None}}], indent=2),
        '["One is here. Two is here.", "Three."]',
        '{"a": "One is here. So is this."}\n{"a": "Two is here."}',
        '{"answer": <a number>, "why": "One is here. Two is here."}',
        '{"a": "It was cut. It has no en',
    ],
)
def test_unfenced_json_is_not_marked(data, placement):
    options = {"placement": placement, "k": 1 if placement == "every" else None}
    assert mark(data, **options) == data
    marked = mark(f"Read this. It is data:\n{data}\n\nWhat is in it?", **options)
    assert f"{data}\n" in marked
    assert "<seg>" in marked


def test_brackets_in_prose_are_not_detected_as_json():
    assert mark("[1, 2.5, null]") == "[1, 2.5, null]"
    assert mark('See {this} and ["that" one] now. It is [1]') == 'See {this} and ["that" one] now.<seg> It is [1]<seg>'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "# Hi\r\n\r\nOne is here. Two is here.\r\n"),
        (
            "a.jsonl",
            '{"n": 1.5, "text": "Één. Two.", "x": {"y": null}}\n{"messages": [{"role": "user", "content": "Hi."}]}\n',
        ),
        ("a.json", '[\n{"text": "One."},\n{"text": ""}\n]\n'),
        ("a.csv", 'My title\r\nid;Text\r\n007;"=One; two. Three."\r\n'),
    ],
)
def test_file_format_round_trip(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    run_cli("mark", tmp_path / name, "-o", tmp_path / f"marked-{name}")
    assert b"<seg>" in (tmp_path / f"marked-{name}").read_bytes()
    assert run_cli("unmark", tmp_path / f"marked-{name}").stdout.decode() == content


def test_output_directory_mirrors_input_directory(tmp_path):
    write_jsonl(tmp_path / "in/deep/a.jsonl", [{"text": "One."}])
    (tmp_path / "in/b.txt").write_text("Two.")
    run_cli("mark", tmp_path / "in", "-o", tmp_path / "out")
    assert read_jsonl(tmp_path / "out/deep/a.jsonl") == [{"text": "One.<seg>"}]
    assert (tmp_path / "out/b.txt").read_text() == "Two.<seg>"


def test_record_containing_delimiter_is_rejected_with_location(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "Fine."}, {"text": "Not <seg> fine."}])
    assert (
        "a.jsonl, line 2: the text already contains the delimiter"
        in run_cli("mark", path, "-o", tmp_path / "b.jsonl", expect_failure=True).stderr
    )
    assert not (tmp_path / "b.jsonl").exists()
    assert read_jsonl(run_cli("mark", path, "--on-error", "skip").stdout) == [{"text": "Fine.<seg>"}]
