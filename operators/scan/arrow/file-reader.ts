import type { Batch } from "../../../columns/batch.ts";
import type { IpcFile, PackedInFile } from "../../../formats/ipc/file-messages.ts";
import { DateHasTime, MalformedIpc } from "../../../formats/ipc/malformed.ts";
import type { Block } from "../../../memory/block.ts";
import { total } from "../../../memory/sizes.ts";
import { reserveBatch } from "../reserve-batch.ts";
import {
  type FileCursor,
  type FileRead,
  loadArrowBody,
  type ReadOutcome,
  readArrowDictionary,
  readArrowRows,
} from "./file-jobs.ts";
import type { ArrowRead } from "./scan.ts";
import { PACKED_PURPOSE, unpack } from "./unpack.ts";

/** What a body unpacks to is known only once it has been read. Few are compressed by more than this. */
const USUAL_RATIO = 4;

interface Reading {
  readonly block: Block;
  readonly outcome: Promise<ReadOutcome>;
}

function checkDates({ dateWithTime }: ReadOutcome): void {
  if (dateWithTime !== undefined) throw new DateHasTime(dateWithTime);
}

/** Runs the jobs that read a file, one at a time, and gives each what the one before asked for. */
export class FileReader {
  readonly #read: ArrowRead;
  readonly #label: string;
  #file: IpcFile;
  #place = 0;

  constructor(read: ArrowRead, label: string, file: IpcFile) {
    this.#read = read;
    this.#label = label;
    this.#file = file;
  }

  /** It goes by whole record batches. */
  get fractionRead(): number {
    const { index, size } = this.#file;
    return this.#place / Math.max(index ? index.dictionaries.count + index.batches.count : size, 1);
  }

  async *batches(first: FileCursor): AsyncIterable<Batch> {
    const { context, memory, rowLimit } = this.#read;
    const { batchBytes } = context.sizing;
    let reading = this.#start(first, await reserveBatch(context, batchBytes));
    for (let rowsLeft = rowLimit; ; ) {
      const outcome = await reading.outcome;
      const { rows, next, oversizeBytes = batchBytes } = outcome;
      checkDates(outcome);
      if (rows > 0) memory.shrinkStaging();
      rowsLeft -= rows;
      const ahead = next && rows > 0 && rowsLeft > 0 && !outcome.toUnpack ? this.#tryStart(next) : undefined;

      if (rows > 0) yield { block: reading.block, rows };
      else reading.block.release();
      if (next === undefined) return;

      await this.#prepare(outcome);
      reading = ahead ?? this.#start(next, await reserveBatch(context, oversizeBytes));
    }
  }

  #input(cursor: FileCursor, output: Block): FileRead {
    const { requested, memory } = this.#read;
    return {
      label: this.#label,
      file: this.#file,
      requested,
      target: memory.target,
      cursor,
      output: output.extent,
    };
  }

  #start(cursor: FileCursor, block: Block): Reading {
    this.#place = cursor.place;
    return { block, outcome: this.#read.context.scope.run(readArrowRows, this.#input(cursor, block)) };
  }

  #tryStart(cursor: FileCursor): Reading | undefined {
    const { scope, reservation, sizing } = this.#read.context;
    const spare = reservation.tryReserve(sizing.batchBytes) ?? reservation.tryTake(sizing.batchBytes);
    const reading = spare && this.#start(cursor, spare);
    if (reading) scope.background(reading.outcome);
    return reading;
  }

  async #prepare({ stagingBytes, toUnpack, dictionary }: ReadOutcome): Promise<void> {
    const { context, memory } = this.#read;
    if (stagingBytes !== undefined) await memory.growStaging(stagingBytes);
    if (toUnpack) await this.#unpack(toUnpack);
    if (dictionary === undefined) return;
    await memory.setDictionary(dictionary, async (output) => {
      const input = this.#input({ place: dictionary.place, row: 0 }, output);
      const outcome = await context.scope.run(readArrowDictionary, input);
      checkDates(outcome);
      if (outcome.stagingBytes !== undefined) throw new MalformedIpc("it changed while it was read");
    });
  }

  async #unpack({ packed, position }: PackedInFile): Promise<void> {
    const { context, memory } = this.#read;
    const [label, { descriptor }] = [this.#label, this.#file];
    memory.dropBody();
    const bytes = total(packed.buffers, ({ length }) => length);
    const raw = await context.reservation.reserve(bytes, PACKED_PURPOSE, {
      valueBytes: 0,
      moreBytes: USUAL_RATIO * bytes,
    });
    const loaded = await context.scope.run(loadArrowBody, {
      label,
      descriptor,
      position,
      packed,
      output: raw.extent,
    });
    const unpacked = await unpack(this.#read, label, loaded, raw.address);
    raw.release();
    this.#file = { ...this.#file, unpacked: { ...unpacked, position } };
  }
}
