// The parts of Arrow's IPC format: messages, their framing, a file's blocks, and the errors for what is malformed.

import { TOO_MANY_DIGITS } from "../../columns/conversions.ts";
import { MAX_COLUMNS } from "../../columns/types.ts";
import { codeOf, formatBytes, unreadableFile } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { alignUp, MiB } from "../../memory/sizes.ts";

/** A buffer's place, from the start of its message's body. */
export interface Span {
  readonly offset: number;
  readonly length: number;
}

/** One for each column, and for each child of a nested one. */
export interface FieldNode {
  readonly rows: number;
  readonly nullCount: number;
}

/** Message.fbs numbers them in this order. */
export const CODECS = ["lz4", "zstd"] as const;
export type Codec = (typeof CODECS)[number];

/** A record batch or, with `dictionary`, a dictionary batch: the same thing with one column. */
export interface BatchMessage {
  readonly kind: "batch";
  readonly rows: number;
  readonly nodes: readonly FieldNode[];
  readonly buffers: readonly Span[];
  readonly bodyBytes: number;
  readonly dictionary?: { readonly id: number; readonly isDelta: boolean };
  /** How many data buffers each column of views has. */
  readonly variadicCounts?: readonly number[];
  /** Set when each buffer is compressed. */
  readonly codec?: Codec | undefined;
}

/** Its fields are for `decodeSchema`, which jobs have no need to load. */
interface SchemaMessage {
  readonly kind: "schema";
  readonly bodyBytes: number;
}

export type Message = BatchMessage | SchemaMessage;

// From Message.fbs. Its generated classes take a BigInt for each number and check no bounds, so they serve
// for a stream's one schema and not for its many batches.
export const METADATA_V4 = 3;
export const METADATA_V5 = 4;
export const HEADER_TYPE = { schema: 1, dictionaryBatch: 2, recordBatch: 3 } as const;
/** A FieldNode and a Buffer are each two 64-bit integers. */
export const PAIR_BYTES = 16;

// Lengths and positions are 64-bit in IPC, and numbers here: one too large to be exact is too large to be true.

export function getInt64(view: DataView, at: number): number {
  const high = view.getInt32(at + 4, true);
  const low = view.getUint32(at, true);
  // The usual case stays a small integer, which V8 need not box.
  return high === 0 ? low : high * 2 ** 32 + low;
}

export function setInt64(view: DataView, at: number, value: number): void {
  view.setUint32(at, value, true);
  view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
}

/** What is wrong with some IPC data, as a clause. Whoever reads it knows the place and the code: see `blaming`. */
export class MalformedIpc extends Error {}

export function malformedColumn(name: string, problem: string): MalformedIpc {
  return new MalformedIpc(`column ${JSON.stringify(name)} ${problem}`);
}

export class DateHasTime extends MalformedIpc {
  readonly column: string;

  constructor(column: string) {
    super(
      `column ${JSON.stringify(column)} has a date64 that is not a whole day, or is out of range (such a column ` +
        "is read as timestamps, but only from an input that can be read twice)",
    );
    this.column = column;
  }
}

export function tooManyDigits(name: string): MalformedIpc {
  return malformedColumn(name, `has ${TOO_MANY_DIGITS}`);
}

export function tooManyColumns(): MalformedIpc {
  return new MalformedIpc(`it has more than ${MAX_COLUMNS} columns, counting the fields of structs`);
}

export function damagedMetadata(): MalformedIpc {
  return new MalformedIpc("a message's metadata is damaged");
}

export function cutShort(): MalformedIpc {
  return new MalformedIpc("it is cut short");
}

/** Runs `read`, and turns what it finds malformed into the error that `describe` makes. */
export function blaming<Result>(describe: (problem: string) => SpillwayError, read: () => Result): Result {
  try {
    return read();
  } catch (thrown) {
    throw thrown instanceof MalformedIpc ? describe(thrown.message) : thrown;
  }
}

