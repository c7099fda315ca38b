import { headerBytes } from "../columns/batch.ts";
import { RowFitter } from "../columns/fit-rows.ts";
import { gather } from "../columns/gather.ts";
import type { Selection } from "../columns/selection.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { writeBatchHead } from "../formats/arrow/encode-batch.ts";
import { pieceSize } from "../memory/arena.ts";
import type { Extent } from "../memory/free-list.ts";
import { MiB } from "../memory/sizes.ts";
import { defineJob } from "../runtime/job.ts";
import type { Machine } from "../runtime/machine.ts";
import { readCounter } from "./disk-quota.ts";
import { ENCODED_HEAD_BYTES, writeEncodedBody } from "./encoded-message.ts";
import { append, type FileTail } from "./file-io.ts";
import { CHECKSUM_BYTES, headBytesFor, stampChecksum } from "./message-head.ts";
import { describeBatch } from "./natural-message.ts";
import { SPILL_CODECS } from "./spill-codecs.ts";
import type { SpillFormat } from "./spill-format.ts";
import { batchBytesIn, divideWorkspace } from "./spill-sizes.ts";

/** A job stops after gathering this much, so that other queries get their turn and an abort is soon noticed. */
const JOB_BYTES = { plain: 8 * MiB, withCodec: 2 * MiB };

export interface WriteInput {
  readonly format: SpillFormat;
  readonly tail: FileTail;
  readonly selection: Selection;
  readonly from: number;
  readonly windowBytes: number;
  readonly workspace: Extent;
}

/** Gathers rows into one message, and appends that to the file. */
export function writeBatch(
  machine: Machine,
  input: Omit<WriteInput, "from" | "windowBytes">,
  from: number,
  rows: number,
): void {
  const { format, tail } = input;
  const workspace = divideWorkspace(input.workspace, format.storages.length);
  const { address, size } = workspace.message;
  const isNatural = format.compression === "none";
  // The batch's buffers land where a natural message has its body, and the head then replaces its header.
  const naturalBody = address + headBytesFor(format.storages);
  const batch = isNatural ? naturalBody - pieceSize(headerBytes(format.storages.length)) : address;
  gather(machine, input.selection, from, rows, { address: batch, size: address + size - batch });
  const described = isNatural
    ? describeBatch(machine, format.storages, batch, naturalBody)
    : writeEncodedBody(machine, format, batch, address + ENCODED_HEAD_BYTES, workspace);
  const headBytes = writeBatchHead(machine.view, address, described, CHECKSUM_BYTES);
  const message = { address, size: headBytes + described.bodyBytes };
  stampChecksum(machine, message, headBytes, readCounter(tail.fileCounter));
  append(tail, machine.bytes(message.address, message.size));
}

/** Writes batches of the selection's rows from `from` on, and gives the first row that it left. */
export const writeSpillJob = defineJob("writeSpill", (machine, input: WriteInput): number => {
  const { format, selection } = input;
  const batchBytes = batchBytesIn(format.storages, input.windowBytes);
  let budget = SPILL_CODECS[format.compression] ? JOB_BYTES.withCodec : JOB_BYTES.plain;
  const fitter = new RowFitter(machine, selection);
  let next = input.from;
  while (next < selection.rows && budget > 0) {
    const { rows, bytes } = fitter.fit(next, batchBytes);
    if (rows === 0) throw new SpillwayError("INTERNAL", "A row to be spilled is larger than its window.");
    writeBatch(machine, input, next, rows);
    next += rows;
    budget -= bytes;
  }
  return next;
});
