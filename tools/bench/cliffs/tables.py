"""Strings, and the operators of classical machine learning."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import int64
from onnx import TensorProto

from .case import Case, Drawn

WORDS = [f"word{number}" for number in range(100)]
NUMBERS = list(range(100))


def strings() -> Iterator[Case]:
    text = Drawn((4096,), object)
    yield Case("StringConcat", text, text)
    yield Case("StringNormalizer", text, case_change_action="UPPER", locale="C")
    yield Case("StringSplit", text, delimiter="r", outputs=2)
    yield Case("RegexFullMatch", text, pattern="[a-z]+1.")
    yield Case("Equal", text, text)
    yield Case("Gather", text, Drawn((4096,), int64, 0, 4096))
    yield Case("Concat", text, text, axis=0)
    yield Case("Cast", Drawn((4096,), int64), to=TensorProto.STRING)
    yield Case(
        "TfIdfVectorizer",
        Drawn((64, 64), object),
        mode="TF",
        min_gram_length=1,
        max_gram_length=1,
        max_skip_count=0,
        ngram_counts=[0],
        ngram_indexes=NUMBERS,
        pool_strings=WORDS,
    )


def classical() -> Iterator[Case]:
    def ml(op: str, *operands: Any, **attributes: Any) -> Case:
        return Case(f"ai.onnx.ml.{op}", *operands, **attributes)

    def floats(count: int) -> list[float]:
        return list(np.linspace(0.1, 1, count))

    text, codes = Drawn((4096,), object), Drawn((4096,), int64, 0, 100)
    yield ml("LabelEncoder", text, keys_strings=WORDS, values_int64s=NUMBERS)
    yield ml("LabelEncoder", codes, keys_int64s=NUMBERS, values_strings=WORDS)
    yield ml("LabelEncoder", codes, keys_int64s=NUMBERS, values_floats=floats(100))
    yield ml("CategoryMapper", text, cats_strings=WORDS, cats_int64s=NUMBERS)
    yield ml("OneHotEncoder", text, cats_strings=WORDS)
    yield ml("OneHotEncoder", codes, cats_int64s=NUMBERS)

    for width in (4, 64):
        x = Drawn((65536 // width, width))
        yield ml("Scaler", x, offset=floats(width), scale=floats(width))
        yield ml("Normalizer", x, norm="L2")
        yield ml("Binarizer", x)
        yield ml("Imputer", x, imputed_value_floats=floats(width), replaced_value_float=0.0)
        yield ml("ArrayFeatureExtractor", x, [0, 2])
        yield ml("FeatureVectorizer", x, x, inputdimensions=[width, width])
        yield ml("LinearRegressor", x, coefficients=floats(width), intercepts=[0.5])
        yield ml(
            "LinearClassifier",
            x,
            coefficients=floats(3 * width),
            intercepts=floats(3),
            classlabels_ints=[0, 1, 2],
            post_transform="SOFTMAX",
            outputs=2,
        )
        yield ml(
            "SVMRegressor",
            Drawn((256, width)),
            kernel_type="RBF",
            kernel_params=[0.1, 0.0, 3.0],
            n_supports=100,
            support_vectors=floats(100 * width),
            coefficients=floats(100),
            rho=[0.5],
        )


def cases() -> Iterator[Case]:
    yield from strings()
    yield from classical()
