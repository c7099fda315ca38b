// A task's half of a scan of text. Text is cut into chunks that end on a row, one after another, and a chunk is a
// morsel. A task takes the cursor's lock, reads from there, finds the last row's end, moves the cursor on and
// releases the lock. Then it parses its chunk into as many batches as that takes.
//
// It reads valid UTF-8 straight into the pool, and asks the calling thread for each chunk of a stream, of packed
// text or of another encoding. It also comes back at a file's ends, for a long row or a fault, and with news for the
// inference of types. Only one task reads long rows.

import { bytesOf } from "../../../columns/batch.ts";
import { BadRowFilter, type SkippedRows } from "../../../formats/text/bad-rows.ts";
import {
  type ChunkPlace,
  type Filled,
  lineAt,
  type ParsedChunk,
  RETURN,
  type ScannedChunk,
  TEXT_SLACK,
} from "../../../formats/text/chunk.ts";
import { type Extent, splitExtent } from "../../../memory/free-list.ts";
import { blockSize, clamp, KiB } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { NO_MORSEL } from "../../../runtime/pipeline-state.ts";
import type { Consumer, PartCode, PartContext, SourceTask, Work } from "../../../runtime/task.ts";
import { cutRows, filledLength, footerStart, NO_FOOTER, type TextFooter } from "./chunk-parser.ts";
import { type PlainFile, readPlain } from "./text-stream.ts";

/** The places of a cursor's numbers. Where the next chunk begins: its input, its position in that text, and its line. */
export const INPUT = 0;
export const POSITION = 1;
export const LINE = 2;
export const MORSEL = 3;
/** Set once the rest of this input has to come by way of the calling thread. */
const IS_STREAMED = 4;
/** Until this morsel one task does all, since the input may be short, or have more long rows. */
export const SHARED_FROM = 5;
/** Under a limit there is one task, which counts these down. */
export const ROWS_LEFT = 6;
/** The calling thread raises it when a parser has learned something that tasks should know. */
export const EDITION = 7;
const LOCK = 8;

/** A task that waits for the lock looks this often whether it is wanted elsewhere. */
const LOCK_WAIT_MS = 2;

/** How far a scan has come, in memory that its tasks share. Only the task that holds the lock moves it on. */
export type TextCursor = Float64Array;

export function newCursor(rowLimit: number): TextCursor {
  const cursor = new Float64Array(new SharedArrayBuffer((LOCK + 1) * Float64Array.BYTES_PER_ELEMENT));
  [cursor[LINE], cursor[SHARED_FROM], cursor[ROWS_LEFT]] = [1, 2, rowLimit];
  return cursor;
}

function beginNextInput(cursor: TextCursor): void {
  cursor[INPUT]++;
  [cursor[POSITION], cursor[LINE], cursor[IS_STREAMED]] = [0, 1, 0];
}

export function isAtEnd(cursor: TextCursor, inputs: number): boolean {
  return cursor[INPUT] === inputs || cursor[ROWS_LEFT] === 0;
}

class CursorLock {
  readonly #word: Int32Array;

  constructor({ buffer }: TextCursor) {
    this.#word = new Int32Array(buffer, LOCK * Float64Array.BYTES_PER_ELEMENT, 1);
  }

