// Walks the messages of an IPC file or stream on disk by their metadata alone, so that only the wanted buffers are
// read.

import { KiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { FileBytes } from "../file-bytes.ts";
import type { IpcColumn } from "./array-format.ts";
import { decodeMessage } from "./decode-message.ts";
import {
  arrayInBody,
  bodyInPool,
  type InputArray,
  type PackedBody,
  packedBodyOf,
  type ReadBody,
  type UnpackedBody,
  withUnpackedBody,
} from "./input-array.ts";
import { checkBounds, type LocatedBatch, locateMessage } from "./locate-arrays.ts";
import {
  type BatchMessage,
  checkAfterEnd,
  cutShort,
  FILE_BLOCK_BYTES,
  type FileIndex,
  MalformedIpc,
  PREFIX_BYTES,
  readFileBlock,
  readFrame,
  viewOf,
} from "./message.ts";

/** As the arrays of a `LocatedBatch`. Their bounds have been checked, and their contents are checked on import. */
export type InputArrays = readonly (InputArray | undefined)[];

export function inputsOf({ batch, arrays }: LocatedBatch, readBody: ReadBody): InputArrays {
  checkBounds(batch, arrays);
  return arrays.map((array) => array && arrayInBody(array, readBody));
}

export function unpackedInputsOf(
  machine: Machine,
  batch: BatchMessage,
  columns: readonly IpcColumn[],
  body: UnpackedBody,
): InputArrays {
  return inputsOf(locateMessage(withUnpackedBody(batch, body), columns), bodyInPool(machine, body.address));
}

/** An open file of either IPC format. Plain data, so a task can take it. */
export interface IpcFile {
  readonly size: number;
  readonly columns: readonly IpcColumn[];
  /** The file format has one, and the stream format none. */
  readonly index: FileIndex | undefined;
  readonly isBigEndian: boolean;
  /** That of the first message after the schema. */
  readonly firstPlace: number;
}

/** A packed body, and its position in the file. */
interface PackedInFile {
  readonly packed: PackedBody;
  readonly position: number;
}

export interface FileMessage {
  readonly batch: BatchMessage;
  /** The place of the message after it. */
  readonly next: number;
  /** With its body. */
  readonly bytes: number;
  /** Read from the file as needed. There are none if `toUnpack` is set. */
  readonly inputs: InputArrays;
  readonly toUnpack?: PackedInFile;
}

/** Metadata is read with what follows it, so that small batches cost one read between several of them. */
export const WINDOW_BYTES = 16 * KiB;

/**
 * Finds batches in a file without reading their bodies. A message's place is its position in a stream, and in
 * the file format its number in the footer, where dictionaries count first since they may lie anywhere.
 */
export class FileMessages {
  readonly #machine: Machine;
  readonly #file: IpcFile;
  readonly #content: FileBytes;
  #window: Uint8Array = new Uint8Array(0);
  #windowPosition = 0;

  constructor(machine: Machine, file: IpcFile, content: FileBytes) {
    this.#content = content;
    this.#machine = machine;
    this.#file = file;
  }

  /** `undefined` after the last. */
  at(place: number): FileMessage | undefined {
    const { index, size } = this.#file;
    // The format lets a stream end with its file, without the marker.
    if (index === undefined) return place === size ? undefined : this.#read(place);
    const { dictionaries, batches } = index;
    if (place === dictionaries.count + batches.count) return undefined;

    const isDictionary = place < dictionaries.count;
    const [list, entry] = isDictionary ? [dictionaries, place] : [batches, place - dictionaries.count];
    const entryBytes = new Uint8Array(FILE_BLOCK_BYTES);
    this.#content.read(entryBytes, list.position + entry * FILE_BLOCK_BYTES);
    const { position, headBytes, bodyBytes } = readFileBlock(viewOf(entryBytes));
    const message = position >= 0 && position < size ? this.#read(position) : undefined;
    const isAsListed =
      message?.next === position + headBytes + bodyBytes &&
      isDictionary === (message.batch.dictionary !== undefined);
    if (!isAsListed) throw new MalformedIpc("its footer does not match its batches");
    return { ...message, next: place + 1 };
  }

  #read(position: number): FileMessage | undefined {
    const { size, columns, isBigEndian } = this.#file;
    const prefix = this.#bytes(position, Math.min(PREFIX_BYTES, size - position));
    const frame = readFrame(viewOf(prefix), 0, prefix.length);
    if (frame === undefined) throw cutShort();
    const body = position + frame.headBytes;
    if (frame.endsStream) {
      checkAfterEnd(this.#bytes(body, Math.min(WINDOW_BYTES, size - body)));
      return undefined;
    }

    const message = decodeMessage(viewOf(this.#bytes(position, frame.headBytes)), 0, frame);
    const next = body + message.bodyBytes;
    if (next > size) throw cutShort();
    const located = locateMessage(message, columns);
    const found = { batch: located.batch, next, bytes: next - position };
    const packed = packedBodyOf(located, isBigEndian);
    if (packed) return { ...found, inputs: [], toUnpack: { packed, position: body } };
    return { ...found, inputs: inputsOf(located, this.#bodyAt(body)) };
  }

  #bodyAt(body: number): ReadBody {
    const alreadyRead = this.#window.subarray(body - this.#windowPosition);
    return (from, length, to) => {
      const target = this.#machine.bytes(to, length);
      if (from + length <= alreadyRead.length) target.set(alreadyRead.subarray(from, from + length));
      else this.#content.read(target, body + from);
    };
  }

  #bytes(position: number, length: number): Uint8Array {
    const { size } = this.#file;
    if (position + length > size) throw cutShort();
    if (position < this.#windowPosition || position + length > this.#windowPosition + this.#window.length) {
      this.#window = Buffer.allocUnsafeSlow(Math.min(Math.max(length, WINDOW_BYTES), size - position));
      this.#windowPosition = position;
      this.#content.read(this.#window, position);
    }
    return this.#window.subarray(position - this.#windowPosition).subarray(0, length);
  }
}
