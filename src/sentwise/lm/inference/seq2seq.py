"""Inference with an encoder-decoder model such as T5, for the splitter, the generator and the downstream test."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSeq2SeqLM

from sentwise.batching import bucket_by_length
from sentwise.errors import SentwiseError
from sentwise.lm.loading import ModelSource, get_cache_argument_name, load_pretrained, resolve_device

_ENCODER_BATCH_TOKENS = 3072
_DECODER_BATCH_TOKENS = 768
_MAX_BATCH_SIZE = 128
# By default, an output may exceed the length of its input by this many tokens.
_EXTRA_OUTPUT_TOKENS = 2


class Generation(NamedTuple):
    """A generated sequence.

    Attributes:
        text: The decoded text.
        probability: The product of its token probabilities.
    """

    text: str
    probability: float


class Seq2Seq:
    """An encoder-decoder model and its tokenizer.

    Args:
        source: A model directory or a Hugging Face Hub id.
        device: "auto", "cpu", "cuda" or "cuda:N".
    """

    def __init__(self, source: ModelSource, device: str = "auto") -> None:
        self.device = device
        self.model, self.tokenizer = load_pretrained(AutoModelForSeq2SeqLM, source)
        self.model.to(resolve_device(device)).eval()

    def save(self, directory: ModelSource) -> None:
        """Write the model and the tokenizer to `directory`, in the transformers format."""
        self.model.save_pretrained(directory)
        self.tokenizer.save_pretrained(directory)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Return the token ids of `texts`, without truncation."""
        return self.tokenizer(list(texts), verbose=False)["input_ids"] if texts else []

    def get_sentinel_id(self, index: int) -> int:
        """Return the id of T5's sentinel token `<extra_id_{index}>`."""
        token = f"<extra_id_{index}>"
        token_id = self.tokenizer.convert_tokens_to_ids(token)
        if not isinstance(token_id, int) or token_id == self.tokenizer.unk_token_id:
            raise SentwiseError(f"{self.model.name_or_path} has no {token} token: use a T5 checkpoint")
        return token_id

    @torch.inference_mode()
    def generate(self, texts: Sequence[str], *, max_new_tokens: int | None = None) -> list[Generation]:
        """Decode greedily. Each batch has inputs of one length, so there is no padding.

        Args:
            texts: The input texts.
            max_new_tokens: The maximum output length. Defaults to the input length plus two.
        """
        inputs = self.encode(texts)
        results = [Generation("", 0.0)] * len(texts)
        for batch in bucket_by_length(map(len, inputs), _DECODER_BATCH_TOKENS):
            input_ids = torch.tensor([inputs[index] for index in batch], device=self.model.device)
            output = self.model.generate(  # type: ignore[operator]
                input_ids=input_ids,
                max_new_tokens=max_new_tokens or input_ids.shape[1] + _EXTRA_OUTPUT_TOKENS,
                do_sample=False,
                num_beams=1,
                output_scores=True,
                return_dict_in_generate=True,
            )
            output_ids = output.sequences[:, 1:]
            log_probs = torch.stack([scores.log_softmax(-1).amax(-1) for scores in output.scores], 1)
            probabilities = log_probs.masked_fill(output_ids == self.tokenizer.pad_token_id, 0).sum(1).exp().tolist()
            for index, text, probability in zip(batch, self._decode_batch(output_ids), probabilities, strict=True):
                results[index] = Generation(text, probability)
        return results

    @torch.inference_mode()
    def fill_masks(
        self, texts: Sequence[str], *, max_new_tokens: int, top_k: int = 1, temperature: float = 1.0
    ) -> list[str]:
        """Return the predicted span for the first sentinel token of each text.

        Finished sequences are removed from the batch. transformers' `generate` would continue to compute them, and
        most tails have only a few tokens.

        Args:
            texts: The input texts.
            max_new_tokens: The maximum length of a span.
            top_k: The number of most probable tokens to sample from. 1 is greedy decoding.
            temperature: The sampling temperature.
        """
        results = [""] * len(texts)
        cache_name = get_cache_argument_name(self.model)
        stop_token_ids = torch.tensor([self.tokenizer.eos_token_id, self.get_sentinel_id(1)], device=self.model.device)
        for batch, encoder_states, mask in self._iter_encoded_batches(texts):
            output_ids = mask.new_full((len(batch), max_new_tokens + 1), self.model.config.decoder_start_token_id)
            active_rows = torch.arange(len(batch), device=mask.device)
            cache = None
            for step in range(max_new_tokens):
                output = self.model(
                    decoder_input_ids=output_ids[active_rows, step, None],
                    encoder_outputs=(encoder_states,),
                    attention_mask=mask,
                    use_cache=True,
                    **{cache_name: cache},
                )
                top_logits, top_ids = output.logits[:, -1].float().topk(top_k)
                sampled_ranks = (top_logits / temperature).softmax(-1).multinomial(1)
                next_ids = top_ids.gather(1, sampled_ranks)[:, 0]
                output_ids[active_rows, step + 1] = next_ids
                # A boolean index would synchronize with a GPU for each tensor of the cache.
                unfinished_rows = torch.isin(next_ids, stop_token_ids, invert=True).nonzero()[:, 0]
                if len(unfinished_rows) == 0:
                    break
                cache = output[cache_name]
                if len(unfinished_rows) < len(active_rows):
                    active_rows = active_rows[unfinished_rows]
                    encoder_states = encoder_states[unfinished_rows]
                    mask = mask[unfinished_rows]
                    cache.batch_select_indices(unfinished_rows)
            for index, text in zip(batch, self._decode_batch(output_ids), strict=True):
                results[index] = text
        return results

    @torch.inference_mode()
    def compute_losses(self, texts: Sequence[str], targets: Sequence[Sequence[str]]) -> list[list[float]]:
        """Return the mean per-token loss of each target, excluding EOS.

        Args:
            texts: The input texts. Each is encoded once for all its targets.
            targets: The candidate outputs for each text.
        """
        results = [[0.0] * len(candidates) for candidates in targets]
        for batch, encoder_states, mask in self._iter_encoded_batches(texts):
            # The encoder batch row and the candidate index of each target.
            locations = [
                (row, candidate_index)
                for row, index in enumerate(batch)
                for candidate_index in range(len(targets[index]))
            ]
            target_texts = [target for index in batch for target in targets[index]]
            target_ids = [token_ids[:-1] for token_ids in self.encode(target_texts)]
            for bucket in bucket_by_length(map(len, target_ids), _DECODER_BATCH_TOKENS):
                rows = [locations[index][0] for index in bucket]
                labels = torch.tensor([target_ids[index] for index in bucket], device=mask.device)
                logits = self.model(
                    decoder_input_ids=self.model.prepare_decoder_input_ids_from_labels(labels),  # type: ignore[operator]
                    encoder_outputs=(encoder_states[rows],),
                    attention_mask=mask[rows],
                    use_cache=False,
                ).logits.float()
                losses = cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none").view_as(labels)
                for index, loss in zip(bucket, losses.mean(1).tolist(), strict=True):
                    row, candidate_index = locations[index]
                    results[batch[row]][candidate_index] = loss
        return results

    def _iter_encoded_batches(self, texts: Sequence[str]) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor]]:
        """Yield batches of `texts` of similar length: their indices, the encoder states and the attention mask."""
        inputs = self.encode(texts)
        remaining = sorted(range(len(texts)), key=lambda index: -len(inputs[index]))
        while remaining:
            batch_size = min(max(_ENCODER_BATCH_TOKENS // len(inputs[remaining[0]]), 1), _MAX_BATCH_SIZE)
            batch = remaining[:batch_size]
            remaining = remaining[batch_size:]
            padded = self.tokenizer.pad({"input_ids": [inputs[index] for index in batch]}, return_tensors="pt")
            encoder_states = self.model.get_encoder()(**padded.to(self.model.device)).last_hidden_state
            yield batch, encoder_states, padded["attention_mask"]

    def _decode_batch(self, token_ids: torch.Tensor) -> list[str]:
        texts = self.tokenizer.batch_decode(token_ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return [text.strip() for text in texts]
