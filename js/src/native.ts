// The interface of the addon in native/addon.cc. Element types cross it as their ABI numbers.

export type Handle = { readonly session: unique symbol };

export interface NativeTensor<Data> {
  type: number;
  dims: readonly number[];
  data: Data | readonly string[];
}

export type NativeValue =
  | NativeTensor<ArrayBuffer>
  | NativeValue[]
  | { keys: NativeTensor<ArrayBuffer>; values: NativeTensor<ArrayBuffer> }
  | null;

export interface Binding {
  name: string;
  tensor?: NativeTensor<Uint8Array>;
}

export interface Description {
  name: string;
  tensor?: { type: number; dims: (number | string)[] };
}

export interface Loaded {
  handle: Handle;
  inputs: Description[];
  outputs: Description[];
}

interface Addon {
  load(model: string | Uint8Array, options: object): Promise<Loaded>;
  /** Gives one value for each fetch, which is null where the fetch has a tensor to fill. */
  run(
    session: Handle,
    feeds: Binding[],
    fetches: Binding[],
    options: object,
  ): Promise<NativeValue[]>;
  endProfiling(session: Handle): string;
  release(session: Handle): void;
  detach(buffer: ArrayBufferLike): void;
}

const addonModule = { exports: {} };
process.dlopen(addonModule, require.resolve("./ortolan.node"));

export const addon = addonModule.exports as Addon;
