import { isAnyArrayBuffer } from "node:util/types";

import { translate } from "./error";
import { borrowing } from "./memory";
import { addon, type Description, type Handle, type Loaded } from "./native";
import {
  prepareRunOptions,
  prepareSessionOptions,
  RUN_OPTION_NAMES,
  type RunOptions,
  type SessionOptions,
} from "./options";
import type { Tensor } from "./tensor";
import { typeWithId, type ElementType } from "./types";
import { bind, bytesOf, copyStrings, fromNative, type Value } from "./values";

export type Feeds = Readonly<Record<string, Tensor>>;

/** The outputs to compute: their names, or for each name null or a tensor to fill. */
export type Fetches = readonly string[] | Readonly<Record<string, Tensor | null>>;

/** An input or output. A dimension that is not fixed appears as its name, or as "". */
export type ValueMetadata =
  | { name: string; isTensor: false }
  | { name: string; isTensor: true; type: ElementType; shape: readonly (number | string)[] };

type Tensors = Record<string, Tensor>;
type Target = [name: string, tensor: Tensor | null];

/** A loaded model. Any number of runs may be in flight at once. */
export class InferenceSession {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly ValueMetadata[];
  readonly outputMetadata: readonly ValueMetadata[];

  readonly #handle: Handle;
  readonly #runs = new Set<Promise<unknown>>();
  #released: Promise<void> | undefined;

  private constructor({ handle, inputs, outputs }: Loaded) {
    this.#handle = handle;
    this.inputNames = inputs.map(({ name }) => name);
    this.outputNames = outputs.map(({ name }) => name);
    this.inputMetadata = inputs.map(describe);
    this.outputMetadata = outputs.map(describe);
  }

  /** Loads a model from a path or from its bytes. */
  static create(
    model: string | Uint8Array | ArrayBufferLike,
    options?: SessionOptions,
  ): Promise<InferenceSession>;
  static create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number,
    options?: SessionOptions,
  ): Promise<InferenceSession>;
  static async create(
    model: string | Uint8Array | ArrayBufferLike,
    second?: SessionOptions | number,
    byteLength?: number,
    fourth?: SessionOptions,
  ): Promise<InferenceSession> {
    const [byteOffset, options] = typeof second === "number" ? [second, fourth] : [0, second];
    const source = typeof model === "string" ? model : modelBytes(model, byteOffset, byteLength);
    const load = () => addon.load(source, prepareSessionOptions(options ?? {}));
    try {
      return new InferenceSession(
        await borrowing(typeof source === "string" ? [] : [source], load),
      );
    } catch (error) {
      throw translate(error);
    }
  }

  /** Runs the model. Give `Outputs` if some of them are not tensors. */
  run<Outputs extends Record<string, Value> = Tensors>(
    feeds: Feeds,
    options?: RunOptions,
  ): Promise<Outputs>;
  run<Outputs extends Record<string, Value> = Tensors>(
    feeds: Feeds,
    fetches: Fetches,
    options?: RunOptions,
  ): Promise<Outputs>;
  async run(
    feeds: Feeds,
    second: Fetches | RunOptions = {},
    third?: RunOptions,
  ): Promise<Record<string, Value>> {
    this.#checkOpen();
    const run = this.#isFetches(second)
      ? this.#run(feeds, targetsOf(second), third ?? {})
      : this.#run(feeds, targetsOf(this.outputNames), third ?? second);

    this.#runs.add(run);
    try {
      return await run;
    } catch (error) {
      throw translate(error);
    } finally {
      this.#runs.delete(run);
    }
  }

  /** Does nothing: with `enableProfiling`, recording starts as the session loads. */
  startProfiling(): void {
    this.#checkOpen();
  }

  /** Writes the trace that `enableProfiling` began, and returns its path. */
  endProfiling(): string {
    this.#checkOpen();
    try {
      return addon.endProfiling(this.#handle);
    } catch (error) {
      throw translate(error);
    }
  }

  /** Refuses new runs, waits for those in flight, and frees the model. Outputs stay valid. */
  release(): Promise<void> {
    this.#released ??= Promise.allSettled(this.#runs).then(() => addon.release(this.#handle));
    return this.#released;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }

  #checkOpen(): void {
    if (this.#released) throw new Error("the session is released");
  }

  // Any key that is not a run option counts as a fetch, so that a misspelt output is an error.
  #isFetches(argument: Fetches | RunOptions): argument is Fetches {
    const isFetch = (key: string) =>
      this.outputNames.includes(key) || !RUN_OPTION_NAMES.includes(key);
    return Array.isArray(argument) || Object.keys(argument).some(isFetch);
  }

  async #run(feeds: Feeds, targets: Target[], options: RunOptions): Promise<Record<string, Value>> {
    const inputs = Object.entries(feeds).map(([name, tensor]) => bind(name, tensor));
    const outputs = targets.map(([name, tensor]) =>
      tensor && tensor.type !== "string" ? bind(name, tensor) : { name },
    );
    const views = [...inputs, ...outputs]
      .map(({ tensor }) => tensor?.data)
      .filter((data) => data instanceof Uint8Array);

    const results = await borrowing(views, () =>
      addon.run(this.#handle, inputs, outputs, prepareRunOptions(options)),
    );

    return Object.fromEntries(
      targets.map(([name, tensor], index) => {
        const value = fromNative(results[index]);
        if (tensor?.type === "string") copyStrings(name, value as Tensor, tensor);
        return [name, tensor ?? value];
      }),
    );
  }
}

function modelBytes(model: unknown, byteOffset: number, byteLength?: number): Uint8Array {
  let bytes: Uint8Array;
  if (isAnyArrayBuffer(model)) bytes = new Uint8Array(model, byteOffset, byteLength);
  else if (ArrayBuffer.isView(model)) bytes = bytesOf(model);
  else throw new TypeError("a model must be a path, a Uint8Array or an ArrayBuffer");

  if (bytes.length === 0) throw new RangeError("the model's buffer is empty");
  return bytes;
}

function describe({ name, tensor }: Description): ValueMetadata {
  if (!tensor) return { name, isTensor: false };
  return { name, isTensor: true, type: typeWithId(tensor.type), shape: tensor.dims };
}

function targetsOf(fetches: Fetches): Target[] {
  if (!Array.isArray(fetches)) return Object.entries(fetches as Record<string, Tensor | null>);
  return fetches.map((name: string) => [name, null]);
}
