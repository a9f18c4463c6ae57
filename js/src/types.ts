// The element types: the ABI number of each, and the array that holds it.

// A type that JavaScript has no array for is held as its bits. Types narrower than a byte are
// packed, first element lowest, and a complex number is its two parts: `slots` is the number of
// array entries that one element takes.
export const TYPES = {
  float32: { id: 1, array: Float32Array },
  uint8: { id: 2, array: Uint8Array },
  int8: { id: 3, array: Int8Array },
  uint16: { id: 4, array: Uint16Array },
  int16: { id: 5, array: Int16Array },
  int32: { id: 6, array: Int32Array },
  int64: { id: 7, array: BigInt64Array },
  string: { id: 8, array: Array },
  bool: { id: 9, array: Uint8Array },
  float16: { id: 10, array: Uint16Array, bits: true },
  float64: { id: 11, array: Float64Array },
  uint32: { id: 12, array: Uint32Array },
  uint64: { id: 13, array: BigUint64Array },
  complex64: { id: 14, array: Float32Array, slots: 2 },
  complex128: { id: 15, array: Float64Array, slots: 2 },
  bfloat16: { id: 16, array: Uint16Array, bits: true },
  float8e4m3fn: { id: 17, array: Uint8Array, bits: true },
  float8e4m3fnuz: { id: 18, array: Uint8Array, bits: true },
  float8e5m2: { id: 19, array: Uint8Array, bits: true },
  float8e5m2fnuz: { id: 20, array: Uint8Array, bits: true },
  uint4: { id: 21, array: Uint8Array, bits: true, slots: 1 / 2 },
  int4: { id: 22, array: Int8Array, bits: true, slots: 1 / 2 },
  float4e2m1: { id: 23, array: Uint8Array, bits: true, slots: 1 / 2 },
  uint2: { id: 24, array: Uint8Array, bits: true, slots: 1 / 4 },
  int2: { id: 25, array: Int8Array, bits: true, slots: 1 / 4 },
  float8e8m0: { id: 26, array: Uint8Array, bits: true },
} as const;

export type ElementType = keyof typeof TYPES;

/** The array that holds elements of type `T`. */
export type DataOf<T extends ElementType> = T extends "string"
  ? string[]
  : (typeof TYPES)[T]["array"]["prototype"];

export type NumericData = DataOf<Exclude<ElementType, "string">>;

export interface Layout {
  id: number;
  array: { new (source: unknown): DataOf<ElementType>; name: string };
  bits?: boolean;
  slots?: number;
}

export const ELEMENT_TYPES = Object.keys(TYPES) as ElementType[];

export function layoutOf(type: ElementType): Layout {
  if (!Object.hasOwn(TYPES, type)) throw new TypeError(`there is no element type "${type}"`);
  return TYPES[type];
}

export function typeWithId(id: number): ElementType {
  const type = ELEMENT_TYPES.find((name) => TYPES[name].id === id);
  if (!type) throw new TypeError(`there is no element type numbered ${id}`);
  return type;
}
