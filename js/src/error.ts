// The engine's failures as exceptions.

// In the order of OrtErrorCode, from 1.
const CODES = [
  "FAIL",
  "INVALID_ARGUMENT",
  "NO_SUCHFILE",
  "NO_MODEL",
  "ENGINE_ERROR",
  "RUNTIME_EXCEPTION",
  "INVALID_PROTOBUF",
  "MODEL_LOADED",
  "NOT_IMPLEMENTED",
  "INVALID_GRAPH",
  "EP_FAIL",
  "MODEL_LOAD_CANCELED",
  "MODEL_REQUIRES_COMPILATION",
  "NOT_FOUND",
  "DEVICE_RESET",
] as const;

export type ErrorCode = `ORT_${(typeof CODES)[number]}`;

/** A failure that the engine reported. */
export class OrtError extends Error {
  override readonly name = "OrtError";

  constructor(
    message: string,
    readonly code: ErrorCode,
  ) {
    super(message);
  }
}

/** Makes an OrtError of what the addon threw, if it carries a status. */
export function translate(error: unknown): unknown {
  const { message, status } = error as { message: string; status?: number };
  if (status === undefined) return error;
  return new OrtError(message, `ORT_${CODES[status - 1] ?? "FAIL"}`);
}
