import subprocess
import sys

import pytest
import torch
from transformers import AutoModelForCausalLM

from sentwise import SentwiseError
from sentwise.lm.inference.backends import generate_for_chats, wrap_model
from sentwise.lm.inference.padding import pad_left
from sentwise.lm.inference.types import Request
from sentwise.lm.loading import autocast_bfloat16, load_pretrained

SYSTEM_MESSAGE = {"role": "system", "content": "Topic: owls"}
USER_MESSAGE = {"role": "user", "content": "What do they eat?"}


def test_wrapped_model_matches_transformers_generate_and_is_not_modified(small_chat_model):
    model, tokenizer = load_pretrained(AutoModelForCausalLM, small_chat_model, attn_implementation="eager")
    chats = [[SYSTEM_MESSAGE, USER_MESSAGE], [USER_MESSAGE], [SYSTEM_MESSAGE, USER_MESSAGE]]
    expected = []
    for messages in chats:
        inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        with autocast_bfloat16(model.device):
            [sequence] = model.generate(**inputs, max_new_tokens=6)
        expected.append(tokenizer.decode(sequence[inputs["input_ids"].shape[1] :], skip_special_tokens=True))
    model.generation_config.update(repetition_penalty=5.0, max_new_tokens=1)
    generation_config = model.generation_config.to_dict()
    tokenizer.pad_token = None

    responses = generate_for_chats(wrap_model(model, tokenizer, batch_size=1), chats, max_new_tokens=6)

    assert [response.output for response in responses] == expected
    assert model.generation_config.to_dict() == generation_config
    assert model.config._attn_implementation == "eager"
    assert tokenizer.pad_token is None


def test_system_message_is_merged_if_template_drops_it(small_chat_model):
    model, tokenizer = load_pretrained(AutoModelForCausalLM, small_chat_model)
    tokenizer.chat_template = "{{ messages[-1].content }}"
    [response] = generate_for_chats(wrap_model(model, tokenizer), [[SYSTEM_MESSAGE, USER_MESSAGE]], max_new_tokens=1)
    assert response.prompt_token_count == len(tokenizer.encode("Topic: owls\n\nWhat do they eat?"))


def test_request_rejects_multi_turn_chat():
    with pytest.raises(SentwiseError, match=r"got \['user', 'user'\]"):
        Request.from_messages([USER_MESSAGE, USER_MESSAGE], max_new_tokens=1)


def test_pad_left_without_pad_token(small_chat_model):
    _, tokenizer = load_pretrained(AutoModelForCausalLM, small_chat_model)
    tokenizer.pad_token = None
    input_ids, attention_mask = pad_left(tokenizer, [[7], [8, 9]], torch.device("cpu"))
    assert input_ids.tolist() == [[tokenizer.eos_token_id, 7], [8, 9]]
    assert attention_mask.tolist() == [[0, 1], [1, 1]]
    assert tokenizer.pad_token is None


def test_backend_registry_and_remote_client_do_not_import_torch():
    program = (
        "import sys, sentwise.lm.inference.backends, sentwise.lm.remote.endpoint;"
        "assert not {'torch', 'transformers'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
