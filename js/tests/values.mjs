import assert from "node:assert/strict";
import { test } from "node:test";

import { InferenceSession, Tensor } from "ortolan";

import {
  binary,
  ELEMENT,
  integer,
  mapOf,
  model,
  sequenceOf,
  strings,
  tensorOf,
  unary,
} from "./models.mjs";

async function runOnce(bytes, feeds, fetches) {
  const session = await InferenceSession.create(bytes);
  const { y } = await session.run(feeds, fetches);
  await session.release();
  return y;
}

test("a tensor shares its array and infers its type", () => {
  const data = new Int16Array(6);
  const tensor = new Tensor(data).reshape([2, 3]);
  assert.equal(tensor.data, data);
  assert.deepEqual([tensor.type, tensor.dims, tensor.size], ["int16", [2, 3], 6]);
  assert.deepEqual(new Tensor([true, false]).data, Uint8Array.of(1, 0));
  assert.equal(new Tensor(new Uint8ClampedArray(4)).type, "uint8");
});

test("a tensor refuses data that does not fit", () => {
  assert.throws(() => new Tensor("float32", [1, 2], [3]), /float32\[3\] needs data of length 3/);
  assert.throws(() => new Tensor("float32", new Int32Array(1)), /Float32Array, not Int32Array/);
  assert.throws(() => new Tensor("float32", [1], [-1, -1]), /whole numbers/);
  assert.throws(() => new Tensor("float16", [1.5]), /Uint16Array of its bits/);
  assert.throws(() => new Tensor("string", ["a", 1]), /only strings/);
  assert.throws(() => new Tensor("real", [1]), /no element type "real"/);
});

test("every numeric type passes through", async () => {
  const bitsIn = (type) => {
    if (type.endsWith("float16")) return Uint16Array.of(1, 0x3c00);
    if (/^int[24]$/.test(type)) return Int8Array.of(1, -2);
    return /^(float[48]e|uint[24]$)/.test(type) ? Uint8Array.of(1, 0x38) : [1, 0, 1, 1];
  };
  for (const type of Object.keys(ELEMENT).filter((name) => name !== "string")) {
    const x = new Tensor(type, bitsIn(type));
    const y = await runOnce(unary("Identity", type), { x });
    assert.deepEqual([y.type, y.dims, y.data], [type, x.dims, x.data]);
  }
});

test("an output does not share its input's memory", async () => {
  const x = new Tensor("float32", [1, 2]);
  const y = await runOnce(unary("Identity", "float32"), { x });
  x.data.fill(0);
  assert.deepEqual(y.data, Float32Array.of(1, 2));
});

test("scalars, empty tensors and offset views keep their shape and data", async () => {
  const negate = (x) => runOnce(unary("Neg", "float32"), { x });
  const scalar = await negate(new Tensor(Float32Array.of(1, 2, 3).subarray(2), []));
  assert.deepEqual([scalar.dims, scalar.data], [[], Float32Array.of(-3)]);
  assert.deepEqual((await negate(new Tensor("float32", [], [0, 3]))).dims, [0, 3]);
});

test("64-bit integers are exact", async () => {
  const feeds = { a: new Tensor("int64", [2n ** 62n, -5]), b: new Tensor("int64", [1]) };
  const y = await runOnce(binary("Add", "int64"), feeds);
  assert.deepEqual(y.data, BigInt64Array.of(2n ** 62n + 1n, -4n));
});

test("float16 is held as its bits", async () => {
  const cast = model(
    "Cast",
    { x: tensorOf("float16") },
    { y: tensorOf("float32") },
    { attributes: [integer("to", ELEMENT.float32)] },
  );
  const y = await runOnce(cast, { x: new Tensor("float16", Uint16Array.of(0x3e00, 0xc000)) });
  assert.deepEqual(y.data, Float32Array.of(1.5, -2));
});

test("strings keep every character, also in a preallocated output", async () => {
  const join = binary("StringConcat", "string");
  const feeds = { a: new Tensor(["", "a\0b", "żółw"]), b: new Tensor(["", "c", "🐢"]) };
  const expected = ["", "a\0bc", "żółw🐢"];
  assert.deepEqual((await runOnce(join, feeds)).data, expected);

  const y = new Tensor(["", "", ""]);
  await runOnce(join, feeds, { y });
  assert.deepEqual(y.data, expected);
  await assert.rejects(runOnce(join, feeds, { y: new Tensor([""]) }), /is string\[3\]/);
});

test("a sequence is an array", async () => {
  const float = tensorOf("float32");
  const list = model("SequenceConstruct", { a: float, b: float }, { y: sequenceOf(float) });
  const feeds = { a: new Tensor("float32", [1]), b: new Tensor("float32", [2, 3]) };
  const y = await runOnce(list, feeds);
  feeds.a.data.fill(0);
  assert.deepEqual(
    y.map(({ data }) => [...data]),
    [[1], [2, 3]],
  );
});

test("a map is a Map", async () => {
  const float = tensorOf("float32");
  const zip = model(
    "ZipMap",
    { x: float },
    { y: sequenceOf(mapOf("string", float)) },
    { domain: "ai.onnx.ml", attributes: [strings("classlabels_strings", ["cat", "dog"])] },
  );
  const y = await runOnce(zip, { x: new Tensor("float32", [0.25, 0.75], [1, 2]) });
  assert.deepEqual(y, [new Map(Object.entries({ cat: 0.25, dog: 0.75 }))]);
});
