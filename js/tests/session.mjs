import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import process from "node:process";
import { test } from "node:test";

import { InferenceSession, OrtError, Tensor } from "ortolan";

import { binary, model, tensorOf, unary } from "./models.mjs";

const DIGITS = "demo/digits.onnx";

// A seven and a zero, at half the model's resolution.
const DRAWING = [
  "..#####.  ...##...",
  ".....##.  ..####..",
  ".....#..  ..#..#..",
  "..#####.  ..#..##.",
  "..####..  ..#..##.",
  "...##...  ..#..#..",
  "...#....  ..####..",
  "..##....  ...##...",
];

function drawnDigits() {
  const pixels = Float32Array.from({ length: 2 * 16 * 16 }, (_, index) => {
    const [digit, row, column] = [index >> 8, (index >> 4) & 15, index & 15];
    return DRAWING[row >> 1][10 * digit + (column >> 1)] === "#" ? 0 : 1;
  });
  return new Tensor(pixels, [2, 1, 16, 16]);
}

test("the demo model reads digits, whether loaded from a path or from bytes", async () => {
  const bytes = readFileSync(DIGITS);
  const padded = Uint8Array.from([0, 0, 0, ...bytes, 0]).buffer;
  for (const source of [[DIGITS], [bytes], [padded, 3, bytes.length]]) {
    const session = await InferenceSession.create(...source);
    const { digit } = await session.run({ picture: drawnDigits() });
    assert.deepEqual(digit.dims, [2, 10]);
    assert.ok(digit.data[7] > 0.95 && digit.data[10] > 0.95, `probabilities: ${digit.data}`);
    await session.release();
  }
});

test("a session describes its inputs and outputs", async () => {
  const session = await InferenceSession.create(DIGITS);
  assert.deepEqual([session.inputNames, session.outputNames], [["picture"], ["digit"]]);
  assert.deepEqual(session.inputMetadata, [
    { name: "picture", isTensor: true, type: "float32", shape: ["batch", 1, 16, 16] },
  ]);
  assert.deepEqual(session.outputMetadata[0].shape, ["batch", 10]);
});

test("session options reach the engine", async () => {
  const session = await InferenceSession.create(DIGITS, {
    executionProviders: ["cuda", { name: "cpu" }],
    intraOpNumThreads: 1,
    graphOptimizationLevel: "basic",
    freeDimensionOverrides: { batch: 2 },
    optimizedModelFilePath: "optimized.onnx",
    enableProfiling: true,
    profileFilePrefix: "trace",
    extra: { session: { intra_op: { allow_spinning: false } } },
  });
  assert.deepEqual(session.inputMetadata[0].shape, [2, 1, 16, 16]);
  assert.deepEqual((await InferenceSession.create("optimized.onnx")).outputNames, ["digit"]);

  await session.run({ picture: drawnDigits() });
  assert.match(readFileSync(session.endProfiling(), "utf8"), /Conv/);
});

test("a precision reaches the engine, and wins over the environment", async () => {
  process.env.ORTOLAN_PRECISION = "quick";
  try {
    await assert.rejects(InferenceSession.create(DIGITS), /ORTOLAN_PRECISION/);
    await InferenceSession.create(DIGITS, { precision: "fast" });
  } finally {
    delete process.env.ORTOLAN_PRECISION;
  }
});

test("bad options are refused", async () => {
  const create = (options) => InferenceSession.create(DIGITS, options);
  await assert.rejects(create({ graphOptimizationLevel: "most" }), /one of disabled, basic/);
  await assert.rejects(create({ precision: "quick" }), /one of strict, default, fast, fastest/);
  await assert.rejects(create({ executionProviders: ["cuda"] }), /is cpu, not cuda/);
  await assert.rejects(create({ intraOpNumThreads: 1.5 }), /whole number/);
});

test("fetches choose outputs and fill preallocated ones", async () => {
  const float = tensorOf("float32");
  const session = await InferenceSession.create(
    model("TopK", { x: float, k: tensorOf("int64") }, { top: float, at: tensorOf("int64") }),
  );
  const feeds = { x: new Tensor("float32", [3, 9, 5]), k: new Tensor("int64", [2]) };
  assert.deepEqual(Object.keys(await session.run(feeds, ["at"], { tag: "some" })), ["at"]);
  assert.deepEqual(Object.keys(await session.run(feeds, { tag: "all" })), ["top", "at"]);

  const top = new Tensor(new Float32Array(2));
  const outputs = await session.run(feeds, { top, at: null });
  assert.equal(outputs.top, top);
  assert.deepEqual([...top.data, ...outputs.at.data], [9, 5, 1n, 2n]);

  await assert.rejects(session.run(feeds, { top: new Tensor(new Float32Array(1)) }), OrtError);
  await assert.rejects(session.run(feeds, { tpo: null }), /tpo/);
  await assert.rejects(session.run(feeds, { terminate: true }), /terminate/);
});

test("a failure to load has the engine's message and code", async () => {
  await assert.rejects(InferenceSession.create("absent.onnx"), {
    name: "OrtError",
    code: "ORT_NO_SUCHFILE",
    message: /absent\.onnx/,
  });
  await assert.rejects(InferenceSession.create(Uint8Array.of(255, 255, 255)), {
    code: "ORT_INVALID_PROTOBUF",
  });
  await assert.rejects(InferenceSession.create(unary("Frobnicate", "float32")), /Frobnicate/);
  await assert.rejects(InferenceSession.create(`${DIGITS}\0.txt`), /null character/);
  await assert.rejects(InferenceSession.create(42), TypeError);
});

test("a failed run names its cause and leaves the session usable", async () => {
  const session = await InferenceSession.create(binary("Gather", "int64"));
  const a = new Tensor("int64", [10, 20]);
  await assert.rejects(session.run({ a }), { code: "ORT_INVALID_ARGUMENT", message: /\bb\b/ });
  await assert.rejects(session.run({ a, b: new Tensor("float32", [0]) }), OrtError);
  await assert.rejects(session.run({ a, b: new Tensor("int64", [99]) }), /Gather.*99/s);
  await assert.rejects(session.run({ a, b: [1] }), /"b" must be a Tensor/);

  const { y } = await session.run({
    a,
    b: { type: "int64", dims: [], data: BigInt64Array.of(1n) },
  });
  assert.deepEqual([...y.data], [20n]);
});
