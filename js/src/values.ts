// Converts between the values that callers see and those that the addon takes and gives.

import { adopt } from "./memory";
import type { Binding, NativeTensor, NativeValue } from "./native";
import { Tensor } from "./tensor";
import { layoutOf, typeWithId } from "./types";

type Scalar = string | number | bigint;

/** What an output can be: a tensor, a sequence, a map, or an empty optional. */
export type Value = Tensor | Value[] | Map<Scalar, Scalar> | null;

export function bind(name: string, tensor: Tensor): Binding {
  // Not instanceof: libraries that are written for onnxruntime-node bring their own Tensor class.
  if (typeof tensor?.type !== "string" || !Array.isArray(tensor.dims)) {
    throw new TypeError(`"${name}" must be a Tensor`);
  }

  // Constructing it again checks data that has changed or was freed since.
  const { type, dims, data } = new Tensor(tensor.type, tensor.data, tensor.dims);
  const bytes = Array.isArray(data) ? data : bytesOf(data);
  return { name, tensor: { type: layoutOf(type).id, dims, data: bytes } };
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function fromNative(value: NativeValue): Value {
  if (value === null) return null;
  if (Array.isArray(value)) return value.map(fromNative);
  if ("data" in value) return tensorFromNative(value);

  const [keys, values] = [tensorFromNative(value.keys), tensorFromNative(value.values)];
  const map = new Map<Scalar, Scalar>();
  keys.data.forEach((key: Scalar, index: number) => map.set(key, values.data[index]));
  keys.dispose();
  values.dispose();
  return map;
}

function tensorFromNative({ type: id, dims, data }: NativeTensor<ArrayBuffer>): Tensor {
  if (!("byteLength" in data)) return new Tensor("string", data, dims);

  const type = typeWithId(id);
  const { array } = layoutOf(type);
  return new Tensor(type, new array(data), dims).freeWith(adopt(data));
}

/** Strings cannot share memory with the engine, so a preallocated output receives copies. */
export function copyStrings(name: string, source: Tensor, target: Tensor): void {
  const [found, expected] = [source, target].map(({ type, dims }) => `${type}[${dims.join()}]`);
  if (found !== expected) {
    throw new TypeError(`output "${name}" is ${found}, but its tensor is ${expected}`);
  }
  (source.data as string[]).forEach((text, index) => (target.data[index] = text));
}
