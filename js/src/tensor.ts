import { ELEMENT_TYPES, layoutOf, type DataOf, type ElementType, type NumericData } from "./types";

type Dims = readonly number[];
type Elements = readonly (number | bigint | boolean)[];

/** An element type, dimensions, and row-major data. A typed array is shared, never copied. */
export class Tensor<T extends ElementType = ElementType> {
  readonly type: T;
  readonly dims: Dims;
  /** The number of elements. */
  readonly size: number;

  #data: DataOf<T> | undefined;
  #free: (() => void) | undefined;

  constructor(type: T, data: Readonly<DataOf<T>> | Elements | Uint8ClampedArray, dims?: Dims);
  constructor(data: NumericData | readonly string[] | readonly boolean[], dims?: Dims);
  constructor(first: unknown, second?: unknown, third?: Dims) {
    const [type, source, dims] =
      typeof first === "string"
        ? [first as ElementType, second, third]
        : [inferType(first), first, second as Dims | undefined];
    const data = Array.isArray(source) ? fromElements(type, source) : fromTypedArray(type, source);
    const { slots = 1 } = layoutOf(type);

    this.type = type as T;
    this.dims = Object.freeze([...(dims ?? [data.length / slots])]);
    this.size = countElements(this.dims);
    this.#data = data as DataOf<T>;

    const needed = Math.ceil(this.size * slots);
    if (data.length !== needed) {
      throw new RangeError(
        `${type}[${this.dims.join()}] needs data of length ${needed}, not ${data.length}`,
      );
    }
  }

  get data(): DataOf<T> {
    if (!this.#data) throw new Error("the tensor is disposed");
    return this.#data;
  }

  get location(): "cpu" | "none" {
    return this.#data ? "cpu" : "none";
  }

  getData(): Promise<DataOf<T>> {
    return new Promise((resolve) => resolve(this.data));
  }

  /** A tensor of other dimensions over the same data. */
  reshape(dims: Dims): Tensor<T> {
    return new Tensor(this.type, this.data, dims);
  }

  /** Frees an output's memory, which empties every view of it. Your own arrays are left alone. */
  dispose(): void {
    this.#free?.();
    this.#free = undefined;
    this.#data = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  freeWith(free: () => void): this {
    this.#free = free;
    return this;
  }
}

function countElements(dims: Dims): number {
  if (!dims.every((size) => Number.isSafeInteger(size) && size >= 0)) {
    throw new RangeError(`dimensions must be whole numbers from 0, not [${dims.join()}]`);
  }
  return dims.reduce((product, size) => product * size, 1);
}

// Unlike instanceof, the tag also knows an array from another realm, such as a test runner's.
function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

function inferType(data: unknown): ElementType {
  if (Array.isArray(data)) {
    if (typeof data[0] === "string") return "string";
    if (typeof data[0] === "boolean") return "bool";
  } else {
    const kind = kindOf(data).replace("Clamped", "");
    if (kind === "Float16Array") return "float16";
    const type = ELEMENT_TYPES.find((name) => layoutOf(name).array.name === kind);
    if (type) return type;
  }
  throw new TypeError(`the element type of this ${kindOf(data)} must be given`);
}

function fromElements(type: ElementType, elements: unknown[]): DataOf<ElementType> {
  const { array, bits } = layoutOf(type);
  if (bits) throw new TypeError(`${type} data must be a ${array.name} of its bits`);

  switch (type) {
    case "string":
      if (elements.every((element) => typeof element === "string")) return elements;
      throw new TypeError("string data must hold only strings");
    case "bool":
      return new array(elements.map(Boolean));
    case "int64":
    case "uint64":
      return new array((elements as number[]).map(BigInt));
    default:
      return new array(elements);
  }
}

function fromTypedArray(type: ElementType, data: unknown): DataOf<ElementType> {
  const { array } = layoutOf(type);
  const kind = kindOf(data);
  if (kind === array.name) return data as NumericData;

  const view = data as NumericData;
  if (type === "uint8" && kind === "Uint8ClampedArray") {
    return new Uint8Array(view.buffer, view.byteOffset, view.length);
  }
  if (type === "float16" && kind === "Float16Array") {
    return new Uint16Array(view.buffer, view.byteOffset, view.length);
  }
  throw new TypeError(`${type} data must be of type ${array.name}, not ${kind}`);
}
