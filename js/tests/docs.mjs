// Runs each snippet of the manual. Its `// Prints:` comments are the output to expect.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { execPath } from "node:process";
import { test } from "node:test";

const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

test("the manual's snippets print what they say", () => {
  const snippets = captures(readFileSync("javascript.md", "utf8"), /```js\n(.*?)```/gs);
  assert.notEqual(snippets.length, 0);
  for (const input of snippets) {
    const output = execFileSync(execPath, ["--input-type=module"], { input, encoding: "utf8" });
    assert.deepEqual(output.trimEnd().split("\n"), captures(input, /\/\/ Prints: (.*)/g));
  }
});