  /** Where another task has it, this waits a little for that. */
  tryTake(): boolean {
    Atomics.wait(this.#word, 0, 1, LOCK_WAIT_MS);
    return Atomics.compareExchange(this.#word, 0, 0, 1) === 0;
  }

  release(): void {
    Atomics.store(this.#word, 0, 0);
    Atomics.notify(this.#word, 0, 1);
  }
}

export interface ChunkSizes {
  /** The most text in a chunk, unless one row is longer. */
  readonly textBytes: number;
  /** 0 for a pass that makes no batches. */
  readonly outputBytes: number;
  readonly maxRows: number;
  scratchBytes(textBytes: number): number;
}

function textRoom(textBytes: number): number {
  return blockSize(textBytes + TEXT_SLACK);
}

/** For the text, and then the scratch. */
export function workBytes(sizes: ChunkSizes, textBytes: number): number {
  const most = Math.max(textBytes, sizes.textBytes);
  return textRoom(most) + sizes.scratchBytes(most);
}

/** What a task works in. A pass that makes no batches fits in the first of the two, with its sink. */
export function chunkTaskBytes(sizes: ChunkSizes): [work: number, output: number] {
  return [
    blockSize(workBytes(sizes, 0)) + (sizes.outputBytes && 2 * blockSize(0)),
    blockSize(sizes.outputBytes),
  ];
}

/** Chunks are sized to fill this much of a batch, since one that overflows is split twice and leaves a scrap. */
const FULLNESS = 0.85;
/** A task's first chunk is this much smaller than the most, so that a peek reads little. */
const FIRST_CHUNK_PART = 1 / 4;
const LEAST_TEXT_BYTES = KiB;
const CHUNKS_AFTER_LONG_ROW = 8;

/** What tasks do with a kind of text. Each function is given what the input's parser has prepared. */
interface TextFormat<Reading, Outcome> {
  /** The length of the whole rows that the text begins with, line ends included; 0 if there is none. */
  findRowsEnd(machine: Machine, text: Extent, reading: Reading): number;
  /** May change text before it is cut, but not its line ends. */
  clean?(machine: Machine, text: Extent, reading: Reading): void;
  /** Strikes out the bad rows, where those are skipped. May give a chunk that leaves some of them off. */
  filterRows(machine: Machine, reading: Reading, filter: BadRowFilter): ScannedChunk | undefined;
  /** Whether the parser must see it, which takes a trip to the calling thread. */
  isNews?(outcome: Outcome, reading: Reading): boolean;
}

type Format = TextFormat<object, ParsedChunk> & {
  run(machine: Machine, input: object): ParsedChunk;
};

export interface ParseSpec {
  readonly cursor: TextCursor;
  readonly inputs: number;
  /** The rest of its work is for a batch. */
  readonly workBytes: number;
  readonly textBytes: number;
  readonly makesBatches: boolean;
  readonly maxRows: number;
  readonly describesBadRows: boolean;
}

/** What a task is told of the input at the cursor. */
export interface OpenText {
  /** The cursor's `INPUT` and `EDITION` that this holds for. */
  readonly index: number;
  readonly edition: number;
  /** Its number among all of the source's. */
  readonly input: number;
  readonly label: string;
  readonly file: PlainFile | undefined;
  readonly skippedBytes: number;
  readonly footer: TextFooter;
  readonly reading: object;
  /** Its last row must be looked at before it is handed on. */
  readonly checksEnd: boolean;
  /** The task works in growth. */
  readonly isSpare: boolean;
}

export type ParseRequest =
  /** Gives an `OpenText` once there may be text at the cursor, or nothing if the task is to look again. */
  | { readonly kind: "open"; readonly mayLeave: boolean }
  /** With the lock: gives `Filled`, for text that the task cannot read itself. */
  | { readonly kind: "fill"; readonly target: Extent }
  /** With the lock: no whole row comes before this, on that line. */
  | { readonly kind: "late" | "failure"; readonly line: number }
  /** Gives a work for twice this text. */
  | { readonly kind: "room"; readonly textBytes: number }
  | { readonly kind: "output"; readonly index: number; readonly bytes: number; readonly place: ChunkPlace }
  | { readonly kind: "note"; readonly index: number; readonly outcome: ParsedChunk }
  | { readonly kind: "skipped"; readonly index: number; readonly skipped: SkippedRows }
  /** For an outcome with a fault or of a last chunk. Says whether the input has ended. */
  | {
      readonly kind: "review";
      readonly index: number;
      readonly outcome: ParsedChunk;
      readonly place: ChunkPlace;
      readonly work: Extent;
    };

interface Chunk {
  readonly open: OpenText;
  readonly text: Extent;
  readonly line: number;
  readonly position: number;
  readonly isLast: boolean;
}

class ParseTask implements SourceTask {
  readonly #context: PartContext;
  readonly #spec: ParseSpec;
  readonly #next: Consumer;
  readonly #format: Format;
  readonly #usualWork: Extent;
  readonly #usualOutput: Extent;
  /** Larger than usual for a long row. */
  #work: Extent;
  #textBytes: number;
  #fittingBytes = Infinity;
  #open: OpenText | undefined;

  constructor(context: PartContext, spec: ParseSpec, next: Consumer, format: Format) {
    this.#context = context;
    this.#spec = spec;
    this.#next = next;
    this.#format = format;
    [this.#usualWork, this.#usualOutput] = splitExtent(context.work, spec.workBytes);
    this.#work = this.#usualWork;
    this.#textBytes = Math.ceil(spec.textBytes * FIRST_CHUNK_PART);
  }

  *run(): Work {
    const context = this.#context;
    const { cursor, textBytes } = this.#spec;
    const lock = new CursorLock(cursor);
    while (!this.#isDone) {
      yield* context.checkpoint();
      if (!lock.tryTake()) {
        // Its holder waits for the calling thread, which may take long.
        if (cursor[IS_STREAMED] && context.isThreadWanted) yield* context.pause();
        continue;
      }
      let cut: Chunk | "later" | "long";
      try {
        cut = yield* this.#cut();
        if (cut === "later" && this.#mayLeave) context.holdMorsel(NO_MORSEL);
      } finally {
        lock.release();
      }
      if (typeof cut === "object") {
        // The driver starts further tasks, and lets blocked ones go on, only when one comes back.
        if (context.morsel + 1 === cursor[SHARED_FROM] || (context.isWatched && !cursor[IS_STREAMED]))
          yield* context.pause();
        yield* this.#parse(cut);
        yield* context.sink.endMorsel(false);
        this.#releaseWork();
        this.#textBytes = Math.ceil(
          Math.min(
            2 * this.#textBytes,
            clamp(this.#fittingBytes, Math.min(LEAST_TEXT_BYTES, textBytes), textBytes),
          ),
        );
      } else if (cut === "long") {
        if (this.#open?.isSpare) break;
        this.#releaseWork();
        [this.#work, this.#textBytes] = yield* this.#wait<[Extent, number]>({
          kind: "room",
          textBytes: this.#textBytes,
        });
      } else if (!this.#isDone) {
        this.#open = yield* this.#wait<OpenText | undefined>({ kind: "open", mayLeave: this.#mayLeave });
      }
    }
    context.holdMorsel(NO_MORSEL);
  }

  /** One that has been given room for a long row stays until it has handed that on. */
  get #mayLeave(): boolean {
    return this.#work === this.#usualWork;
  }

  /** Long rows are left to the task that takes no growth itself. */
  get #isDone(): boolean {
    const { cursor, inputs } = this.#spec;
    const isUnwanted =
      this.#context.isRetiring || (this.#open?.isSpare === true && cursor[MORSEL] < cursor[SHARED_FROM]);
    return isAtEnd(cursor, inputs) || (isUnwanted && this.#mayLeave);
  }

  #ask<Answer>(request: ParseRequest): Work<Answer> {
    return this.#context.ask(request);
  }

  #wait<Answer>(request: ParseRequest): Work<Answer> {
    return this.#context.wait(request);
  }

  #releaseWork(): void {
    if (this.#work !== this.#usualWork) this.#context.release(this.#work);
    this.#work = this.#usualWork;
  }

  /** From the cursor on. */
  *#read({ file }: OpenText, size: number): Work<Filled> {
    const { cursor } = this.#spec;
    const target = { address: this.#work.address, size };
    const filled =
      file && !cursor[IS_STREAMED] && readPlain(this.#context.machine, file, cursor[POSITION], target);
    if (filled) return filled;
    cursor[IS_STREAMED] = 1;
    return yield* this.#ask<Filled>({ kind: "fill", target });
  }

  #advance(bytes: number): void {
    const { cursor } = this.#spec;
    cursor[POSITION] += bytes;
    cursor[LINE] += this.#context.machine.kernels.countLineEnds(this.#work.address, bytes);
  }

  /** Needs the lock. A failure of the input is thrown only once the rows before it have been given. */
  *#cut(): Work<Chunk | "later" | "long"> {
    const [context, open] = [this.#context, this.#open];
    const { machine } = context;
    const { cursor, textBytes } = this.#spec;
    const { address } = this.#work;
    if (this.#isDone || open?.index !== cursor[INPUT] || open.edition !== cursor[EDITION]) return "later";
    context.holdMorsel(cursor[MORSEL]);
    for (;;) {
      const { length, next } = yield* this.#read(open, this.#textBytes);
      const [bytes, line, position] = [machine.bytes(address, length), cursor[LINE], cursor[POSITION]];
      const before = open.skippedBytes - position;
      if (before > 0 && length > 0) {
        // A line feed may follow, and belongs to the same line end.
        this.#advance(length < before ? length - Number(length > 1 && bytes[length - 1] === RETURN) : before);
        continue;
      }
      const usable = footerStart(bytes, open.footer);
      this.#format.clean?.(machine, { address, size: usable }, open.reading);
      const { size, isLast } = cutRows(bytes, {
        next,
        usable,
        // A long row ends its chunk, so that its room can go back before it is handed on.
        enoughBytes: Math.max(this.#textBytes / 2, textBytes),
        rowsEndIn: (size) => this.#format.findRowsEnd(machine, { address, size }, open.reading),
      });
      if (size > 0 || next === "end") {
        this.#advance(size);
        context.beginMorsel(cursor[MORSEL]++);
        if (isLast) beginNextInput(cursor);
        return { open, text: { address, size }, line, position, isLast };
      }
      if (next !== "more") {
        yield* this.#ask({ kind: next, line: line + machine.kernels.countLineEnds(address, length) });
        return "later";
      }
      if (this.#textBytes >= textBytes) break;
      this.#textBytes = textBytes;
    }
    cursor[SHARED_FROM] = cursor[MORSEL] + CHUNKS_AFTER_LONG_ROW;
    return "long";
  }

  *#parse({ open, isLast, ...cut }: Chunk): Work {
    const [context, spec, format] = [this.#context, this.#spec, this.#format];
    const { machine } = context;
    const { cursor } = spec;
    const { index, label, reading } = open;
    const [, scratch] = splitExtent(this.#work, textRoom(Math.max(this.#textBytes, spec.textBytes)));
    let output = this.#usualOutput;
    const whole = {
      ...cut,
      label,
      isFirst: cut.position <= open.skippedBytes,
      isLast,
      scratch,
      output,
      maxRows: Infinity,
    };
    const filter = new BadRowFilter(machine, cut.text, spec.describesBadRows);
    const filtered = format.filterRows(machine, { chunk: whole, ...reading }, filter) ?? whole;
    let { text, line, position } = filtered;
    context.input = open.input;
    for (;;) {
      const maxRows = Math.min(spec.maxRows, cursor[ROWS_LEFT]);
      const isFirst = filtered.isFirst && position === cut.position;
      const chunk: ScannedChunk = { label, text, line, position, isFirst, isLast, scratch, output, maxRows };
      const outcome = text.size > 0 ? format.run(machine, { chunk, ...reading }) : { rows: 0, bytes: 0 };
      const { rows, bytes, neededBytes, fault, isContradicted } = outcome;
      // What is left of a chunk may be too few rows to go by.
      if (rows > 0 && position === cut.position) {
        const used = spec.makesBatches ? bytesOf(machine, output.address) / this.#usualOutput.size : 0;
        this.#fittingBytes = Math.max(
          (FULLNESS * bytes) / Math.max(used, rows / spec.maxRows),
          (2 * bytes) / rows,
        );
      }
      if (filter.hasRows && !isContradicted) {
        this.#fittingBytes = Math.min(rows > 0 ? this.#fittingBytes : Infinity, filter.fittingBytes);
        // A limit has no need of those after its last row. Without one, a scan that is stopped must leave no gap.
        const isAll = cursor[ROWS_LEFT] === Infinity || (bytes === text.size && rows < cursor[ROWS_LEFT]);
        const used = isAll ? Infinity : filledLength(machine.bytes(text.address, bytes), NO_FOOTER);
        for (const skipped of filter.takeBefore(position - cut.position + used, cut)) {
          const request = { kind: "skipped", index, skipped } as const;
          yield* spec.describesBadRows ? this.#wait<void>(request) : this.#ask<void>(request);
        }
      }
      let isOver = false;
      const isNews = text.size > 0 && format.isNews?.(outcome, reading);
      // A small input that has no news spares the trip.
      if ((isLast && open.checksEnd && (isNews || !isFirst)) || fault !== undefined || isContradicted) {
        const place = { label, text, line, position };
        isOver = yield* this.#wait<boolean>({ kind: "review", index, outcome, place, work: this.#usualWork });
      } else if (isNews) {
        yield* this.#ask({ kind: "note", index, outcome });
      }
      cursor[ROWS_LEFT] -= rows;
      if (bytes === text.size) this.#releaseWork();
      if (rows > 0 && spec.makesBatches) yield* this.#next.push(output.address, rows);
      if (output !== this.#usualOutput) context.release(output);
      if (isOver || bytes === text.size || cursor[ROWS_LEFT] === 0) return;
      [, text] = splitExtent(text, bytes);
      line = lineAt(machine, chunk, text.address);
      position += bytes;
      output =
        neededBytes === undefined
          ? this.#usualOutput
          : yield* this.#wait<Extent>({
              kind: "output",
              index,
              bytes: neededBytes,
              place: { label, text, line, position },
            });
      yield* context.checkpoint();
    }
  }
}

/** The source that parses chunks with this job's function, which must leave the text as it is. */
export function textSource<Input extends object, Outcome extends ParsedChunk>(
  { name, run }: { readonly name: string; readonly run: (machine: Machine, input: Input) => Outcome },
  format: TextFormat<Input, Outcome>,
): PartCode<ParseSpec> {
  return { name, open: (context, spec, next) => new ParseTask(context, spec, next, { run, ...format }) };
}
