import { formatBytes } from "../../errors/messages.ts";
import { alignUp, MiB } from "../../memory/sizes.ts";
import { MalformedIpc } from "./malformed.ts";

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

export interface Frame {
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
export function readFrame(view: DataView, at: number, available: number): Frame | undefined {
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
