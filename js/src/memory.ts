// Decides when the memory of an output goes back to the engine. Detaching its buffer frees it and
// empties every view of it, so JavaScript can never read freed memory; runs must finish first.

import { addon } from "./native";

interface Usage {
  runs: number;
  disposed: boolean;
}

const engineBuffers = new WeakMap<ArrayBufferLike, Usage>();

/** Records that the engine allocated `buffer`, and returns the function that frees it. */
export function adopt(buffer: ArrayBuffer): () => void {
  const usage = { runs: 0, disposed: false };
  engineBuffers.set(buffer, usage);
  return () => {
    usage.disposed = true;
    if (usage.runs === 0) addon.detach(buffer);
  };
}

/** Keeps the memory of `views` from being freed until `work` has settled. */
export async function borrowing<T>(views: Uint8Array[], work: () => Promise<T>): Promise<T> {
  if (views.some(({ buffer }) => "resizable" in buffer && buffer.resizable)) {
    throw new TypeError("a resizable ArrayBuffer could shrink while the engine reads it");
  }

  for (const view of views) countRun(view.buffer, 1);
  try {
    return await work();
  } finally {
    for (const view of views) countRun(view.buffer, -1);
  }
}

function countRun(buffer: ArrayBufferLike, change: number): void {
  const usage = engineBuffers.get(buffer);
  if (!usage) return;
  usage.runs += change;
  if (usage.disposed && usage.runs === 0) addon.detach(buffer);
}
