"""Text encoders and generators."""

import shutil
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DynamicCache,
)

from . import cache, samples
from .cache import Feeds
from .exporting import Call, capture, to_float16, trace

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TOKEN_AXES = {0: "batch", 1: "length"}

# Batch sizes and lengths that one session meets in turn. The last repeats an earlier shape.
ENCODER_SHAPES = ((1, 128), (1, 7), (4, 33), (8, 64), (2, 200), (1, 128))


def _tokenize(repository: str, batch: int, length: int) -> Feeds:
    """Returns a batch whose first row is full, while its later rows end in padding."""
    tokenizer = AutoTokenizer.from_pretrained(repository)
    encoded = tokenizer(
        samples.passages(batch), padding="max_length", truncation=True, max_length=length
    )
    return {name: np.array(rows, np.int64) for name, rows in encoded.items()}


def _encoder_feeds(repository: str) -> list[Feeds]:
    all_feeds = []
    for batch, length in ENCODER_SHAPES:
        tokens = _tokenize(repository, batch, length)
        ids, mask = tokens["input_ids"], tokens["attention_mask"]
        all_feeds.append({"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
    return all_feeds


def _encoder(repository: str, attention: str) -> Call:
    network = AutoModel.from_pretrained(repository, attn_implementation=attention)

    def encode(ids: Tensor, mask: Tensor, types: Tensor) -> object:
        return network(input_ids=ids, attention_mask=mask, token_type_ids=types).last_hidden_state

    return Call(network, encode)


def minilm(path: Path) -> list[Feeds]:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    return _encoder_feeds("Xenova/all-MiniLM-L6-v2")


def minilm_dynamo(path: Path) -> list[Feeds]:
    all_feeds = _encoder_feeds(MINILM)
    capture(_encoder(MINILM, "sdpa"), path, all_feeds[2], "last_hidden_state", (TOKEN_AXES,) * 3)
    return all_feeds


def minilm_float16(path: Path) -> list[Feeds]:
    return to_float16("minilm", path)


def bert_base(path: Path) -> list[Feeds]:
    repository = "google-bert/bert-base-uncased"
    all_feeds = _encoder_feeds(repository)[:3]
    free = dict.fromkeys([*all_feeds[0], "last_hidden_state"], TOKEN_AXES)
    trace(_encoder(repository, "eager"), path, all_feeds[2], ["last_hidden_state"], free)
    return all_feeds


def _mixed_batches(repository: str) -> list[Feeds]:
    """In the first, a third of the tokens are padding."""
    tokenizer = AutoTokenizer.from_pretrained(repository)
    text = samples.passages(1)[0]

    all_feeds = []
    for lengths in ((128, 45, 101, 72, 117, 58, 90, 71), (9, 33, 20)):
        rows = [tokenizer(text, truncation=True, max_length=length) for length in lengths]
        batch = tokenizer.pad(rows, return_tensors="np")
        all_feeds.append({name: batch[name] for name in ("input_ids", "attention_mask")})
    return all_feeds


def _classifier(repository: str, attention: str) -> Call:
    network = AutoModelForSequenceClassification.from_pretrained(
        repository, attn_implementation=attention
    )
    return Call(network, lambda ids, mask: network(input_ids=ids, attention_mask=mask).logits)


def sentiment(path: Path) -> list[Feeds]:
    repository = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    all_feeds = _mixed_batches(repository)
    free = dict.fromkeys(all_feeds[0], TOKEN_AXES)
    trace(_classifier(repository, "eager"), path, all_feeds[1], ["logits"], free)
    return all_feeds


def reranker(path: Path) -> list[Feeds]:
    repository = "cross-encoder/ms-marco-MiniLM-L6-v2"
    all_feeds = _mixed_batches(repository)
    capture(_classifier(repository, "sdpa"), path, all_feeds[1], "logits", (TOKEN_AXES,) * 2)
    return all_feeds


def embedder(path: Path) -> list[Feeds]:
    """With the mean over the real tokens in the graph, as sentence-transformers exports it."""
    network = AutoModel.from_pretrained(MINILM, attn_implementation="sdpa")

    def embed(ids: Tensor, mask: Tensor) -> object:
        states = network(input_ids=ids, attention_mask=mask).last_hidden_state
        weights = mask.unsqueeze(-1).expand(states.size()).float()
        return (states * weights).sum(1) / weights.sum(1).clamp(min=1e-9)

    all_feeds = _mixed_batches(MINILM)
    free = dict.fromkeys(all_feeds[0], TOKEN_AXES)
    trace(Call(network, embed), path, all_feeds[1], ["embedding"], free)
    return all_feeds


def gpt2(path: Path) -> list[Feeds]:
    """One step of generation: new tokens and a key-value cache in, logits and the cache out."""
    repository = "openai-community/gpt2"
    network = AutoModelForCausalLM.from_pretrained(repository, attn_implementation="eager")
    heads = network.config.n_head
    head_size = network.config.n_embd // heads
    slots = [f"{i}.{kind}" for i in range(network.config.n_layer) for kind in ("key", "value")]
    past_names = [f"past_key_values.{slot}" for slot in slots]
    present_names = [f"present.{slot}" for slot in slots]

    def step(ids: Tensor, mask: Tensor, positions: Tensor, *past: Tensor) -> object:
        history = DynamicCache()
        for layer in range(len(past) // 2):
            history.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = network(
            input_ids=ids, attention_mask=mask, position_ids=positions, past_key_values=history
        ).logits
        return logits, *(part for layer in history.layers for part in (layer.keys, layer.values))

    tokens = np.array([AutoTokenizer.from_pretrained(repository).encode(samples.passages(1)[0])])

    def feeds_for(begin: int, end: int, past: list[cache.Array]) -> Feeds:
        return {
            "input_ids": tokens[:, begin:end],
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(begin, end)[None],
            **dict(zip(past_names, past, strict=True)),
        }

    def blank_past(length: int) -> list[cache.Array]:
        return [np.zeros((1, heads, length, head_size), np.float32) for _ in slots]

    free = dict.fromkeys(["input_ids", "position_ids", "logits"], TOKEN_AXES)
    free["attention_mask"] = {0: "batch", 1: "total_length"}
    free |= {name: {0: "batch", 2: "past_length"} for name in past_names}
    free |= {name: {0: "batch", 2: "total_length"} for name in present_names}
    example = feeds_for(3, 5, blank_past(3))
    trace(Call(network, step), path, example, ["logits", *present_names], free)

    prompt = feeds_for(0, 32, blank_past(0))
    _, *present = cache.official_session(path).run(None, prompt)
    return [feeds_for(32, 33, present), prompt]


def t5_small(path: Path) -> list[Feeds]:
    """The encoder and the decoder in one graph, scoring a given beginning of the answer."""
    repository = "google-t5/t5-small"
    network = AutoModelForSeq2SeqLM.from_pretrained(repository)

    def score(ids: Tensor, mask: Tensor, answer: Tensor) -> object:
        return network(
            input_ids=ids, attention_mask=mask, decoder_input_ids=answer, use_cache=False
        ).logits

    all_feeds = []
    for batch, length, answer_length in ((1, 64, 16), (5, 24, 4)):
        feeds = _tokenize(repository, batch, length)
        answer = np.roll(feeds["input_ids"][:, :answer_length], 1, axis=1)
        answer[:, 0] = network.config.decoder_start_token_id
        all_feeds.append(feeds | {"decoder_input_ids": answer})

    free = dict.fromkeys(["input_ids", "attention_mask"], TOKEN_AXES)
    free |= {name: {0: "batch", 1: "answer_length"} for name in ("decoder_input_ids", "logits")}
    with torch.no_grad():
        trace(Call(network, score), path, all_feeds[1], ["logits"], free)
    return all_feeds