/** Makes what was found malformed in an input an `INVALID_INPUT`. Other errors, the caller's too, stay as they are. */
export function asInputError(label: string, thrown: unknown): unknown {
  if (!(thrown instanceof MalformedIpc)) return thrown;
  // The system failed to read it, which says nothing against the file.
  if (codeOf(thrown.cause)) return unreadableFile(label, thrown.cause);
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${label} as Arrow: ${thrown.message}. Check how it was made, and that it is whole.`,
  );
}

// A message is a prefix, a flatbuffer of metadata with its padding, and a body. The first two are its head.

/** A marker and the metadata's length. A prefix with a length of 0 ends a stream. */
export const PREFIX_BYTES = 8;
/** Heads, bodies and the buffers in a body are padded to multiples of this. */
export const IPC_ALIGNMENT = 8;
/** Metadata is read whole, so a length that lies must not be believed. */
export const MAX_METADATA_BYTES = 64 * MiB;

const MARKER = -1;
/** "FEA1" */
const FEATHER_1_MAGIC = 0x31414546;
export const MARKER_BYTES = 4;

export interface MessageFrame {
  /** Where the metadata starts, from the start of the message. */
  readonly prefixBytes: number;
  /** Where the body starts. */
  readonly headBytes: number;
  readonly endsStream: boolean;
}

export function padded(bytes: number): number {
  return alignUp(bytes, IPC_ALIGNMENT);
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Reads the prefix at `at`, or gives `undefined` if it is longer than the bytes `available`. */
export function readFrame(view: DataView, at: number, available: number): MessageFrame | undefined {
  if (available < MARKER_BYTES) return undefined;
  if (view.getInt32(at, true) === FEATHER_1_MAGIC)
    throw new MalformedIpc("it is in Feather's first version, and only the second can be read");
  // Before Arrow 0.15 there was no marker.
  const prefixBytes = view.getInt32(at, true) === MARKER ? PREFIX_BYTES : PREFIX_BYTES - MARKER_BYTES;
  if (available < prefixBytes) return undefined;
  const metadataBytes = view.getUint32(at + prefixBytes - 4, true);
  if (metadataBytes > MAX_METADATA_BYTES) {
    throw new MalformedIpc(
      `a message claims ${formatBytes(metadataBytes)} of metadata, and the limit is ${formatBytes(MAX_METADATA_BYTES)}`,
    );
  }
  return { prefixBytes, headBytes: prefixBytes + metadataBytes, endsStream: metadataBytes === 0 };
}

/** Streams that were joined end to end must not pass for the first of them alone. Padding is harmless. */
export function checkAfterEnd(bytes: Uint8Array): void {
  if (bytes.some((byte) => byte !== 0))
    throw new MalformedIpc("there is more after its end-of-stream marker");
}

export function writePrefix(view: DataView, at: number, headBytes: number): void {
  view.setInt32(at, MARKER, true);
  view.setInt32(at + MARKER_BYTES, headBytes - PREFIX_BYTES, true);
}

/** Makes a head of a flatbuffer. */
export function frameMetadata(flatbuffer: Uint8Array): Uint8Array {
  const head = new Uint8Array(padded(PREFIX_BYTES + flatbuffer.length));
  writePrefix(viewOf(head), 0, head.length);
  head.set(flatbuffer, PREFIX_BYTES);
  return head;
}

export function endOfStream(): Uint8Array {
  return frameMetadata(new Uint8Array(0));
}

// A file is the magic padded to 8 bytes, a stream, a footer, the footer's length in 4 bytes, and the magic.
export const FILE_MAGIC = Buffer.from("ARROW1");
export const FILE_START_BYTES = 8;
export const FILE_TRAILER_BYTES = 4 + FILE_MAGIC.length;

/** The footer's entry for one message. */
export interface FileBlock {
  readonly position: number;
  readonly headBytes: number;
  readonly bodyBytes: number;
}

export const FILE_BLOCK_BYTES = 24;

export function readFileBlock(view: DataView): FileBlock {
  return { position: getInt64(view, 0), headBytes: view.getInt32(8, true), bodyBytes: getInt64(view, 16) };
}

export function writeFileBlock(view: DataView, at: number, block: FileBlock): void {
  setInt64(view, at, block.position);
  setInt64(view, at + 8, block.headBytes);
  setInt64(view, at + 16, block.bodyBytes);
}

/** Where in the file the footer lists some blocks. The lists grow with the data, so they are left there. */
export interface BlockList {
  readonly position: number;
  readonly count: number;
}

export interface FileIndex {
  readonly dictionaries: BlockList;
  readonly batches: BlockList;
}

export function isFileMagic(bytes: Uint8Array): boolean {
  return FILE_MAGIC.equals(bytes.subarray(0, FILE_MAGIC.length));
}
