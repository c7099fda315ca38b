import { BatchBuilder } from "../../columns/batch-builder.ts";
import { batchBytesFor, bitmapBytes, OFFSET_BYTES } from "../../columns/batch-size.ts";
import { MAX_VALUE_BYTES } from "../../columns/limits.ts";
import { widthOf } from "../../columns/storage.ts";
import { NO_ROOM, TEXT_SPAN_SIZE } from "../../kernels/layout/json.ts";
import { pieceSize } from "../../memory/arena.ts";
import { clamp, MiB } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { ParsedChunk, ScannedChunk } from "../text/chunk.ts";
import { type Fault, ParserState, parserBytes } from "./parser-state.ts";
import type { JsonPlan } from "./plan.ts";

const MOST_INDEX_BYTES = MiB;
const ROOM_GROWTH = 1.5;

interface RowFault extends Fault {
  /** Unset if the fault showed before any value was converted. */
  readonly column?: number;
}

interface ParsedJson extends ParsedChunk {
  /** Of the row after `bytes`. It is reported only with no rows, so the first fault in the input is the one seen. */
  readonly fault?: RowFault;
}

function indexStride({ keyCount }: JsonPlan): number {
  return (keyCount + 1) * TEXT_SPAN_SIZE;
}

/** What a job needs beside its output, and the rows that it can then take. */
export function jsonScratch(plan: JsonPlan): {
  scratchBytes(textBytes: number): number;
  maxRows(scratchBytes: number): number;
} {
  const [fixed, stride] = [parserBytes(plan), indexStride(plan)];
  return {
    scratchBytes: (textBytes) => fixed + clamp(textBytes, 2 * stride, MOST_INDEX_BYTES),
    maxRows: (scratchBytes) => Math.floor((scratchBytes - fixed) / stride) - 1,
  };
}

class ChunkParse {
  readonly #machine: Machine;
  readonly #plan: JsonPlan;
  readonly #chunk: ScannedChunk;
  readonly #state: ParserState;
  readonly #stride: number;

  constructor(machine: Machine, plan: JsonPlan, chunk: ScannedChunk) {
    this.#machine = machine;
    this.#plan = plan;
    this.#chunk = chunk;
    this.#state = new ParserState(machine, plan, chunk.scratch);
    this.#stride = indexStride(plan);
  }

  run(layout: number): ParsedJson {
    const { text, output, maxRows, isFirst, isLast } = this.#chunk;
    const { address, root, index } = this.#state;
    let rows = this.#machine.kernels.indexJsonRows(
      address,
      root,
      text.address,
      text.address + text.size,
      index,
      maxRows,
      layout,
      isFirst,
      isLast,
    );
    let fault: RowFault | undefined = this.#state.fault;
    while (rows > 0) {
      fault = this.#writeBatch(rows);
      if (fault === undefined) return { rows, bytes: this.#rowStart(rows) - text.address };
      if (fault.code !== NO_ROOM) {
        while (this.#rowStart(rows) > fault.at) rows--;
      } else if (rows === 1 && output.size < MAX_VALUE_BYTES) {
        const likely = batchBytesFor(this.#plan.storages, 1, this.#rowStart(1) - this.#rowStart(0));
        const neededBytes = Math.ceil(
          clamp(likely, ROOM_GROWTH * output.size, Math.max(likely, MAX_VALUE_BYTES)),
        );
        return { rows: 0, bytes: 0, neededBytes };
      } else rows >>= 1;
    }
    return { rows, bytes: this.#rowStart(0) - text.address, fault };
  }

  #rowStart(row: number): number {
    return this.#machine.getU32(this.#state.index + row * this.#stride);
  }

  #writeBatch(rows: number): RowFault | undefined {
    const { kernels } = this.#machine;
    const { storages } = this.#plan;
    const state = this.#state;
    const builder = new BatchBuilder(this.#machine, this.#chunk.output, storages.length);
    let node: number | undefined;
    for (const [column, storage] of storages.entries()) {
      const width = widthOf(storage);
      const fixedBytes = width > 0 ? rows * width : (rows + 1) * OFFSET_BYTES;
      if (pieceSize(bitmapBytes(rows)) + pieceSize(fixedBytes) > builder.room)
        return { code: NO_ROOM, at: 0 };
      const validity = builder.take(bitmapBytes(rows));
      const offsets = width > 0 ? 0 : builder.take(fixedBytes);
      const values = builder.next;
      const spans = state.index + (column + 1) * TEXT_SPAN_SIZE;
      node = state.beginColumn(node, this.#chunk.output);
      const end =
        kernels.convertJsonColumn(
          state.address,
          node,
          spans,
          this.#stride,
          rows,
          validity,
          offsets,
          values,
        ) >>> 0;
      const fault = end === 0 ? state.fault : state.settleFloats();
      if (fault) return { ...fault, column };
      builder.take(end - values);
      builder.setColumn(column, {
        validity: kernels.countSetBits(validity, rows) < rows ? validity : 0,
        offsets,
        values,
      });
    }
    builder.finish(rows);
    return undefined;
  }
}

export const parseJsonJob = defineJob(
  "parseJson",
  (machine, { plan, layout, chunk }: { plan: JsonPlan; layout: number; chunk: ScannedChunk }) =>
    new ChunkParse(machine, plan, chunk).run(layout),
);
