// The calling thread's half of a scan of text: it opens the inputs, answers the tasks (parse-task.ts), and takes in
// their news in the order of the chunks. Where a chunk contradicts the inferred types, it infers on to the end and
// throws `ReadAgain`.

import { batchBytesFor, maxBatchRows } from "../../../columns/batch.ts";
import { MAX_VALUE_BYTES, type Schema, storagesOf } from "../../../columns/types.ts";
import { formatBytes } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { errorAtLine, type SkippedRows, UndecodableText } from "../../../formats/text/bad-rows.ts";
import type { ParsedChunk } from "../../../formats/text/chunk.ts";
import { LazyList } from "../../../io/compact-lists.ts";
import { tooLarge } from "../../../memory/claim-queue.ts";
import { type Extent, splitExtent } from "../../../memory/free-list.ts";
import type { Reservation } from "../../../memory/pool.ts";
import { total } from "../../../memory/sizes.ts";
import { runPipeline } from "../../../runtime/driver.ts";
import type { RunningPipeline, Source, Target, TaskHandle } from "../../../runtime/pipeline.ts";
import type { PartCode } from "../../../runtime/task.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { FEED_BYTES, pushBatches } from "../../feed.ts";
import type { OperatorContext, Sizing } from "../../operator.ts";
import { intoNothing, pullFrom, queueBytes } from "../../queue.ts";
import { labelOf, ReadAgain, type ScanOperator } from "../source.ts";
import {
  BadRowLog,
  type BadRowSettings,
  type ChunkParser,
  filledLength,
  NO_FOOTER,
  type Parsers,
} from "./chunk-parser.ts";
import type { TextInput } from "./inputs.ts";
import {
  type ChunkSizes,
  chunkTaskBytes,
  EDITION,
  INPUT,
  isAtEnd,
  LINE,
  MORSEL,
  newCursor,
  type OpenText,
  type ParseRequest,
  type ParseSpec,
  POSITION,
  ROWS_LEFT,
  SHARED_FROM,
  type TextCursor,
  workBytes,
} from "./parse-task.ts";
import type { TextFeed } from "./text-stream.ts";

/** Thrown where a chunk does not fit the inferred columns, and the input can be read again. */
export class Contradiction extends Error {}

type Parser = ChunkParser<ParsedChunk>;

interface Reading {
  readonly sizes: ChunkSizes;
  readonly rowLimit: number;
  /** Without it, rows are skipped in silence, as in a pass that only infers. */
  readonly badRows?: BadRowLog | undefined;
}

interface OpenInput {
  readonly index: number;
  readonly parser: Parser;
  readonly feed: TextFeed;
}

function rowTooLong({ input, whyLong }: Parser, line: number): SpillwayError {
  const problem = `the row is longer than ${formatBytes(MAX_VALUE_BYTES)}`;
  return errorAtLine(
    input.label,
    line,
    problem + (whyLong ? ` (${whyLong}).` : ". Check for a quote that is not closed."),
  );
}

function rowAt({ input, whyLong }: Parser, line: number): string {
  return `the row at line ${line} of ${input.label}${whyLong ? ` (${whyLong})` : ""}`;
}

/** One pass over some inputs of text, as the source of a pipeline. It opens each input when its tasks get there. */
class TextReader implements Source {
  readonly code: PartCode;
  readonly reservation: Reservation;
  readonly workBytes: number;
  pipeline: RunningPipeline | undefined;
  readonly #context: OperatorContext;
  readonly #parsers: Parsers<ParsedChunk>;
  /** Those with `checkEnd` that have seen an outcome, and that tasks may still be at. */
  #inUse: { readonly index: number; readonly parser: Parser }[] = [];
  readonly #sizes: ChunkSizes;
  readonly #cursor: TextCursor;
  readonly #badRows: BadRowLog | undefined;
  /** In order, what has yet to be noted, since an earlier morsel may still have news. */
  readonly #unnoted: { readonly morsel: number; note(): void }[] = [];
  #open: OpenInput | undefined;
  /** Set while an input is being opened, or its text has yet to arrive. */
  #awaited: Promise<void> | undefined;
  #failure: { readonly error: unknown } | undefined;

