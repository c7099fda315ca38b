import { constants, isAscii } from "node:buffer";
import { formatBytes } from "../errors/messages.ts";
import type { Machine } from "../runtime/machine.ts";
import { type ColumnBuffers, offsetAt } from "./batch.ts";
import { fixedReader, overflow, type RowOptions } from "./fixed-values.ts";
import { storageOf, widthOf } from "./storage.ts";
import type { Field } from "./types.ts";
import { variableReader } from "./variable-values.ts";

/** Prepares to read the rows from `start` to `end`, and gives the function that reads one that is not null. */
type ValueReader = (
  machine: Machine,
  buffers: ColumnBuffers,
  start: number,
  end: number,
) => (row: number) => unknown;

/** V8 copies a slice up to this long. A longer one would keep the text of all the other rows alive. */
const LONGEST_COPIED_SLICE = 12;
/** Up to this length on average, cutting strings out of one text is quicker than decoding each. */
const SHORT_STRING_BYTES = 48;

function copyOfSlice(text: string, from: number, to: number): string {
  if (to - from <= LONGEST_COPIED_SLICE) return text.slice(from, to);
  const joined = text[from] + text.slice(from + 1, to);
  // Reading a joined string has V8 copy its parts into one, and let go of them.
  joined.charCodeAt(0);
  return joined;
}

function stringReader(name: string): ValueReader {
  return (machine, { offsets, values }, start, end) => {
    const first = offsetAt(machine, offsets, start);
    const bytes = Buffer.from(machine.view.buffer, values + first, offsetAt(machine, offsets, end) - first);
    const areShort = bytes.length <= (end - start) * SHORT_STRING_BYTES;
    const ascii = areShort && isAscii(bytes) ? bytes.toString("latin1") : undefined;
    const starts = new Uint32Array(machine.view.buffer, offsets, end + 1);
    return (row) => {
      const from = starts[row] - first;
      const to = starts[row + 1] - first;
      if (ascii !== undefined) return copyOfSlice(ascii, from, to);
      // Unlike a TextDecoder, this keeps a byte-order mark.
      if (to - from <= constants.MAX_STRING_LENGTH) return bytes.toString(undefined, from, to);
      throw overflow(name, `a string of ${formatBytes(to - from)}, too long for JavaScript. Use batches()`);
    };
  };
}

export function valueReader(field: Field, options: RowOptions): ValueReader {
  const { name, type } = field;
  if (type.kind === "string") return stringReader(name);
  const width = widthOf(storageOf(field));
  const readFixed = fixedReader(name, type, options);
  if (readFixed)
    return ({ view }, { values }) =>
      (row) =>
        readFixed(view, values + row * width);
  const read = variableReader(name, type, options);
  return (machine, { offsets, values }) =>
    (row) => {
      const from = offsetAt(machine, offsets, row);
      return read(machine.view, values + from, offsetAt(machine, offsets, row + 1) - from);
    };
}
