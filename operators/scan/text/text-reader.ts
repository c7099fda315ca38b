import pLimit from "p-limit";
import { MAX_VALUE_BYTES } from "../../../columns/limits.ts";
import { formatBytes } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { ParsedChunk } from "../../../formats/text/chunk.ts";
import { errorAtLine } from "../../../formats/text/errors.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { splitExtent } from "../../../memory/free-list.ts";
import { tooLarge } from "../../../memory/refusals.ts";
import type { Reservation } from "../../../memory/reservation.ts";
import { KiB, total } from "../../../memory/sizes.ts";
import { runPipeline } from "../../../runtime/driver.ts";
import type { RunningPipeline, Source, Target, TaskHandle } from "../../../runtime/pipeline.ts";
import { NO_MORSEL } from "../../../runtime/pipeline-state.ts";
import type { PartCode } from "../../../runtime/task.ts";
import { intoNothing } from "../../discard.ts";
import type { OperatorContext } from "../../operator.ts";
import type { ChunkParser } from "./chunk-parser.ts";
import type { ChunkSizes } from "./chunk-sizes.ts";
import { chunkTaskBytes, textRoom, workBytes } from "./chunk-sizes.ts";
import type { TextInput } from "./inputs.ts";
import { filledLength, footerStart, NO_FOOTER } from "./margins.ts";
import type { CutChunk, ParseRequest, ParseSpec } from "./parse-task.ts";
import type { Cut, Rows, TextFeed } from "./row-cutter.ts";
import { RETURN, RowCutter } from "./row-cutter.ts";

/** Thrown where a chunk does not fit the inferred columns, and the input can be read again. */
export class Contradiction extends Error {}

/** The first chunks are this much smaller than the most, so that a peek reads little. */
const FIRST_CHUNK_PART = 1 / 4;

const LEAST_TEXT_BYTES = KiB;
const CHUNKS_AFTER_LONG_ROW = 8;

type Parser = ChunkParser<ParsedChunk>;

interface Reading {
  readonly sizes: ChunkSizes;
  readonly rowLimit: number;
  /** All of the source's, by which its rows are numbered. An empty one may have no parser. */
  readonly inputs?: readonly TextInput[];
}

interface OpenInput {
  readonly parser: Parser;
  readonly feed: TextFeed;
  readonly cutter: RowCutter;
  skippedBytes: number;
}

interface Morsel {
  readonly parser: Parser;
  readonly outcomes: ParsedChunk[];
  isOver: boolean;
}

function rowTooLong(label: string, line: number): SpillwayError {
  const problem = `the row is longer than ${formatBytes(MAX_VALUE_BYTES)}. Check for a quote that is not closed.`;
  return errorAtLine(label, line, problem);
}

/** One pass over some inputs of text, as the source of a pipeline. Chunks are cut one after another, and parsed side by side. */
class TextReader implements Source {
  readonly code: PartCode;
  readonly reservation: Reservation;
  readonly workBytes: number;
  pipeline: RunningPipeline | undefined;
  hasEnded: boolean;
  readonly #context: OperatorContext;
  readonly #parsers: readonly Parser[];
  readonly #sizes: ChunkSizes;
  readonly #numbers: ReadonlyMap<TextInput, number>;
  readonly #inTurn = pLimit(1);
  /** By their numbers, those whose outcomes their parser has yet to see. It sees them in order. */
  readonly #unnoted = new Map<number, Morsel>();
  /** What each task was last told to parse with. */
  readonly #readings = new WeakMap<TaskHandle, Record<string, unknown>>();
  #morsels = 0;
  /** Until this morsel one task does all, since the input may be short, or have more long rows. */
  #sharedFrom = 2;
  #input = 0;
  #open: OpenInput | undefined;
  #rowsLeft: number;
  #textBytes: number;
  /** Set while an input is being opened, or its text has yet to arrive. */
  #awaited: Promise<void> | undefined;
  #failure: { readonly error: unknown } | undefined;
  /** The task that has met a long row. No other cuts until that has been handed on. */
  #owner: number | undefined;

  constructor(
    context: OperatorContext,
    parsers: readonly Parser[],
    { sizes, rowLimit, inputs = [] }: Reading,
  ) {
    this.#numbers = new Map(inputs.map((input, number) => [input, number]));
    this.code = parsers[0].code;
    this.reservation = context.reservation;
    this.workBytes = total(chunkTaskBytes(sizes), Number);
    this.hasEnded = rowLimit === 0;
    this.#context = context;
    this.#parsers = parsers;
    this.#sizes = sizes;
    this.#rowsLeft = rowLimit;
    this.#textBytes = Math.ceil(sizes.textBytes * FIRST_CHUNK_PART);
  }

  /** A chunk under a limit must know how many rows came before it, so one task does all. */
  get isWaiting(): boolean {
    return this.#rowsLeft === Infinity && this.#morsels >= this.#sharedFrom && this.#owner === undefined;
  }

