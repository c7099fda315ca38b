// The jobs that gather rows into messages and append those to a spill file.

import { headerBytes } from "../columns/batch.ts";
import { gather, RowFitter } from "../columns/gather.ts";
import { type Selection, type Slice, selectRange } from "../columns/selection.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { writeBatchHead } from "../formats/arrow/encode-batch.ts";
import type { Extent } from "../memory/free-list.ts";
import { MiB, pieceSize } from "../memory/sizes.ts";
import { defineJob } from "../runtime/job.ts";
import type { Machine } from "../runtime/machine.ts";
import { append, type FileTail } from "./file-io.ts";
import { describeBatch, ENCODED_HEAD_BYTES, writeEncodedBody } from "./messages.ts";
import type { SpilledPage } from "./spill-file.ts";
import {
  batchBytesIn,
  CHECKSUM_BYTES,
  divideWorkspace,
  headBytesFor,
  SPILL_CODECS,
  type SpillFormat,
  stampChecksum,
} from "./spill-format.ts";
import { readCounter } from "./spill-space.ts";

/** A job stops after gathering this much, so that other queries get their turn and an abort is soon noticed. */
const JOB_BYTES = { plain: 8 * MiB, withCodec: 2 * MiB };

interface WriteInput {
  readonly format: SpillFormat;
  readonly tail: FileTail;
  readonly selection: Selection;
  readonly from: number;
  readonly windowBytes: number;
  readonly workspace: Extent;
}

/** Gathers rows into one message, and appends that to the file. */
function writeBatch(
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

export interface Pages {
  readonly slices: readonly Slice[];
  /** The number of the first slice's first row. */
  readonly firstRow: number;
  /** A page takes no more than this, unless it is one row. The workspace must suit that row. */
  readonly pageBytes: number;
}

export const writePagesJob = defineJob(
  "writePages",
  (
    machine,
    { slices, firstRow, pageBytes, ...to }: Pages & Pick<WriteInput, "format" | "tail" | "workspace">,
  ) => {
    const pages: SpilledPage[] = [];
    for (const slice of slices) {
      const selection = selectRange(slice, to.format.storages);
      const fitter = new RowFitter(machine, selection);
      for (let from = 0; from < selection.rows; ) {
        const { rows, bytes } = fitter.fitOrOne(from, pageBytes);
        pages.push({ firstRow, rows, position: readCounter(to.tail.fileCounter), bytes });
        writeBatch(machine, { selection, ...to }, from, rows);
        from += rows;
        firstRow += rows;
      }
    }
    return pages;
  },
);

/** A selection whose rows are in parts, one after another. */
export interface Parts {
  readonly selection: Selection;
  /** The row past each part. */
  readonly ends: readonly number[];
  /** A batch takes no more than this, unless it is one row. The workspace must suit that row. */
  readonly batchBytes: number;
  readonly batchRows: number;
}

export interface WrittenBatch {
  readonly part: number;
  /** In the file. */
  readonly position: number;
  readonly rows: number;
  /** A block of this size holds it. */
  readonly bytes: number;
}

type PartsInput = Parts & Pick<WriteInput, "format" | "tail" | "workspace">;

export const writePartsJob = defineJob("writeParts", (machine, input: PartsInput): WrittenBatch[] => {
  const batches: WrittenBatch[] = [];
  const fitter = new RowFitter(machine, input.selection);
  let from = 0;
  for (const [part, end] of input.ends.entries()) {
    while (from < end) {
      const { rows, bytes } = fitter.fitOrOne(from, input.batchBytes, Math.min(end, from + input.batchRows));
      batches.push({ part, position: readCounter(input.tail.fileCounter), rows, bytes });
      writeBatch(machine, input, from, rows);
      from += rows;
    }
  }
  return batches;
});
