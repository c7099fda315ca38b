// Reads a spilled batch back, and checks it.

import { IpcDecoder, pointBatchAtBody } from "../formats/arrow/decode-message.ts";
import { bodyBytesOfOwnHead } from "../formats/arrow/encode-batch.ts";
import { checkBatch, locateArrays } from "../formats/arrow/locate-arrays.ts";
import { blaming, MalformedIpc, readFrame } from "../formats/arrow/message.ts";
import type { Extent } from "../memory/free-list.ts";
import type { Machine } from "../runtime/machine.ts";
import { readExactly } from "./file-io.ts";
import { describeBatch, ENCODED_HEAD_BYTES, readEncodedBody } from "./messages.ts";
import { divideWorkspace, headBytesFor, type SpillFormat, stampChecksum } from "./spill-format.ts";
import { spillCorruptError } from "./spill-space.ts";

export interface RunPosition {
  readonly fd: number;
  /** The start of one of the run's record batches. */
  readonly position: number;
  readonly end: number;
}

/** Reads a whole message to the start of `to`, checks its framing and its checksum, and gives its body's size. */
function readMessage(
  machine: Machine,
  folder: string,
  { fd, position, end }: RunPosition,
  headBytes: number,
  to: Extent,
): number {
  readExactly(fd, folder, position, machine.bytes(to.address, headBytes));
  if (readFrame(machine.view, to.address, headBytes)?.headBytes !== headBytes)
    throw new MalformedIpc("a batch is missing");
  // The checksum vouches for the rest of the head, so that need not be parsed.
  const bodyBytes = bodyBytesOfOwnHead(machine.view, to.address);
  const size = headBytes + bodyBytes;
  if (size > Math.min(to.size, end - position)) throw new MalformedIpc("a batch is longer than was written");
  readExactly(fd, folder, position + headBytes, machine.bytes(to.address + headBytes, bodyBytes));
  if (!stampChecksum(machine, { address: to.address, size }, headBytes, position)) {
    throw new MalformedIpc("a batch does not match its checksum");
  }
  return bodyBytes;
}

function readNatural(machine: Machine, format: SpillFormat, at: RunPosition, window: Extent): number {
  const headBytes = headBytesFor(format.storages);
  const bodyBytes = readMessage(machine, format.folder, at, headBytes, window);
  const decoded = new IpcDecoder(machine, format.columns, format).decode(
    window.address,
    headBytes + bodyBytes,
  );
  if (decoded.kind !== "batch") throw new MalformedIpc("a batch is missing");
  pointBatchAtBody(machine, window.address, decoded);
  return decoded.bytes;
}

function readEncoded(
  machine: Machine,
  format: SpillFormat,
  at: RunPosition,
  window: Extent,
  space: Extent,
): number {
  const workspace = divideWorkspace(space, format.storages.length);
  const bodyBytes = readMessage(machine, format.folder, at, ENCODED_HEAD_BYTES, workspace.message);
  readEncodedBody(machine, format, workspace.message.address + ENCODED_HEAD_BYTES, window, workspace);
  if (format.validate) {
    const decoded = describeBatch(machine, format.storages, window.address, window.address);
    checkBatch(
      machine,
      decoded,
      locateArrays(decoded, format.columns),
      window.address,
      format.dictionarySizes,
    );
  }
  return ENCODED_HEAD_BYTES + bodyBytes;
}

/**
 * Leaves the batch at `at` in the pool, with its header at the window's address, and gives the next one's
 * position. It runs inside a job. Offsets, codes and UTF-8 are trusted unless `spill.validate` is set.
 */
export function readSpilledBatch(
  machine: Machine,
  format: SpillFormat,
  at: RunPosition,
  window: Extent,
  workspace: Extent,
): number {
  const bytesRead = blaming(
    (problem) => spillCorruptError(format.folder, at.position, problem),
    () =>
      format.compression === "none"
        ? readNatural(machine, format, at, window)
        : readEncoded(machine, format, at, window, workspace),
  );
  return at.position + bytesRead;
}