  spec(): ParseSpec {
    const sizes = this.#sizes;
    return {
      workBytes: chunkTaskBytes(sizes)[0],
      makesBatches: sizes.outputBytes > 0,
      maxRows: sizes.maxRows,
    };
  }

  answer(request: ParseRequest, task: TaskHandle): Promise<unknown> {
    if ("review" in request) return this.#review(request, task);
    if ("outputBytes" in request) {
      const {
        outputBytes: bytes,
        place: { label, line },
      } = request;
      return task.reserve(this.reservation, { bytes, purpose: `the row at line ${line} of ${label}` });
    }
    if ("awaits" in request) return request.awaits === "room" ? this.#makeRoom(task) : this.#awaitText(task);
    this.#note(task.morsel, request.outcomes, true);
    task.morsel = NO_MORSEL;
    return this.#inTurn(() => this.#cut(request.cutInto, request.fittingBytes, task));
  }

  async close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    await open?.feed.close();
  }

  #note(number: number, outcomes: readonly ParsedChunk[], isOver: boolean): void {
    const own = this.#unnoted.get(number);
    if (own === undefined) return;
    own.outcomes.push(...outcomes);
    own.isOver = isOver;
    this.#rowsLeft -= total(outcomes, ({ rows }) => rows);
    for (const [key, morsel] of this.#unnoted) {
      for (const outcome of morsel.outcomes.splice(0)) morsel.parser.note?.(outcome);
      if (!morsel.isOver) break;
      this.#unnoted.delete(key);
    }
  }

  async #cut(
    work: Extent,
    fittingBytes: number,
    task: TaskHandle,
  ): Promise<CutChunk | "later" | "long" | undefined> {
    const isLong = this.#textBytes > this.#sizes.textBytes;
    if (this.#owner === task.number && !isLong) this.#owner = undefined;
    const isOwner = this.#owner === task.number;
    this.hasEnded ||= this.#rowsLeft === 0;
    const isSpare = task.area !== undefined && this.#morsels < this.#sharedFrom;
    if (this.hasEnded || ((task.isRetiring || isSpare) && !isOwner)) return undefined;
    if (!isOwner && this.#owner !== undefined) return "later";
    if (!isOwner)
      this.#textBytes = Math.ceil(Math.min(this.#textBytes, Math.max(fittingBytes, LEAST_TEXT_BYTES)));
    // A failure comes after all the chunks that have been cut.
    task.morsel = this.#morsels;
    try {
      if (this.#failure) throw this.#failure.error;
      const open = this.#awaited ? undefined : this.#open;
      const rows = open
        ? await this.#cutRows(open, { address: work.address, size: this.#textBytes })
        : "late";
      if (rows === "long") this.#sharedFrom = this.#morsels + CHUNKS_AFTER_LONG_ROW;
      // A long row is left to the task that takes no growth itself.
      if (rows === "long" && task.area) return undefined;
      if (rows === "long") this.#owner = task.number;
      if (rows === "late" && open) this.#await(open.feed.arrival());
      if (rows === "late" && !isOwner) task.morsel = NO_MORSEL;
      if (rows === "long" || rows === "late" || !open) return rows === "long" ? rows : "later";
      return await this.#chunkOf(
        open.parser,
        rows === "end" ? { text: { ...work, size: 0 }, line: open.cutter.line, areLast: true } : rows,
        work,
        task,
      );
    } catch (error) {
      this.hasEnded = true;
      throw error;
    }
  }

  async #chunkOf(
    parser: Parser,
    { text, line, areLast }: Rows,
    work: Extent,
    task: TaskHandle,
  ): Promise<CutChunk> {
    const [input, morsel] = [this.#numbers.get(parser.input) ?? 0, this.#morsels++];
    const [, scratch] = splitExtent(work, textRoom(Math.max(this.#textBytes, this.#sizes.textBytes)));
    this.#unnoted.set(morsel, { parser, outcomes: [], isOver: false });
    this.#textBytes = Math.min(2 * this.#textBytes, this.#sizes.textBytes);
    if (areLast) {
      await this.close();
      this.hasEnded = ++this.#input === this.#parsers.length;
    }
    const { label } = parser.input;
    const [reading, told] = [{ ...parser.prepare(text) }, this.#readings.get(task)];
    const isKnown = told && Object.entries(reading).every(([name, value]) => told[name] === value);
    this.#readings.set(task, reading);
    const isLast = areLast && parser.checkEnd !== undefined;
    return {
      morsel,
      input,
      label,
      text,
      line,
      scratch,
      reading: isKnown ? undefined : reading,
      rowsLeft: this.#rowsLeft,
      isLast,
    };
  }

  /** Passes over what comes before the first row, if that is still to do. */
  async #cutRows(open: OpenInput, target: Extent): Promise<Cut> {
    const { machine } = this.#context.scope;
    const { feed, cutter } = open;
    const { address } = target;
    while (open.skippedBytes > 0) {
      const { length } = await feed.fill({ address, size: Math.min(open.skippedBytes, target.size) });
      // A line feed may follow, and belongs to the same line end.
      const kept = Number(
        length > 1 && length < open.skippedBytes && machine.view.getUint8(address + length - 1) === RETURN,
      );
      if (kept > 0) feed.unread({ address: address + length - kept, size: kept });
      cutter.line += machine.kernels.countLineEnds(address, length - kept);
      open.skippedBytes = length === 0 ? 0 : open.skippedBytes - (length - kept);
    }
    // A long row ends its chunk, so that its room can go back before it is handed on.
    const rows = await cutter.cut(target, Math.max(target.size / 2, this.#sizes.textBytes));
    if (rows !== "long" || target.size >= this.#sizes.textBytes) return rows;
    this.#textBytes = this.#sizes.textBytes;
    return this.#cutRows(open, { address, size: this.#textBytes });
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
  #awaitText(task: TaskHandle): Promise<void> {
    if (!this.#open && !this.#awaited && !this.#failure && !this.hasEnded && this.#inTurn.activeCount === 0)
      this.#await(this.#openInput());
    const mayCut = (): boolean => !this.#awaited && (this.#owner ?? task.number) === task.number;
    return task.blockUntil(() => mayCut() || (task.isRetiring && this.#owner !== task.number));
  }

  async #openInput(): Promise<void> {
    const parser = this.#parsers[this.#input];
    const { input, findRowsEnd, footer = NO_FOOTER, skippedBytes = 0 } = parser;
    const feed = await input.open(this.#context);
    const cutter = new RowCutter(this.#context.scope.machine, input.label, feed, findRowsEnd, (text) =>
      footerStart(text, footer),
    );
    this.#open = { parser, feed, cutter, skippedBytes };
  }

  /** The room for a row is doubled until it is enough. */
  async #makeRoom(task: TaskHandle): Promise<Extent> {
    const open = this.#open as OpenInput;
    const [{ label }, { line }] = [open.parser.input, open.cutter];
    if (this.#textBytes >= MAX_VALUE_BYTES) throw rowTooLong(label, line);
    this.#textBytes = Math.min(2 * this.#textBytes, MAX_VALUE_BYTES);
    const purpose = `the row at line ${line} of ${label}`;
    try {
      return await task.reserve(this.reservation, {
        bytes: workBytes(this.#sizes, this.#textBytes),
        purpose,
      });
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
  async #measureRow({ parser, feed, cutter: { line } }: OpenInput): Promise<number> {
    const { machine } = this.#context.scope;
    const [room] = splitExtent(this.#context.work, this.#sizes.textBytes);
    let bytes = 0;
    async function* skim(): AsyncGenerator<Buffer> {
      while (bytes < MAX_VALUE_BYTES) {
        const { length, next } = await feed.fill(room);
        bytes += length;
        yield Buffer.from(machine.view.buffer, room.address, length);
        if (next === "late") await feed.arrival();
        else if (next !== "more") return;
      }
      throw rowTooLong(parser.input.label, line);
    }
    const texts = skim();
    await parser.checkLongRow?.(texts, line);
    // Without quotes, a row ends with its line.
    if (bytes === 0) for await (const text of texts) if (text.includes("\n") || text.includes("\r")) break;
    return bytes;
  }

  async #review(
    { review: place, outcomes, work }: Extract<ParseRequest, { review: unknown }>,
    task: TaskHandle,
  ): Promise<boolean> {
    const { morsel } = task;
    const { parser } = this.#unnoted.get(morsel) as Morsel;
    const outcome = outcomes.at(-1);
    if (outcome?.fault !== undefined) parser.refuse?.(outcome, place);
    if (outcome?.isContradicted) throw new Contradiction();
    this.#note(morsel, outcomes, false);
    const text = this.#context.scope.machine.bytes(place.text.address, place.text.size);
    if (filledLength(text, parser.footer ?? NO_FOOTER) > (outcome?.bytes ?? 0)) return false;
    await task.blockUntil(() => this.#unnoted.keys().next().value === morsel);
    await parser.checkEnd?.((other) =>
      task.alone(() => passOver({ ...this.#context, work }, [other], this.#sizes, Infinity)),
    );
    return true;
  }
}

/** Parses the first `rowLimit` rows of the inputs. */
export async function readText<Outcome extends ParsedChunk>(
  context: OperatorContext,
  parsers: readonly ChunkParser<Outcome>[],
  reading: Reading,
  target: Target,
): Promise<void> {
  if (parsers.length === 0) return;
  const reader = new TextReader(context, parsers, reading);
  await runPipeline(context, reader, target).finally(() => reader.close());
}

/** The same for parsers that make no batches. */
export function passOver<Outcome extends ParsedChunk>(
  context: OperatorContext,
  parsers: readonly ChunkParser<Outcome>[],
  sizes: ChunkSizes,
  rowLimit: number,
): Promise<void> {
  return readText(context, parsers, { sizes: { ...sizes, outputBytes: 0 }, rowLimit }, intoNothing(context));
}
