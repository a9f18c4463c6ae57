"""A Llama-style decoder, in the fused operators that published ONNX language models use."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.torch import load_file
from tokenizers import Tokenizer

from . import cache, samples
from .cache import Array, Feeds

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT_LENGTH = 128
MICROSOFT = "com.microsoft"
VOCABULARY = "tokens.txt"


class _Decoder:
    """Builds the graph from a model's published settings and weights."""

    def __init__(self, repository: str) -> None:
        self.config = json.loads(Path(hf_hub_download(repository, "config.json")).read_text())
        tensors = load_file(hf_hub_download(repository, "model.safetensors"))
        self.weights = {name: tensor.float().numpy() for name, tensor in tensors.items()}
        self.head_size = self.config["hidden_size"] // self.config["num_attention_heads"]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

        layers = range(self.config["num_hidden_layers"])
        self.slots = [f"{layer}.{kind}" for layer in layers for kind in ("key", "value")]

    def constant(self, name: str, value: Array) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def add(self, op: str, inputs: list[str], *outputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, outputs, name=outputs[0], **attributes))
        return outputs[0]

    def project(self, x: str, name: str, *parts: str) -> str:
        matrix = np.concatenate([self.weights[f"{part}.weight"] for part in parts or [name]])
        return self.add("MatMul", [x, self.constant(f"{name}.weight", matrix.T)], name)

    def normalize(self, stream: str, addend: str | None, name: str) -> tuple[str, str]:
        """Returns the normalized sum of the two, and the sum."""
        scale = self.constant(f"{name}.weight", self.weights[f"{name}.weight"])
        epsilon = self.config["rms_norm_eps"]
        if addend is None:
            self.add("SimplifiedLayerNormalization", [stream, scale], name, epsilon=epsilon)
            return name, stream

        outputs = name, "", "", f"{name}.sum"
        op = "SkipSimplifiedLayerNormalization"
        self.add(op, [stream, addend, scale], *outputs, domain=MICROSOFT, epsilon=epsilon)
        return name, outputs[-1]

    def add_positions(self) -> None:
        """Adds the rotation tables, and the lengths that attention takes instead of a mask."""
        exponents = np.arange(0, self.head_size, 2) / self.head_size
        positions = np.arange(self.config["max_position_embeddings"])
        angles = np.outer(positions, self.config["rope_theta"] ** -exponents)
        self.constant("cosines", np.cos(angles).astype(np.float32))
        self.constant("sines", np.sin(angles).astype(np.float32))

        one = self.constant("one", np.array([1], np.int64))
        self.add("ReduceSum", ["attention_mask", one], "lengths", keepdims=0)
        self.add("Sub", ["lengths", one], "last_positions.int64")
        self.add("Cast", ["last_positions.int64"], "last_positions", to=TensorProto.INT32)
        self.add("Shape", ["attention_mask"], "total_length.int64", start=1)
        self.add("Cast", ["total_length.int64"], "total_length", to=TensorProto.INT32)

    def attend(self, x: str, layer: int) -> str:
        name = f"model.layers.{layer}.self_attn"
        packed = self.project(x, f"{name}.qkv_proj", *(f"{name}.{part}_proj" for part in "qkv"))
        past = [f"past_key_values.{layer}.{kind}" for kind in ("key", "value")]
        heads = self.add(
            "GroupQueryAttention",
            [packed, "", "", *past, "last_positions", "total_length", "cosines", "sines"],
            *(name, f"present.{layer}.key", f"present.{layer}.value"),
            domain=MICROSOFT,
            num_heads=self.config["num_attention_heads"],
            kv_num_heads=self.config["num_key_value_heads"],
            do_rotary=1,
        )
        return self.project(heads, f"{name}.o_proj")

    def feed_forward(self, x: str, layer: int) -> str:
        name = f"model.layers.{layer}.mlp"
        gate = self.project(x, f"{name}.gate_proj")
        up = self.project(x, f"{name}.up_proj")
        swish = self.add(
            "Mul", [gate, self.add("Sigmoid", [gate], f"{name}.sigmoid")], f"{name}.act"
        )
        return self.project(self.add("Mul", [swish, up], name), f"{name}.down_proj")

    def build(self) -> onnx.ModelProto:
        self.add_positions()
        table = self.constant("embeddings", self.weights["model.embed_tokens.weight"])
        stream, addend = self.add("Gather", [table, "input_ids"], "embedded"), None
        for layer in range(self.config["num_hidden_layers"]):
            name = f"model.layers.{layer}"
            x, stream = self.normalize(stream, addend, f"{name}.input_layernorm")
            x, stream = self.normalize(
                stream, self.attend(x, layer), f"{name}.post_attention_layernorm"
            )
            addend = self.feed_forward(x, layer)
        self.project(
            self.normalize(stream, addend, "model.norm")[0], "logits", "model.embed_tokens"
        )

        describe = helper.make_tensor_value_info
        inputs = [
            describe("input_ids", TensorProto.INT64, ["batch", "length"]),
            describe("attention_mask", TensorProto.INT64, ["batch", "total_length"]),
            *self.caches("past_key_values", "past_length"),
        ]
        outputs = [
            describe("logits", TensorProto.FLOAT, ["batch", "length", self.config["vocab_size"]]),
            *self.caches("present", "present_length"),
        ]
        graph = helper.make_graph(self.nodes, "decoder", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def caches(self, prefix: str, length: str) -> list[onnx.ValueInfoProto]:
        shape = ["batch", self.config["num_key_value_heads"], length, self.head_size]
        return [
            helper.make_tensor_value_info(f"{prefix}.{slot}", TensorProto.FLOAT, shape)
            for slot in self.slots
        ]


def _write_vocabulary(tokenizer: Tokenizer, path: Path) -> None:
    """Writes a line for each token, with its bytes in hexadecimal."""
    # A byte-level tokenizer spells the unprintable bytes with the characters from 256 on.
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(byte): byte for byte in printable}
    byte_of |= {chr(256 + index): byte for index, byte in enumerate(others)}

    numbers = tokenizer.get_vocab()
    tokens = sorted(numbers, key=numbers.__getitem__)
    path.write_text(
        "".join(bytes(byte_of[each] for each in token).hex() + "\n" for token in tokens)
    )


def smollm2(path: Path) -> list[Feeds]:
    """Returns the inputs for one token after a prompt, and those for that prompt."""
    decoder = _Decoder(SMOLLM2)
    onnx.save(decoder.build(), path)
    tokenizer = Tokenizer.from_file(hf_hub_download(SMOLLM2, "tokenizer.json"))
    _write_vocabulary(tokenizer, path.with_name(VOCABULARY))
    tokens = np.array([tokenizer.encode(samples.passages(1)[0]).ids])

    def feeds_for(begin: int, end: int, past: list[Array]) -> Feeds:
        names = [f"past_key_values.{slot}" for slot in decoder.slots]
        return {
            "input_ids": tokens[:, begin:end],
            "attention_mask": np.ones((1, end), np.int64),
            **dict(zip(names, past, strict=True)),
        }

    empty = np.zeros((1, decoder.config["num_key_value_heads"], 0, decoder.head_size), np.float32)
    prompt = feeds_for(0, PROMPT_LENGTH, [empty] * len(decoder.slots))
    _, *present = cache.official_session(path).run(None, prompt)
    return [feeds_for(PROMPT_LENGTH, PROMPT_LENGTH + 1, present), prompt]
