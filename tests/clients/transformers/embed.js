// Writes the embeddings of three sentences, and prints the process's mappings.
import { readFileSync, writeFileSync } from "node:fs";
import { pipeline } from "@huggingface/transformers";

const [modelFolder, outputFile] = process.argv.slice(2);
const embed = await pipeline("feature-extraction", modelFolder, {
  dtype: "fp32",
  local_files_only: true,
});
const sentences = ["A small bird sings.", "The garden is loud with song every morning.", "Tax law"];
const embeddings = await embed(sentences, { pooling: "mean", normalize: true });
await embed.dispose();

writeFileSync(outputFile, embeddings.data);
console.log(readFileSync("/proc/self/maps", "utf8"));