  constructor(
    context: OperatorContext,
    parsers: Parsers<ParsedChunk>,
    { sizes, rowLimit, badRows }: Reading,
  ) {
    this.code = parsers.at(0).code;
    this.reservation = context.reservation;
    this.workBytes = total(chunkTaskBytes(sizes), Number);
    this.#context = context;
    this.#parsers = parsers;
    this.#sizes = sizes;
    this.#badRows = badRows;
    this.#cursor = newCursor(rowLimit);
  }

  get hasEnded(): boolean {
    return isAtEnd(this.#cursor, this.#parsers.length);
  }

  /** A chunk under a limit must know how many rows came before it, so one task does all. */
  get isWaiting(): boolean {
    return this.#cursor[ROWS_LEFT] === Infinity && this.#cursor[MORSEL] >= this.#cursor[SHARED_FROM];
  }

  spec(): ParseSpec {
    const { textBytes, outputBytes, maxRows } = this.#sizes;
    const [workBytes] = chunkTaskBytes(this.#sizes);
    const [cursor, inputs] = [this.#cursor, this.#parsers.length];
    const describesBadRows = this.#badRows?.hasFunction ?? false;
    return { describesBadRows, cursor, inputs, workBytes, textBytes, makesBatches: outputBytes > 0, maxRows };
  }

  answer(request: ParseRequest, task: TaskHandle): unknown {
    const open = this.#open as OpenInput;
    switch (request.kind) {
      case "open":
        return this.#awaitText(task, request.mayLeave);
      case "fill":
        return this.#awaited
          ? { length: 0, next: "late" }
          : open.feed.fill(this.#cursor[POSITION], request.target);
      case "late":
        return this.#awaited ? undefined : this.#await(open.feed.arrival());
      case "failure": {
        const thrown = open.feed.failure();
        throw thrown instanceof UndecodableText
          ? errorAtLine(open.parser.input.label, request.line, thrown.message)
          : thrown;
      }
      case "room":
        return this.#makeRoom(open, request.textBytes, task);
      case "output": {
        const purpose = rowAt(this.#parsers.at(request.index), request.place.line);
        return task.reserve(this.reservation, { bytes: request.bytes, purpose });
      }
      case "note":
        return this.#note(task.morsel, this.#parserAt(request.index), request.outcome);
      case "skipped":
        return this.#report(this.#parsers.at(request.index).input, request.skipped, task);
      case "review":
        return this.#review(request, task);
    }
  }

  /** Shows the parsers all the outcomes that no others can come before any more. */
  noteSettled(): void {
    const first = this.pipeline?.firstMorsel ?? Infinity;
    const count = this.#unnoted.findLastIndex(({ morsel }) => morsel <= first) + 1;
    for (const { note } of this.#unnoted.splice(0, count)) note();
  }

  async close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    await open?.feed.close();
  }

  #parserAt(index: number): Parser {
    const known = this.#inUse.find((other) => other.index === index);
    const parser = known?.parser ?? this.#parsers.at(index);
    if (parser.checkEnd && !known) this.#inUse.push({ index, parser });
    return parser;
  }

  #note(morsel: number, parser: Parser, outcome: ParsedChunk): void {
    this.#inOrder(morsel, () => {
      parser.note?.(outcome);
      if (parser.learns) this.#cursor[EDITION]++;
    });
  }

  #inOrder(morsel: number, note: () => void): void {
    const place = this.#unnoted.findLastIndex((other) => other.morsel <= morsel) + 1;
    this.#unnoted.splice(place, 0, { morsel, note });
    this.noteSettled();
  }

  /** Only the caller's function makes a task wait for its turn. */
  async #report(input: TextInput, skipped: SkippedRows, task: TaskHandle): Promise<void> {
    const log = this.#badRows;
    if (!log?.hasFunction) return log && this.#inOrder(task.morsel, () => log.count(input, skipped));
    await task.blockUntil(() => task.isFirst);
    await task.blockOn(this.#context.waitForCaller(log.tell(input, skipped)));
  }

