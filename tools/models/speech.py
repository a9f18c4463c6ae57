"""Speech synthesis, detection and recognition. The others listen to what the Piper voice says."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from scipy.signal import resample_poly
from torch import Tensor
from transformers import AutoModelForCTC, AutoProcessor, WhisperForConditionalGeneration

from . import cache, catalog
from .cache import Array, Feeds
from .exporting import Call, extract_from_wheel, trace

VOICE = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
VOICE_RATE = 22050
WHISPER = "openai/whisper-tiny"
LISTENING_RATE = 16000

SPOKEN_TEXT = " The small bird sings in the garden every morning."
SPOKEN_PHONEMES = "ðə smˈɔːl bˈɜːd sˈɪŋz ɪnðə ɡˈɑːɹdən ˈɛvɹi mˈɔːɹnɪŋ."


def piper(path: Path) -> list[Feeds]:
    repository, file = VOICE
    shutil.copyfile(hf_hub_download(repository, file), path)
    settings = json.loads(Path(hf_hub_download(repository, f"{file}.json")).read_text())

    def feeds_for(phonemes: str) -> Feeds:
        symbols = "_".join(f"^{phonemes}$")
        ids = np.array([[settings["phoneme_id_map"][symbol][0] for symbol in symbols]], np.int64)

        # The scales are noise, length and the noise of durations. Without noise, runs repeat.
        scales = np.array([0, 1, 0], np.float32)
        return {"input": ids, "input_lengths": np.array([ids.shape[1]]), "scales": scales}

    return [feeds_for(SPOKEN_PHONEMES), feeds_for("həlˈoʊ!")]


def spoken_sentence() -> Array:
    """Returns a few seconds of speech at the listening rate: float32[samples]."""
    voice = cache.fetch(catalog.select(["piper"])[0])
    (audio,) = cache.read_tensors(cache.data_sets(voice)[0], "output").values()
    resampled: Array = resample_poly(audio.ravel(), LISTENING_RATE, VOICE_RATE)
    return resampled.astype(np.float32)


def silero_vad(path: Path) -> list[Feeds]:
    """Chunks of a stream, each with the state that the chunks before it left."""
    extract_from_wheel("silero-vad==6.3", "silero_vad/data/silero_vad.onnx", path)
    session = cache.official_session(path)
    speech = spoken_sentence()
    chunk, context = 512, 64

    all_feeds = []
    state = np.zeros((2, 1, 128), np.float32)
    for begin in range(0, 8 * chunk, chunk):
        samples = speech[None, begin : begin + context + chunk]
        all_feeds.append({"input": samples, "state": state, "sr": np.array(LISTENING_RATE)})
        _, state = session.run(None, all_feeds[-1])

    # The model takes another branch at half the rate.
    slow = {"input": speech[None, :576:2], "state": 0 * state, "sr": np.array(LISTENING_RATE // 2)}
    return [all_feeds[-1], all_feeds[0], slow]


def _whisper() -> tuple[Any, Any, Array]:
    """Returns the network, its tokenizer, and the spectrogram of the speech."""
    processor = AutoProcessor.from_pretrained(WHISPER)
    features = processor(spoken_sentence(), sampling_rate=LISTENING_RATE, return_tensors="np")
    network = WhisperForConditionalGeneration.from_pretrained(WHISPER)
    return network, processor.tokenizer, features.input_features


def whisper_encoder(path: Path) -> list[Feeds]:
    network, _, features = _whisper()
    encoder = Call(network, lambda spectrogram: network.model.encoder(spectrogram)[0])
    feeds = {"input_features": features}
    trace(encoder, path, feeds, ["last_hidden_state"], {})
    return [feeds]


def whisper_decoder(path: Path) -> list[Feeds]:
    network, tokenizer, features = _whisper()
    with torch.no_grad():
        heard = network.model.encoder(torch.from_numpy(features))[0].numpy()

    def decode(ids: Tensor, states: Tensor) -> object:
        # Without a mask, the decoder derives one by an operator that cannot be exported.
        mask = torch.ones_like(ids)
        result = network.model.decoder(ids, mask, encoder_hidden_states=states, use_cache=False)
        return network.proj_out(result[0])

    ids = np.array([tokenizer.encode(SPOKEN_TEXT)], np.int64)
    all_feeds = [{"input_ids": part, "encoder_hidden_states": heard} for part in (ids, ids[:, :3])]
    free = {name: {1: "length"} for name in ("input_ids", "logits")}
    trace(Call(network, decode), path, all_feeds[0], ["logits"], free)
    return all_feeds


def wav2vec2(path: Path) -> list[Feeds]:
    network = AutoModelForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    speech = spoken_sentence()
    speech = (speech - speech.mean()) / speech.std()

    all_feeds = [{"audio": speech[None, :length]} for length in (32000, 12345)]
    free = {"audio": {1: "samples"}, "logits": {1: "frames"}}
    trace(Call(network, lambda audio: network(audio).logits), path, all_feeds[0], ["logits"], free)
    return all_feeds
