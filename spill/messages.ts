// A batch as the body of an Arrow IPC message: encoded, in one kernel call, or in its natural layout. See
// docs/spill-format.md.

import { bitmapBytes, bytesOf, OFFSET_BYTES, offsetAt, readColumn, rowsOf } from "../columns/batch.ts";
import { type Storage, widthOf } from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { NO_BUFFER } from "../formats/arrow/locate-arrays.ts";
import {
  type BatchMessage,
  type FieldNode,
  MalformedIpc,
  padded,
  type Span,
} from "../formats/arrow/message.ts";
import { BYTES } from "../kernels/layout/batch.ts";
import { SCRATCH_TEXT_CURSOR } from "../kernels/layout/codecs.ts";
import type { Extent } from "../memory/free-list.ts";
import type { Machine } from "../runtime/machine.ts";
import {
  headBytesFor,
  SPILL_CODECS,
  type SpillCodec,
  type SpillFormat,
  type SpillWorkspace,
} from "./spill-format.ts";

/**
 * To Arrow, an encoded batch is one binary value, which keeps its metadata small however wide it is. This is
 * the schema message for that, in base64: loading the classes that build one would hold up the first spill.
 */
export const ENCODED_STREAM_START =
  "/////3AAAAAQAAAAAAAKAAwACgAJAAQACgAAABAAAAAAAQQACAAIAAAABAAIAAAABAAAAAEAAAAUAAAA" +
  "EAAUABAADwAOAAgAAAAEABAAAAAQAAAAFAAAAAAABAEQAAAAAAAAAAQABAAEAAAABQAAAGJhdGNoAAAA";
export const ENCODED_HEAD_BYTES = headBytesFor([BYTES]);

// The body is the value's two offsets and the value: the row count, then the numbers and the text. Those are
// kept apart, since a codec does better on text alone.
const VALUE = 2 * OFFSET_BYTES;
const ROW_COUNT_BYTES = 4;
// A section starts with two sizes, which are equal unless a codec has been applied.
const SECTION = { plainBytes: 0, storedBytes: 4, contents: 8 };

const LEAST_BYTES_TO_COMPRESS = 64;
/** A codec that saves less than this part of a section is not worth undoing. */
const LEAST_GAIN = 1 / 64;

/** Gives the address past the section. */
function writeSection(machine: Machine, codec: SpillCodec | undefined, from: Extent, at: number): number {
  const to = { address: at + SECTION.contents, size: Math.floor(from.size * (1 - LEAST_GAIN)) };
  const compressed = from.size < LEAST_BYTES_TO_COMPRESS ? undefined : codec?.compress(machine, from, to);
  if (compressed === undefined) machine.kernels.copyBytes(to.address, from.address, from.size);
  machine.setU32(at + SECTION.plainBytes, from.size);
  machine.setU32(at + SECTION.storedBytes, compressed ?? from.size);
  return to.address + (compressed ?? from.size);
}

/** Brings a section's plain contents to `to`, and gives the address past the section. */
function readSection(machine: Machine, codec: SpillCodec | undefined, at: number, to: number): number {
  const size = machine.getU32(at + SECTION.plainBytes);
  const stored = { address: at + SECTION.contents, size: machine.getU32(at + SECTION.storedBytes) };
  if (stored.size === size) {
    machine.kernels.copyBytes(to, stored.address, size);
  } else if (codec?.decompress(machine, stored, { address: to, size }) !== size) {
    throw new MalformedIpc("a batch does not decompress");
  }
  return stored.address + stored.size;
}

function storeStorages({ view }: Machine, { storages }: SpillFormat, workspace: SpillWorkspace): void {
  for (let column = 0; column < storages.length; column++)
    view.setUint8(workspace.storages + column, storages[column]);
}

/** Writes the body of a batch's message at `body`, which may overlap the batch. */
export function writeEncodedBody(
  machine: Machine,
  format: SpillFormat,
  batch: number,
  body: number,
  workspace: SpillWorkspace,
): BatchMessage {
  const codec = SPILL_CODECS[format.compression];
  const rows = rowsOf(machine, batch);
  const { scratch } = workspace;
  const numbers = workspace.numbers.address;
  const text = workspace.text.address;
  storeStorages(machine, format, workspace);
  const keepsOffsets = rows < format.leastRowsForLengths;
  // A codec finds more in text that is left as bytes.
  const useNibbles = format.compression === "auto";
  const numberBytes = machine.kernels.encodeColumns(
    numbers,
    text,
    batch,
    workspace.storages,
    keepsOffsets,
    useNibbles,
    format.stringTable,
    scratch,
  );
  const textBytes = machine.getU32(scratch + SCRATCH_TEXT_CURSOR) - text;

  const value = body + VALUE;
  machine.setU32(value, rows);
  const textSection = writeSection(
    machine,
    codec,
    { address: numbers, size: numberBytes },
    value + ROW_COUNT_BYTES,
  );
  const length = writeSection(machine, codec, { address: text, size: textBytes }, textSection) - value;
  machine.setU32(body, 0);
  machine.setU32(body + OFFSET_BYTES, length);
  return {
    kind: "batch",
    rows: 1,
    nodes: [{ rows: 1, nullCount: 0 }],
    buffers: [NO_BUFFER, { offset: 0, length: VALUE }, { offset: VALUE, length }],
    bodyBytes: padded(VALUE + length),
  };
}

/** The body lies in the workspace's `message`, and has passed its checksum. */
export function readEncodedBody(
  machine: Machine,
  format: SpillFormat,
  body: number,
  window: Extent,
  workspace: SpillWorkspace,
): void {
  const codec = SPILL_CODECS[format.compression];
  const rows = machine.getU32(body + VALUE);
  const { storages, message, numbers, text, scratch } = workspace;
  const textSection = readSection(machine, codec, body + VALUE + ROW_COUNT_BYTES, numbers.address);
  readSection(machine, codec, textSection, text.address);
  storeStorages(machine, format, workspace);
  const columnCount = format.storages.length;
  machine.kernels.decodeColumns(
    window.address,
    rows,
    storages,
    columnCount,
    numbers.address,
    text.address,
    message.address,
    format.stringTable,
    scratch,
  );
  // A window is made for the largest batch that was written, so only a mistake in that size gets here.
  if (bytesOf(machine, window.address) > window.size)
    throw new SpillwayError("INTERNAL", "A spilled batch was read into too small a window.");
}

/** Describes a pool batch as a record batch whose body starts at `body`, at or before its first buffer. */
export function describeBatch(
  machine: Machine,
  storages: readonly Storage[],
  batch: number,
  body: number,
): BatchMessage {
  const rows = rowsOf(machine, batch);
  const nodes: FieldNode[] = [];
  const buffers: Span[] = [];
  for (let column = 0; column < storages.length; column++) {
    const { validity, offsets, values } = readColumn(machine, batch, column);
    const isString = storages[column] === BYTES;
    nodes.push({ rows, nullCount: validity && rows - machine.kernels.countSetBits(validity, rows) });
    buffers.push(validity ? { offset: validity - body, length: bitmapBytes(rows) } : NO_BUFFER);
    if (isString) buffers.push({ offset: offsets - body, length: (rows + 1) * OFFSET_BYTES });
    const length = isString ? offsetAt(machine, offsets, rows) : rows * widthOf(storages[column]);
    buffers.push({ offset: values - body, length });
  }
  return { kind: "batch", rows, nodes, buffers, bodyBytes: batch + bytesOf(machine, batch) - body };
}
