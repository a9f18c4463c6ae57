// Writes one-node ONNX models, in protobuf's wire format.

import { Buffer } from "node:buffer";

// The element types' numbers in ONNX files.
export const ELEMENT = {
  float32: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int16: 5,
  int32: 6,
  int64: 7,
  string: 8,
  bool: 9,
  float16: 10,
  float64: 11,
  uint32: 12,
  uint64: 13,
  complex64: 14,
  complex128: 15,
  bfloat16: 16,
  float8e4m3fn: 17,
  float8e4m3fnuz: 18,
  float8e5m2: 19,
  float8e5m2fnuz: 20,
  uint4: 21,
  int4: 22,
  float4e2m1: 23,
  float8e8m0: 24,
  uint2: 25,
  int2: 26,
};

const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)]);

// A field is an integer, a string or a message, and a message is its fields' bytes end to end.
function field(number, ...parts) {
  if (typeof parts[0] === "number") return [...varint(number << 3), ...varint(parts[0])];
  const bytes = parts.flatMap((part) => [...Buffer.from(part)]);
  return [...varint((number << 3) | 2), ...varint(bytes.length), ...bytes];
}

export const tensorOf = (type) => field(1, field(1, ELEMENT[type]));
export const sequenceOf = (type) => field(4, field(1, type));
export const mapOf = (key, type) => field(5, field(1, ELEMENT[key]), field(2, type));

export const integer = (name, value) => field(5, field(1, name), field(3, value), field(20, 2));
export const strings = (name, values) =>
  field(5, field(1, name), ...values.map((value) => field(9, value)), field(20, 8));

/** `inputs` and `outputs` map names to types. */
export function model(operator, inputs, outputs, { attributes = [], domain = "" } = {}) {
  const names = (number, values) => Object.keys(values).map((name) => field(number, name));
  const declare = (number, values) =>
    Object.entries(values).map(([name, type]) => field(number, field(1, name), field(2, type)));

  const node = field(
    1,
    ...names(1, inputs),
    ...names(2, outputs),
    field(4, operator),
    ...attributes,
    field(7, domain),
  );
  return Uint8Array.from([
    ...field(1, 11),
    ...field(7, node, field(2, "test"), ...declare(11, inputs), ...declare(12, outputs)),
    ...field(8, field(1, ""), field(2, 25)),
    ...field(8, field(1, "ai.onnx.ml"), field(2, 3)),
  ]);
}

/** y = operator(x) */
export const unary = (operator, type) =>
  model(operator, { x: tensorOf(type) }, { y: tensorOf(type) });

/** y = operator(a, b) */
export const binary = (operator, type) =>
  model(operator, { a: tensorOf(type), b: tensorOf(type) }, { y: tensorOf(type) });
