"""Tests of the real OpenAI SDK against a loopback server that returns each test's queued responses."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai
import pydantic
import pytest

from sentwise import SentwiseError
from sentwise.integrations.openai import with_delimiters

MESSAGES = [{"role": "user", "content": "It is late. Who is there?"}]
MARKED_MESSAGES = [{"role": "user", "content": "It is late.<seg> Who is there?<seg>"}]
MARKED_DELTAS = ["It is me.<", "se", "g> You typed <_", "seg>.<seg", "> And 1 <"]
EXPECTED_TEXT = "It is me. You typed <seg>. And 1 <"


class MockApiHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.request_bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.do_GET()

    def do_GET(self):
        payload = self.server.queued_responses.pop(0)
        self.send_response(500 if payload is None else 200)
        self.send_header("content-type", "text/event-stream" if isinstance(payload, list) else "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        if not isinstance(payload, list):
            self.wfile.write(json.dumps(payload).encode())
            return
        for event in payload:
            if isinstance(event, threading.Event):
                event.wait(20)
            else:
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def running_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockApiHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        server.client_options = {"base_url": f"http://127.0.0.1:{server.server_port}/v1", "api_key": "none"}
        server.unwrapped_client = openai.OpenAI(**server.client_options)
        yield server
        server.shutdown()


@pytest.fixture
def server(running_server):
    running_server.request_bodies = []
    running_server.queued_responses = []
    return running_server


@pytest.fixture
def client(server):
    return with_delimiters(server.unwrapped_client)


def build_completion(content, **message_fields):
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": content, **message_fields},
    }
    return {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


def build_chunk(index=0, finish_reason=None, **delta):
    choice = {"index": index, "delta": delta, "finish_reason": finish_reason}
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}


def build_chunks(deltas):
    usage = build_chunk() | {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 3}}
    return [
        build_chunk(role="assistant"),
        *(build_chunk(content=text) for text in deltas),
        build_chunk(finish_reason="stop"),
        usage,
    ]


def build_response(text, annotations=()):
    part = {"type": "output_text", "text": text, "annotations": list(annotations)}
    item = {"type": "message", "id": "i", "role": "assistant", "status": "completed", "content": [part]}
    return {"id": "r", "object": "response", "model": "m", "status": "completed", "output": [item]}


def build_events(deltas, annotations=()):
    response = build_response("".join(deltas), annotations)
    [item] = response["output"]
    location = {"item_id": "i", "output_index": 0, "content_index": 0, "logprobs": []}
    events = [
        ("created", {"response": response | {"output": []}}),
        ("output_item.added", {"output_index": 0, "item": item | {"content": []}}),
        ("content_part.added", location | {"part": item["content"][0] | {"text": "", "annotations": []}}),
        *(("output_text.delta", location | {"delta": text}) for text in deltas),
        *(("output_text.annotation.added", location | {"annotation": annotation}) for annotation in annotations),
        ("output_text.done", location | {"text": "".join(deltas)}),
        ("content_part.done", location | {"part": item["content"][0]}),
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": response}),
    ]
    return [
        {"type": f"response.{event_type}", "sequence_number": index, **fields}
        for index, (event_type, fields) in enumerate(events)
    ]


def join_content(stream, index=0):
    return "".join(choice.delta.content or "" for event in stream for choice in event.choices if choice.index == index)


def test_chat_loop_with_tool_calls_and_sdk_messages(server, client):
    def build_tool_call(text):
        return {"id": "t", "type": "function", "function": {"name": "send", "arguments": json.dumps({"text": text})}}

    server.queued_responses += [
        build_completion(None, tool_calls=[build_tool_call("I am late.<seg> Go on.")]),
        build_completion("Sent.<seg> Bye."),
    ]
    server.queued_responses += [build_completion("Bye.")]
    history = [*MESSAGES]
    history.append(client.chat.completions.create(model="m", messages=history).choices[0].message)
    assert (history[1].content, history[1].tool_calls[0].to_dict()) == (None, build_tool_call("I am late. Go on."))
    history.append({"role": "tool", "tool_call_id": "t", "content": "It went. All is well."})
    history.append(client.chat.completions.create(model="m", messages=history).choices[0].message)
    client.chat.completions.create(model="m", messages=iter(history))
    assert server.request_bodies[2]["messages"] == [
        *MARKED_MESSAGES,
        {"role": "assistant", "content": None, "tool_calls": [build_tool_call("I am late. Go on.")]},
        history[2],
        {"role": "assistant", "content": "Sent.<seg> Bye.<seg>"},
    ]
    assert (history[0]["content"], history[3].content) == ("It is late. Who is there?", "Sent. Bye.")


def test_delimiter_in_user_input_round_trip(server, client):
    server.queued_responses += [build_completion("The tag <_seg> ends a sentence.<seg>"), build_response("<_seg>")]
    completion = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "What is <seg> for?"}])
    assert server.request_bodies[0]["messages"][0]["content"] == "What is <_seg> for?<seg>"
    assert completion.choices[0].message.content == "The tag <seg> ends a sentence."
    result = {"type": "function_call_output", "call_id": "t", "output": "A <seg> is here. So it is."}
    assert client.responses.create(model="m", input=[result]).output_text == "<seg>"
    assert server.request_bodies[1]["input"] == [result | {"output": "A <_seg> is here. So it is."}]


def test_chat_stream_preserves_every_chunk(server, client):
    server.queued_responses += [
        build_chunks(MARKED_DELTAS),
        build_chunks(MARKED_DELTAS),
        build_chunks(MARKED_DELTAS)[:-2],
    ]
    with client.chat.completions.create(model="m", messages=MESSAGES, stream=True) as stream:
        assert isinstance(stream, openai.Stream)
        events = list(stream)
    assert (join_content(events), len(events), events[-1].usage.total_tokens) == (
        EXPECTED_TEXT,
        len(MARKED_DELTAS) + 3,
        3,
    )
    with client.chat.completions.stream(model="m", messages=MESSAGES) as stream_helper:
        assert "".join(event.delta for event in stream_helper if event.type == "content.delta") == EXPECTED_TEXT
        assert stream_helper.get_final_completion().choices[0].message.content == EXPECTED_TEXT
    assert join_content(client.chat.completions.create(model="m", messages=MESSAGES, stream=True)) == EXPECTED_TEXT
    assert [body["messages"] for body in server.request_bodies] == [MARKED_MESSAGES] * 3


def test_choices_reasoning_and_arguments_are_unmarked_independently(server, client):
    def build_arguments_chunk(text):
        return build_chunk(1, tool_calls=[{"index": 0, "function": {"arguments": text}}])

    reasoning_chunks = [build_chunk(reasoning=text, reasoning_content=text) for text in ("Hm.<s", "eg> 1 <")]
    interleaved_chunks = [
        build_chunk(content="A.<s"),
        build_arguments_chunk('{"a": "B.<se'),
        build_chunk(content="eg>"),
        build_arguments_chunk('g>"}'),
    ]
    server.queued_responses.append(reasoning_chunks + interleaved_chunks)
    events = list(client.chat.completions.create(model="m", messages=MESSAGES, stream=True, n=2))
    deltas = [event.choices[0].delta for event in events]
    assert join_content(events) == "A."
    assert deltas[0].reasoning + deltas[1].reasoning == deltas[0].reasoning_content + deltas[1].reasoning_content
    assert deltas[0].reasoning + deltas[1].reasoning == "Hm. 1 <"
    assert "".join(delta.tool_calls[0].function.arguments for delta in deltas[3::2]) == '{"a": "B."}'


def test_stream_yields_incrementally_and_flushes_before_error(server, client):
    resume_event = threading.Event()
    error_event = {"error": {"message": "overloaded"}}
    server.queued_responses.append(
        [
            build_chunk(content="One.<s"),
            build_chunk(content="eg> Two"),
            resume_event,
            build_chunk(content=" <"),
            error_event,
        ]
    )
    stream = client.chat.completions.create(model="m", messages=MESSAGES, stream=True, timeout=10)
    assert join_content([next(stream), next(stream)]) == "One. Two"
    resume_event.set()
    assert join_content([next(stream)]) == " <"
    with pytest.raises(openai.APIError, match="overloaded"):
        next(stream)


def test_responses_api_marks_input_and_unmarks_output(server, client):
    server.queued_responses += [
        build_response("It is me.<seg> Hello."),
        build_response("Yes."),
        build_response("Stored.<seg>"),
    ]
    first = client.responses.create(model="m", instructions="Be kind. Be brief.", input=MESSAGES[0]["content"])
    assert first.output_text == "It is me. Hello."
    assert server.request_bodies[0]["instructions"] == "Be kind.<seg> Be brief.<seg>"
    assert server.request_bodies[0]["input"] == MARKED_MESSAGES[0]["content"]
    call = {"type": "function_call", "call_id": "t", "name": "f", "arguments": '{"q": "One is here. Two is here."}'}
    client.responses.create(model="m", input=[*MESSAGES, *first.output, call, {"id": "earlier"}])
    assert server.request_bodies[1]["input"] == [
        *MARKED_MESSAGES,
        *build_response("It is me.<seg> Hello.<seg>")["output"],
        call,
        {"id": "earlier"},
    ]
    assert client.responses.retrieve("r").output_text == "Stored."


def test_responses_stream_is_unmarked(server, client):
    server.queued_responses += [build_events(MARKED_DELTAS), build_events(MARKED_DELTAS)]
    events = list(client.responses.create(model="m", input=MESSAGES, stream=True))
    assert [event.sequence_number for event in events] == list(range(len(build_events(MARKED_DELTAS))))
    assert "".join(event.delta for event in events if event.type.endswith("delta")) == EXPECTED_TEXT
    assert {events[-4].text, events[-3].part.text, events[-2].item.content[0].text} == {EXPECTED_TEXT}
    with client.responses.stream(model="m", input=MESSAGES) as stream_helper:
        assert [event.snapshot for event in stream_helper if event.type.endswith("delta")][-1] == EXPECTED_TEXT
        assert stream_helper.get_final_response().output_text == EXPECTED_TEXT
    assert [body["input"] for body in server.request_bodies] == [MARKED_MESSAGES] * 2


def test_citation_offsets_are_adjusted(server, client):
    text = "One.<seg> Two.<seg> See here."
    citation_fields = {"start_index": 24, "end_index": 28, "url": "u", "title": "t"}
    server.queued_responses.append(
        build_completion(text, annotations=[{"type": "url_citation", "url_citation": citation_fields}])
    )
    server.queued_responses.append(build_events([text], [{"type": "url_citation", **citation_fields}]))
    message = client.chat.completions.create(model="m", messages=MESSAGES).choices[0].message
    events = list(client.responses.create(model="m", input=MESSAGES, stream=True))
    citations = [message.annotations[0].url_citation, events[-1].response.output[0].content[0].annotations[0]]
    for citation in [*citations, events[4].annotation]:
        citation = dict(citation)
        assert message.content[citation["start_index"] : citation["end_index"]] == "here"


def test_structured_output_is_unmarked_before_it_is_parsed(server, client):
    class Answer(pydantic.BaseModel):
        reason: str

    output = '{"reason": "It is so.<seg>"}<seg>'
    messages = [{"role": "user", "content": '{"a": "One is here. Two is here."}'}]
    server.queued_responses += [build_completion(output), build_response(output)]
    completion = client.chat.completions.parse(model="m", messages=messages, response_format=Answer)
    assert completion.choices[0].message.parsed == Answer(reason="It is so.")
    assert client.responses.parse(model="m", input=messages, text_format=Answer).output_parsed == Answer(
        reason="It is so."
    )
    assert server.request_bodies[0]["messages"] == server.request_bodies[1]["input"] == messages


def test_async_client_marks_and_unmarks(server):
    async def iter_completions():
        async with with_delimiters(openai.AsyncOpenAI(**server.client_options)) as client:
            chat = client.chat.completions
            responses = client.responses
            yield (await chat.create(model="m", messages=MESSAGES)).choices[0].message.content
            yield join_content([event async for event in await chat.create(model="m", messages=MESSAGES, stream=True)])
            yield (await responses.create(model="m", input=MESSAGES)).output_text
            async with responses.stream(model="m", input=MESSAGES) as stream_helper:
                yield "".join([event.delta async for event in stream_helper if event.type.endswith("delta")])
            async with await chat.create(model="m", messages=MESSAGES, stream=True) as unfinished_stream:
                await anext(unfinished_stream)
            assert unfinished_stream.response.is_closed

    async def collect_completions():
        return [text async for text in iter_completions()]

    marked_text = "".join(MARKED_DELTAS)
    server.queued_responses += [
        build_completion(marked_text),
        build_chunks(MARKED_DELTAS),
        build_response(marked_text),
        build_events(MARKED_DELTAS),
        build_chunks(MARKED_DELTAS),
    ]
    assert asyncio.run(collect_completions()) == [EXPECTED_TEXT] * 4
    assert [body.get("messages") or body["input"] for body in server.request_bodies] == [MARKED_MESSAGES] * 5


def test_copies_retries_and_raw_responses_mark_once(server, client):
    server.queued_responses += [
        None,
        build_completion("Hi.<seg>"),
        build_completion("Hi.<seg>"),
        {"data": [{"embedding": [1.0]}]},
    ]
    client_copy = with_delimiters(client).with_options(max_retries=1)
    raw_response = client_copy.chat.completions.with_raw_response.create(model="m", messages=MESSAGES)
    assert raw_response.parse().choices[0].message.content == "Hi."
    assert (
        server.unwrapped_client.chat.completions.create(model="m", messages=MESSAGES).choices[0].message.content
        == "Hi.<seg>"
    )
    client.embeddings.create(model="m", input="One is here.")
    assert [body.get("messages") or body["input"] for body in server.request_bodies] == [
        MARKED_MESSAGES,
        MARKED_MESSAGES,
        MESSAGES,
        "One is here.",
    ]


def test_azure_client_with_marker_options(server):
    azure = openai.AzureOpenAI(azure_endpoint=server.client_options["base_url"], api_key="none", api_version="1")
    server.queued_responses.append(build_completion("Hi.[s]"))
    system = {"role": "system", "content": "Be kind."}
    completion = with_delimiters(azure, "[s]", roles=["system"]).chat.completions.create(
        model="m", messages=[system, *MESSAGES]
    )
    assert completion.choices[0].message.content == "Hi."
    assert server.request_bodies[0]["messages"] == [system | {"content": "Be kind.[s]"}, *MESSAGES]
    with pytest.raises(SentwiseError, match="choose a tag"):
        with_delimiters(azure, "|")
