// apache-arrow's objects, known by their shape: the caller's copy of the package may not be the engine's.

import type { ArrowSchema } from "../../../formats/arrow/array-format.ts";
import { type ArrayFormat, buffersOf } from "../../../formats/arrow/array-format.ts";
import type { InputArray } from "../../../formats/arrow/input-array.ts";
import { checkOwnSizes } from "../../../formats/arrow/locate-arrays.ts";
import type { Span } from "../../../formats/arrow/message.ts";
import { malformedColumn } from "../../../formats/arrow/message.ts";
import type { Machine } from "../../../runtime/machine.ts";

/** In a slice, the bitmaps still start `offset` bits early; the other buffers have been cut. */
export interface ArrowData {
  readonly offset: number;
  readonly length: number;
  readonly nullCount: number;
  readonly nullBitmap?: ArrayBufferView;
  readonly valueOffsets?: ArrayBufferView;
  readonly values?: ArrayBufferView;
  readonly typeIds?: ArrayBufferView;
  readonly variadicBuffers?: readonly ArrayBufferView[];
  readonly children?: readonly ArrowData[];
  readonly dictionary?: { readonly data: readonly ArrowData[] };
}

interface ArrowBatch {
  readonly schema: ArrowSchema;
  readonly data: {
    readonly length: number;
    readonly byteLength: number;
    readonly children: readonly ArrowData[];
  };
}

interface ArrowTable {
  readonly schema: ArrowSchema;
  readonly batches: readonly ArrowBatch[];
}

export function isArrowBatch(value: unknown): value is ArrowBatch {
  const batch = value as Partial<ArrowBatch> | null | undefined;
  return Array.isArray(batch?.schema?.fields) && Array.isArray(batch.data?.children);
}

export function isArrowTable(value: unknown): value is ArrowTable {
  const table = value as Partial<ArrowTable> | null | undefined;
  return Array.isArray(table?.schema?.fields) && Array.isArray(table.batches);
}

function bytesOf(view: ArrayBufferView | undefined): Uint8Array {
  return view ? new Uint8Array(view.buffer, view.byteOffset, view.byteLength) : new Uint8Array(0);
}

function spanOf({ length }: Uint8Array): Span {
  return { offset: 0, length };
}

export function inputArrayOf(
  machine: Machine,
  name: string,
  format: ArrayFormat,
  data: ArrowData | undefined,
): InputArray {
  if (data === undefined) throw malformedColumn(name, "has no data");
  const buffers = {
    validity: bytesOf(data.nullBitmap),
    offsets: bytesOf(data.valueOffsets),
    values: bytesOf(format.kind === "union" ? data.typeIds : data.values),
  };
  const viewed = (data.variadicBuffers ?? []).map(bytesOf);
  const childFormats = "children" in format ? format.children : [];
  const array: InputArray = {
    name,
    format,
    rows: data.length,
    nullCount: buffersOf(format)[0] === "validity" ? Math.max(data.nullCount, 0) : 0,
    validity: spanOf(buffers.validity),
    offsets: spanOf(buffers.offsets),
    values: spanOf(buffers.values),
    data: viewed.map(spanOf),
    children: childFormats.map((child, index) => inputArrayOf(machine, name, child, data.children?.[index])),
    firstBit: data.offset,
    read(buffer, from, length, to) {
      const bytes = typeof buffer === "number" ? viewed[buffer] : buffers[buffer];
      // A slice's bitmap must reach further than `checkOwnSizes` knows, and a buffer may have been detached since.
      if (from + length > bytes.length)
        throw malformedColumn(name, `has a buffer too short for its ${data.length} rows`);
      if (length > 0) machine.bytes(to, length).set(bytes.subarray(from, from + length));
    },
  };
  checkOwnSizes(array);
  return array;
}
