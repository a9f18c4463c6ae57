"""Pretrained models on real inputs, each with the measure that its users would judge it by."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from transformers import AutoTokenizer

from ...models import cache, catalog, decoder, language, samples, speech
from ...models.cache import Array, Feeds

PICTURES = 100


@dataclass(frozen=True)
class Task:
    """All its inputs have the same shapes. `judge` takes the first output for each of them, and the
    same from ONNX Runtime."""

    model: str
    measure: str
    inputs: list[Feeds]
    judge: Callable[[list[Array], list[Array]], str]


def _classes(model: str) -> Task:
    def judge(found: list[Array], expected: list[Array]) -> str:
        return str(sum(a.argmax() == b.argmax() for a, b in zip(found, expected, strict=True)))

    pictures = samples.normalize(samples.photographs(PICTURES, 224))
    (name,) = _stored_inputs(model)
    inputs = [{name: picture[None]} for picture in pictures]
    return Task(model, f"same top class, of {PICTURES}", inputs, judge)


def _embeddings() -> Task:
    def judge(found: list[Array], expected: list[Array]) -> str:
        a, b = (np.concatenate(each).astype(np.float64) for each in (found, expected))
        cosines = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
        return f"{cosines.min():.5f}"

    texts = [*samples.SENTENCES, *samples.passages(8)]
    tokenizer = AutoTokenizer.from_pretrained(language.MINILM)
    batch = tokenizer(texts, padding=True, truncation=True, max_length=128, return_tensors="np")
    inputs = [{name: batch[name] for name in ("input_ids", "attention_mask")}]
    return Task("embedder", f"least cosine, of {len(texts)}", inputs, judge)


def _perplexity(model: str, repository: str) -> Task:
    tokens = np.array(
        [AutoTokenizer.from_pretrained(repository).encode(" ".join(samples.SENTENCES))]
    )

    def judge(found: list[Array], _: list[Array]) -> str:
        logits = found[0][0, :-1].astype(np.float64)
        logits -= logits.max(1, keepdims=True)
        chosen = logits[np.arange(len(logits)), tokens[0, 1:]]
        return f"{np.exp(np.mean(np.log(np.exp(logits).sum(1)) - chosen)):.2f}"

    # The second data set is a prompt, with empty caches.
    text = {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "position_ids": np.arange(tokens.size)[None],
    }
    feeds = {name: text.get(name, value) for name, value in _stored_inputs(model, 1).items()}
    return Task(model, f"perplexity over {tokens.size} tokens", [feeds], judge)


def _transcripts() -> Task:
    def letters(logits: Array) -> list[int]:
        best = logits[0].argmax(1)
        return [
            int(now) for last, now in zip([0, *best], best, strict=False) if now not in (0, last)
        ]

    def judge(found: list[Array], expected: list[Array]) -> str:
        same = 0
        for a, b in zip(found, expected, strict=True):
            matcher = difflib.SequenceMatcher(None, letters(a), letters(b), autojunk=False)
            same += sum(block.size for block in matcher.get_matching_blocks())
        return f"{same} of {sum(len(letters(each)) for each in expected)}"

    # One sentence from several starts, under more and more noise.
    sound = speech.spoken_sentence()
    sound = (sound - sound.mean()) / sound.std()
    noise = np.random.default_rng(0).standard_normal(32000, np.float32)
    inputs = [
        {"audio": (sound[997 * take :][:32000] + 0.03 * take * noise)[None]} for take in range(8)
    ]
    return Task("wav2vec2", "same letters in the transcripts", inputs, judge)


def _stored_inputs(model: str, number: int = 0) -> Feeds:
    folder = cache.fetch(catalog.select([model])[0])
    return cache.read_tensors(cache.data_sets(folder)[number], "input")


def all_tasks() -> list[Task]:
    return [
        _classes("resnet50"),
        _classes("vit-base"),
        _embeddings(),
        _perplexity("gpt2", "openai-community/gpt2"),
        _perplexity("smollm2", decoder.SMOLLM2),
        _transcripts(),
    ]
