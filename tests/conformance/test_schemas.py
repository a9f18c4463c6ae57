"""Every version of every operator loads and runs, with every element type that it allows.

Where ONNX Runtime or the reference evaluator can run a model, the results must also agree with one
of them.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import pytest
from cases import DataSet, failures, listing, run_cases, write_case
from onnx import TensorProto
from oracles import Oracle, Refused, official_runtime, reference_evaluator
from retyping import Variant, allowed_types, derive, seeds_for
from seeds import all_seeds

UNSUPPORTED = {"Gradient", "ImageDecoder"}

# Sums of strings have no meaning.
MEANINGLESS = re.compile("Col2Im-.*-string")

# Models that must run, but for which the oracles' results do not count.
UNCHECKED = re.compile(
    "Random|Bernoulli|Multinomial"  # ONNX does not fix the generator.
    "|Attention-.*-U-u?int"  # Nor does it say what an integer mask means.
    "|Optional-"  # The reference evaluator wraps the content in a list.
    "|RNN-[17]-T-double"  # Only it runs these, and it transposes their output.
)

# How many of some 6,900 models may run with nothing to check their values against.
MOST_WITHOUT_ORACLE = 370

# Operators for which some types get no model here, since the attributes or other types would have
# to change too. They have tests of their own under tests/cpu.
PARTLY_COVERED = {
    *("CastMap", "DictVectorizer", "Imputer", "LabelEncoder", "LinearClassifier", "SVMClassifier"),
    *("TreeEnsemble", "TreeEnsembleClassifier", "ZipMap"),
    *("Dropout", "MeanVarianceNormalization", "Tile"),
}


@pytest.fixture(scope="module")
def variants(request) -> dict[str, Variant | None]:
    return dict(all_variants(request.config.getoption("operators")))


def all_variants(pattern: str) -> Iterator[tuple[str, Variant | None]]:
    seeds = all_seeds()
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.deprecated or schema.name in UNSUPPORTED or not re.match(pattern, schema.name):
            continue
        usable = seeds_for(schema, seeds[schema.name])
        for parameter, element in allowed_types(schema):
            type_name = TensorProto.DataType.Name(element).lower()
            name = f"{schema.name}-{schema.since_version}-{parameter}-{type_name}"
            if not MEANINGLESS.match(name):
                yield name, derive(usable, parameter, element)


def expected_outputs(name: str, variant: Variant, oracle: Oracle) -> list[np.ndarray] | None:
    """Nothing if the oracle refuses the model, or contradicts the types that ONNX infers."""
    if UNCHECKED.match(name):
        return None
    try:
        outputs = oracle(variant.model)(variant.inputs)
    except Refused:
        return None

    for port, value in zip(variant.model.graph.output, outputs, strict=False):
        if getattr(value, "dtype", None) == np.dtype(object) and not all(
            isinstance(item, str) for item in value.flat
        ):
            return None
        element = port.type.tensor_type.elem_type
        if element and getattr(value, "dtype", None) != onnx.helper.tensor_dtype_to_np_dtype(
            element
        ):
            return None
    return outputs


def write_variant(folder: Path, variant: Variant, outputs: list[np.ndarray] | None) -> None:
    model = onnx.ModelProto()
    model.CopyFrom(variant.model)

    # A case must expect something. With no oracle, that is a constant beside the real outputs.
    if outputs is None:
        outputs = [np.ones(1, np.float32)]
        model.graph.initializer.append(onnx.numpy_helper.from_array(outputs[0], "marker"))
        model.graph.output.insert(0, onnx.helper.make_tensor_value_info("marker", 1, [1]))

    # The oracles round each step to the narrow type, and we round only the result.
    ports = [*model.graph.input, *model.graph.output]
    elements = {port.type.tensor_type.elem_type for port in ports}
    tolerance = 1e-4
    tolerance = 2**-7 if TensorProto.FLOAT16 in elements else tolerance
    tolerance = 2**-4 if TensorProto.BFLOAT16 in elements else tolerance
    write_case(folder, model, [DataSet(variant.inputs, outputs)], tolerance, tolerance)


def test_nearly_every_type_gets_a_model(variants):
    missing = {name.split("-")[0] for name, variant in variants.items() if not variant}
    assert missing == PARTLY_COVERED & {name.split("-")[0] for name in variants}


def test_every_model_runs_and_agrees_with_an_oracle(variants, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    second.mkdir()
    without_oracle = []
    for name, variant in variants.items():
        if variant:
            outputs = expected_outputs(name, variant, official_runtime)
            outputs = outputs or expected_outputs(name, variant, reference_evaluator)
            write_variant(first / name, variant, outputs)
            without_oracle += [] if outputs else [name]
    failed = failures(run_cases([first], "--threads", "1"))

    for name in failed:
        if outputs := expected_outputs(name, variants[name], reference_evaluator):
            write_variant(second / name, variants[name], outputs)
    if any(second.iterdir()):
        for name, problem in run_cases([second], "--threads", "1").items():
            failed[name] = problem and failed[name]
    assert not failures(failed), listing(failures(failed))

    assert len(without_oracle) <= MOST_WITHOUT_ORACLE, Counter(
        name.split("-")[0] for name in without_oracle
    )
