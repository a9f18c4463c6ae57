"""Derives small valid models for every version of an operator and every type that it allows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import onnx
from cases import Value
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.defs import OpSchema
from seeds import Seed, formal

# Attributes that choose the type of an output which no input shares.
TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype", "stash_type")


@dataclass
class Variant:
    model: onnx.ModelProto
    inputs: list[Value]


def allowed_types(schema: OpSchema) -> Iterator[tuple[str, int]]:
    """Each type parameter of the schema with each element type that it may take."""
    for constraint in schema.type_constraints:
        names = {re.findall(r"\w+", text)[-1] for text in constraint.allowed_type_strs}
        for name in sorted(names):
            yield constraint.type_param_str, TensorProto.DataType.Value(name.upper())


def seeds_for(schema: OpSchema, seeds: list[Seed]) -> list[Seed]:
    """The seeds that can be spelled in this version."""
    fitting = [seed for seed in seeds if seed.first_opset <= schema.since_version]
    fitting.sort(key=lambda seed: -seed.first_opset)
    return [ported for seed in fitting if (ported := _port(seed, schema))]


def derive(seeds: list[Seed], parameter: str, element: int) -> Variant | None:
    """The first valid model in which the type parameter has this element type."""
    for seed in sorted(
        seeds, key=lambda seed: _holds_strings(seed) != (element == TensorProto.STRING)
    ):
        own = _with_inputs(seed, _inputs_of(seed, parameter), element)
        like = _with_like_inputs(seed, parameter, element)
        for retyped in (own, like, _with_type_attribute(seed, element)):
            variant = retyped and _checked(retyped)
            if variant and element in _elements_of(variant.model, seed.schema, parameter):
                return variant
    return None


def _holds_strings(seed: Seed) -> bool:
    return any(
        type_.tensor_type.elem_type == TensorProto.STRING for type_, _ in seed.inputs.values()
    )


def _port(seed: Seed, schema: OpSchema) -> Seed | None:
    """Moves inputs that the other version takes as attributes."""
    node = helper.make_node(schema.name, [], seed.node.output, domain=schema.domain)
    node.attribute.extend(seed.node.attribute)
    inputs = {name: given for name, given in seed.inputs.items() if name not in seed.node.input}
    for index, name in enumerate(seed.node.input):
        role = formal(seed.schema.inputs, index).name.lower()
        if index < schema.max_input and role not in schema.attributes:
            node.input.append(name)
            inputs |= {name: seed.inputs[name]} if name else {}
        elif name and role in schema.attributes:
            value = seed.inputs[name][1]
            is_list = schema.attributes[role].type.name.endswith("S")
            if value.size == 0:
                return None
            node.attribute.append(
                helper.make_attribute(role, value.ravel().tolist() if is_list else value.item())
            )
        elif name:
            return None

    if "consumed_inputs" in schema.attributes and schema.attributes["consumed_inputs"].required:
        node.attribute.append(helper.make_attribute("consumed_inputs", [0] * len(node.input)))
    if any(attribute.name not in schema.attributes for attribute in node.attribute):
        return None
    return Seed(node, schema, inputs)


def _inputs_of(seed: Seed, parameter: str) -> set[str]:
    names = enumerate(seed.node.input)
    return {n for i, n in names if n and formal(seed.schema.inputs, i).type_str == parameter}


def _with_like_inputs(seed: Seed, parameter: str, element: int) -> Seed:
    """For parameters that must agree, such as those of a sequence and its new item."""
    elements = {name: _tensor_type(type_).elem_type for name, (type_, _) in seed.inputs.items()}
    old = {elements[name] for name in _inputs_of(seed, parameter)} or {TensorProto.FLOAT}
    return _with_inputs(seed, {name for name in elements if elements[name] in old}, element)


def _with_inputs(seed: Seed, names: set[str], element: int) -> Seed:
    inputs = dict(seed.inputs)
    for name in names:
        type_ = onnx.TypeProto()
        type_.CopyFrom(inputs[name][0])
        _tensor_type(type_).elem_type = element
        inputs[name] = (type_, _converted(inputs[name][1], element))
    return Seed(seed.node, seed.schema, inputs)


def _with_type_attribute(seed: Seed, element: int) -> Seed | None:
    attributes = seed.schema.attributes
    name = next((name for name in TYPE_ATTRIBUTES if name in attributes), None)
    value: Value = element
    if name and attributes[name].type == AttributeProto.STRING:
        value = TensorProto.DataType.Name(element)
    elif not name and "value" in attributes and attributes["value"].type == AttributeProto.TENSOR:
        name, value = "value", numpy_helper.from_array(_converted(np.ones(1), element))
    elif not name:
        return None

    node = helper.make_node(
        seed.node.op_type, seed.node.input, seed.node.output, domain=seed.node.domain
    )
    node.attribute.extend(kept for kept in seed.node.attribute if kept.name != name)
    node.attribute.append(helper.make_attribute(name, value))
    return Seed(node, seed.schema, seed.inputs)


def _converted(value: Value, element: int) -> Value:
    if not isinstance(value, np.ndarray):
        return value and [_converted(item, element) for item in value]

    dtype = helper.tensor_dtype_to_np_dtype(element)
    if value.dtype == dtype:
        return value
    if value.dtype == object:
        value = np.arange(value.size).reshape(value.shape)
    if element == TensorProto.STRING:
        return np.asarray(value.astype(np.float32).astype(str), dtype=object)

    # Fractions become small positive integers, with which no arithmetic is undefined.
    numbers = np.clip(np.nan_to_num(value.real.astype(np.float64)), -10_000, 10_000)
    if "int" in dtype.name and "int" not in value.dtype.name:
        numbers = np.floor(np.abs(numbers) * 2) % 5 + 1
    if "uint" in dtype.name or element == TensorProto.FLOAT8E8M0:
        numbers = np.abs(numbers)
    return np.asarray(numbers.astype(np.int64) if "int" in dtype.name else numbers).astype(dtype)


def _tensor_type(type_: onnx.TypeProto) -> onnx.TypeProto.Tensor:
    while (kind := type_.WhichOneof("value")) in ("sequence_type", "optional_type"):
        type_ = getattr(type_, kind).elem_type
    return type_.tensor_type


def _checked(seed: Seed) -> Variant | None:
    """The seed as a model whose outputs have their inferred types, if ONNX finds it valid."""
    schema = seed.schema
    inputs = [helper.make_value_info(name, type_) for name, (type_, _) in seed.inputs.items()]
    opsets = {"": 21, schema.domain: schema.since_version}
    model = helper.make_model(
        helper.make_graph([seed.node], schema.name, inputs, []),
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
    )

    try:
        onnx.checker.check_model(model)
        model.graph.output.extend(
            onnx.ValueInfoProto(name=name) for name in seed.node.output if name
        )
        model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError):
        return None

    # The oldest schemas infer nothing.
    for output in model.graph.output:
        if not _tensor_type(output.type).elem_type and inputs:
            names = [given.s for given in seed.node.attribute if given.name == "to"]
            like_input = _tensor_type(inputs[0].type).elem_type
            element = TensorProto.DataType.Value(names[0].decode()) if names else like_input
            _tensor_type(output.type).elem_type = element
    return Variant(model, [value for _, value in seed.inputs.values()])


def _elements_of(model: onnx.ModelProto, schema: OpSchema, parameter: str) -> set[int]:
    graph = model.graph
    types = {port.name: _tensor_type(port.type).elem_type for port in [*graph.input, *graph.output]}
    sides = ((graph.node[0].input, schema.inputs), (graph.node[0].output, schema.outputs))
    return {
        types[name]
        for names, formals in sides
        for index, name in enumerate(names)
        if name and formal(formals, index).type_str == parameter
    }