  #await(work: Promise<void>): void {
    this.#awaited = work
      .catch((error: unknown) => {
        this.#failure = { error };
      })
      .then(() => {
        this.#awaited = undefined;
        this.pipeline?.review();
      });
  }

  /** An input of the caller's may be long in opening, and its text in coming. */
  async #awaitText(task: TaskHandle, mayLeave: boolean): Promise<OpenText | undefined> {
    const cursor = this.#cursor;
    await task.blockUntil(() => {
      const index = cursor[INPUT];
      if (this.#failure || this.hasEnded || (mayLeave && task.isRetiring)) return true;
      if (!this.#awaited && this.#open?.index !== index) this.#await(this.#openInput(index));
      return !this.#awaited;
    });
    if (this.#failure) {
      // It comes after all the chunks that have been cut.
      task.morsel = cursor[MORSEL];
      throw this.#failure.error;
    }
    if (!this.#open) return undefined;
    const { index, parser, feed } = this.#open;
    return {
      index,
      edition: cursor[EDITION],
      input: parser.input.number,
      label: parser.input.label,
      file: feed.file,
      skippedBytes: parser.skippedBytes ?? 0,
      footer: parser.footer ?? NO_FOOTER,
      reading: parser.prepare(),
      checksEnd: parser.checkEnd !== undefined,
      isSpare: task.area !== undefined,
    };
  }

  async #openInput(index: number): Promise<void> {
    const [parser, cursor] = [this.#parsers.at(index), this.#cursor];
    await this.close();
    await parser.begin?.();
    const reached = (): number => Math.max(cursor[POSITION], cursor[INPUT] > index ? Infinity : 0);
    this.#open = { index, parser, feed: await parser.input.open(this.#context, reached) };
  }

  /** The room for a row is doubled until it is enough. */
  async #makeRoom(
    open: OpenInput,
    hadBytes: number,
    task: TaskHandle,
  ): Promise<[work: Extent, textBytes: number]> {
    const line = this.#cursor[LINE];
    if (hadBytes >= MAX_VALUE_BYTES) throw rowTooLong(open.parser, line);
    const textBytes = Math.min(2 * hadBytes, MAX_VALUE_BYTES);
    const purpose = rowAt(open.parser, line);
    try {
      return [
        await task.reserve(this.reservation, { bytes: workBytes(this.#sizes, textBytes), purpose }),
        textBytes,
      ];
    } catch (thrown) {
      if (!(thrown instanceof SpillwayError && thrown.code === "MEMORY_LIMIT")) throw thrown;
      const valueBytes = await this.#measureRow(open);
      const { admission, name } = this.reservation;
      if (admission.pool.admissions.size > 1) throw thrown;
      const need = `For ${purpose}, ${name} needs up to`;
      const outlook = { valueBytes, moreBytes: valueBytes };
      throw tooLarge(
        { size: workBytes(this.#sizes, 2 * valueBytes), need, request: admission.request, outlook },
        admission,
      );
    }
  }

  /** Reads on to the end of a row that does not fit, and gives roughly its length. The other tasks have given way. */
  async #measureRow({ parser, feed }: OpenInput): Promise<number> {
    const { machine } = this.#context.scope;
    const [room] = splitExtent(this.#context.work, this.#sizes.textBytes);
    const [start, line] = [this.#cursor[POSITION], this.#cursor[LINE]];
    let bytes = 0;
    async function* skim(): AsyncGenerator<Buffer> {
      while (bytes < MAX_VALUE_BYTES) {
        const { length, next } = await feed.fill(start + bytes, room);
        bytes += length;
        yield Buffer.from(machine.view.buffer, room.address, length);
        if (next === "late") await feed.arrival();
        else if (next !== "more") return;
      }
      throw rowTooLong(parser, line);
    }
    const texts = skim();
    await parser.checkLongRow?.(texts, line);
    // Without quotes, a row ends with its line.
    if (bytes === 0) for await (const text of texts) if (text.includes("\n") || text.includes("\r")) break;
    return bytes;
  }

  async #review(
    { index, outcome, place, work }: Extract<ParseRequest, { kind: "review" }>,
    task: TaskHandle,
  ): Promise<boolean> {
    const parser = this.#parserAt(index);
    if (outcome.fault !== undefined) parser.refuse?.(outcome, place);
    if (outcome.isContradicted) throw new Contradiction();
    if (place.text.size > 0) this.#note(task.morsel, parser, outcome);
    const text = this.#context.scope.machine.bytes(place.text.address, place.text.size);
    if (filledLength(text, parser.footer ?? NO_FOOTER) > outcome.bytes) return false;
    if (this.#open?.index === index && this.#cursor[INPUT] > index) await this.close();
    await task.blockUntil(() => task.isFirst);
    this.noteSettled();
    this.#inUse = this.#inUse.filter((other) => other.index >= index);
    await parser.checkEnd?.(
      (other) =>
        task.alone(() => passOver({ ...this.#context, work }, LazyList.of([other]), this.#sizes, Infinity)),
      this.#badRows?.hasAny(parser.input) ?? false,
    );
    return true;
  }
}

/** Parses the first `rowLimit` rows of the inputs. */
async function readText<Outcome extends ParsedChunk>(
  context: OperatorContext,
  parsers: Parsers<Outcome>,
  reading: Reading,
  target: Target,
): Promise<void> {
  if (parsers.length === 0) return;
  const reader = new TextReader(context, parsers, reading);
  await runPipeline(context, reader, target).finally(() => reader.close());
  reader.noteSettled();
}

/** The same for parsers that make no batches. */
function passOver<Outcome extends ParsedChunk>(
  context: OperatorContext,
  parsers: Parsers<Outcome>,
  sizes: ChunkSizes,
  rowLimit: number,
): Promise<void> {
  return readText(context, parsers, { sizes: { ...sizes, outputBytes: 0 }, rowLimit }, intoNothing(context));
}

/** Runs other parsers over the requested rows from their start, in the scan's memory, with no output. */
export type InferencePass = <Outcome extends ParsedChunk>(parsers: Parsers<Outcome>) => Promise<void>;

interface TextScanOptions {
  readonly inputs: LazyList<TextInput>;
  readonly settings: BadRowSettings;
  readonly schema: Schema;
  readonly rowLimit: number;
  /** The fraction of the text that the requested columns are thought to be, up to 1. */
  readonly wantedFraction: number;
  readonly isProvisional: boolean;
  scratchBytes(textBytes: number): number;
  /** Where the scratch for a usual chunk holds fewer rows than a batch does. */
  maxRows?(scratchBytes: number): number;
  /** One for each input. */
  parsers(scope: TaskScope): Parsers<ParsedChunk>;
  /** After a contradiction: leaves in the memo what the next attempt needs. */
  inferAgain(pass: InferencePass): Promise<void>;
}

function sizesOf({ schema, scratchBytes, maxRows }: TextScanOptions, { batchBytes }: Sizing): ChunkSizes {
  const storages = storagesOf(schema);
  return {
    textBytes: batchBytes,
    outputBytes: Math.max(batchBytes, batchBytesFor(storages, 1)),
    maxRows: Math.min(maxBatchRows(storages, batchBytes), maxRows?.(scratchBytes(batchBytes)) ?? Infinity),
    scratchBytes,
  };
}

export function textScan(options: TextScanOptions): ScanOperator {
  const { inputs, schema, rowLimit, wantedFraction, isProvisional } = options;
  const label = labelOf(inputs);
  const textBytes = total(inputs, ({ estimatedBytes }) => estimatedBytes ?? Infinity);
  return {
    name: "Scan",
    detail: label,
    schema,
    inputs: [],
    estimatedBytes: textBytes === Infinity ? undefined : Math.ceil(textBytes * wantedFraction),
    fractionRead: () => inputs.at(0).fractionRead?.(),
    isProvisional,
    minimumBytes: () => 0,
    hasShortMorsels: true,
    sourceBytes: (sizing) =>
      total(chunkTaskBytes(sizesOf(options, sizing)), Number) + queueBytes(sizing) + FEED_BYTES,
    async produce(context, _, target) {
      const sizes = sizesOf(options, context.sizing);
      const { settings } = options;
      const badRows =
        settings.onBadRow === "error" ? undefined : new BadRowLog(context.scope, settings, inputs);
      const read = (place: OperatorContext, to: Target): Promise<void> =>
        readText(place, options.parsers(place.scope), { sizes, rowLimit, badRows }, to);
      try {
        if (!target.sink.fillsMorsels) return await read(context, target);
        // A chunk is too short a morsel for such a sink, so the batches are put in order first.
        const [own, work] = splitExtent(
          context.work,
          total(chunkTaskBytes(sizes), Number) + queueBytes(context.sizing),
        );
        const batches = pullFrom({ ...context, work: own, mayStall: false }, storagesOf(schema), read);
        return await pushBatches({ ...context, work }, batches, target);
      } catch (thrown) {
        if (!(thrown instanceof Contradiction)) throw thrown;
      }
      await options.inferAgain((parsers) => passOver(context, parsers, sizes, rowLimit));
      throw new ReadAgain(label);
    },
  };
}
