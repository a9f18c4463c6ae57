import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Worker } from "node:worker_threads";

import { InferenceSession, Tensor } from "ortolan";

import { unary } from "./models.mjs";

const NEGATE = unary("Neg", "float32");

// Large enough that freeing it unmaps it, so that a late read would crash.
const filled = (value) => new Tensor(new Float32Array(1 << 18).fill(value));

test("concurrent runs keep their own results, and release waits for them", async () => {
  const session = await InferenceSession.create(NEGATE);
  const values = Array.from({ length: 16 }, (_, index) => index + 1);
  const results = [];
  const runs = values.map(async (value, index) => {
    results[index] = (await session.run({ x: filled(value) })).y;
  });

  await session.release();
  assert.deepEqual(
    results.map(({ data }) => -data.at(-1)),
    values,
  );
  await Promise.all(runs);
  await assert.rejects(session.run({ x: filled(1) }), /session is released/);
  await session.release();
});

test("a run needs the event loop to finish", async () => {
  const session = await InferenceSession.create(NEGATE);
  let finished = false;
  const run = session.run({ x: filled(1) }).then(() => (finished = true));
  for (let turn = 0; turn < 100; turn++) await Promise.resolve();
  assert.equal(finished, false);
  await run;
});

test("disposing of an output empties its views, but spares the caller's arrays", async () => {
  const session = await InferenceSession.create(NEGATE);
  const x = filled(1);
  const { y } = await session.run({ x });
  const [input, output, reshaped] = [x.data, y.data, y.reshape([512, 512])];

  x.dispose();
  y.dispose();
  y.dispose();
  assert.deepEqual([input.length, output.length, y.location], [1 << 18, 0, "none"]);
  assert.throws(() => y.data, /disposed/);
  await assert.rejects(session.run({ x: y }), /disposed/);
  await assert.rejects(session.run({ x: reshaped }), /needs data of length/);
});

test("a disposed tensor lasts until the runs that read it end", async () => {
  const session = await InferenceSession.create(NEGATE);
  const { y: x } = await session.run({ x: filled(3) });
  const view = x.data;
  const runs = [session.run({ x }), session.run({ x })];

  x.dispose();
  assert.equal(view.length, 1 << 18);
  for (const { y } of await Promise.all(runs)) assert.equal(y.data.at(-1), 3);
  assert.equal(view.length, 0);
});

test("memory that could shrink during a run is refused", async () => {
  const session = await InferenceSession.create(NEGATE);
  const x = new Tensor(new Float32Array(new ArrayBuffer(8, { maxByteLength: 16 })));
  await assert.rejects(session.run({ x }), /resizable/);
});

test("workers run models, and may be terminated with runs in flight", async () => {
  const source = `
    const { parentPort, workerData } = require("node:worker_threads");
    const { InferenceSession, Tensor } = require("ortolan");
    InferenceSession.create(workerData.model).then(async (session) => {
      const x = new Tensor(new Float32Array(1 << 18).fill(workerData.value));
      const runForever = () => session.run({ x }).then(({ y }) => {
        parentPort.postMessage(y.data[0]);
        runForever();
      });
      for (let i = 0; i < 4; i++) runForever();
    });`;
  const answers = [1, 2].map(async (value) => {
    const worker = new Worker(source, { eval: true, workerData: { model: NEGATE, value } });
    const [answer] = await once(worker, "message");
    await worker.terminate();
    return answer;
  });
  assert.deepEqual(await Promise.all(answers), [-1, -2]);
});
