import { readFileSync, writeFileSync } from "node:fs";
import ort from "onnxruntime-node";

const [model, shape, inputFile, outputFile] = process.argv.slice(2);
const numbers = new Float32Array(new Uint8Array(readFileSync(inputFile)).buffer);
const input = new ort.Tensor("float32", numbers, shape.split(",").map(Number));

const session = await ort.InferenceSession.create(model);
const outputs = await session.run({ [session.inputNames[0]]: input });
await session.release();

writeFileSync(outputFile, outputs[session.outputNames[0]].data);
console.log(readFileSync("/proc/self/maps", "utf8"));
