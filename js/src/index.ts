export { OrtError, type ErrorCode } from "./error";
export type { RunOptions, SessionOptions } from "./options";
export { InferenceSession, type Feeds, type Fetches, type ValueMetadata } from "./session";
export { Tensor } from "./tensor";
export type { DataOf, ElementType } from "./types";
export type { Value } from "./values";
