import { bytesOf } from "../../../columns/batch.ts";
import { MAX_VALUE_BYTES } from "../../../columns/limits.ts";
import { formatBytes } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { ParsedChunk } from "../../../formats/text/chunk.ts";
import { errorAtLine } from "../../../formats/text/errors.ts";
import type { Block } from "../../../memory/block.ts";
import { tooLarge } from "../../../memory/refusals.ts";
import { clamp, KiB } from "../../../memory/sizes.ts";
import type { OperatorContext } from "../../operator.ts";
import type { ChunkParser } from "./chunk-parser.ts";
import { type ChunkSizes, workBytes } from "./chunk-sizes.ts";
import type { TextFeed } from "./feed.ts";
import { type LaneBlocks, Lanes } from "./lanes.ts";
import { filledLength, footerStart, NO_FOOTER } from "./margins.ts";
import { RETURN, RowCutter, type Rows } from "./row-cutter.ts";

/** Chunks are sized to fill this much of a batch, since text that is left over sets the read-ahead back. */
const FULLNESS = 0.85;
const MOST_GROWTH = 1.5;
const LEAST_TEXT_BYTES = KiB;

interface ReadChunk<Outcome> {
  readonly label: string;
  readonly outcome: Outcome;
  /** Release it, or hand it on, before taking the next. */
  readonly output: Block;
}

function rowTooLong(label: string, line: number): SpillwayError {
  const problem = `the row is longer than ${formatBytes(MAX_VALUE_BYTES)}. Check for a quote that is not closed.`;
  return errorAtLine(label, line, problem);
}

/** One pass over the inputs. */
class ChunkReader<Outcome extends ParsedChunk> {
  readonly #context: OperatorContext;
  readonly #sizes: ChunkSizes;
  /** A chunk under a limit must know how many rows came before it, so nothing is read ahead. */
  readonly #mostLanes: number;
  #rowsLeft: number;
  #textBytes: number;
  #outputBytes: number;

  constructor(context: OperatorContext, sizes: ChunkSizes, rowLimit: number) {
    this.#context = context;
    this.#sizes = sizes;
    this.#mostLanes = rowLimit === Infinity ? context.sizing.lanes + 2 : 1;
    this.#rowsLeft = rowLimit;
    this.#textBytes = Math.ceil(sizes.textBytes / 4);
    this.#outputBytes = sizes.outputBytes;
  }

  async *read(parser: ChunkParser<Outcome>): AsyncGenerator<ReadChunk<Outcome>> {
    if (this.#rowsLeft === 0) return;
    const { scope, reservation } = this.#context;
    const { label } = parser.input;
    const feed = await parser.input.open(this.#context);
    const { findRowsEnd, footer = NO_FOOTER } = parser;
    const cutter = new RowCutter(scope.machine, label, feed, findRowsEnd, (text) =>
      footerStart(text, footer),
    );
    cutter.line += await this.#skip(feed, parser.skippedBytes ?? 0);
    const lanes = new Lanes(cutter, (chunk) =>
      parser.parse({ label, maxRows: Math.min(this.#sizes.maxRows, this.#rowsLeft), ...chunk }),
    );
    reservation.onShrink = () => lanes.shrink();
    try {
      yield* this.#chunks(parser, feed, cutter, lanes);
    } finally {
      await lanes.drop();
      reservation.onShrink = undefined;
      await feed.close();
    }
  }

  async *#chunks(
    parser: ChunkParser<Outcome>,
    feed: TextFeed,
    cutter: RowCutter,
    lanes: Lanes<Outcome>,
  ): AsyncGenerator<ReadChunk<Outcome>> {
    const { label } = parser.input;
    while (this.#rowsLeft > 0) {
      while (lanes.dropping) await lanes.dropping;
      if (lanes.count === 0) lanes.start(await this.#reserve(parser, feed, cutter.line));
      this.#readAhead(lanes);
      const taken = await lanes.take();
      this.#context.scope.signal.throwIfAborted();
      if (taken === undefined) continue;
      const { blocks, result } = taken;
      if (typeof result === "string") {
        blocks.work.release();
        blocks.output.release();
        const hasRowsAhead = await lanes.drop();
        if (result === "end") return await this.#checkEnd(parser, lanes);
        if (result === "long") this.#lengthen(blocks.textBytes, label, cutter.line);
        else if (!hasRowsAhead) await feed.arrival();
        continue;
      }
      if ("thrown" in result) throw result.thrown;

      const { rows, outcome } = result;
      this.#rowsLeft -= outcome.rows;
      this.#adapt(outcome, blocks);
      parser.note?.(outcome);
      const isOver = this.#usesUp(rows, outcome, parser);
      if (outcome.bytes < rows.text.size) {
        await lanes.drop();
        this.#context.scope.signal.throwIfAborted();
        cutter.putBack(rows, outcome.bytes);
      }
      blocks.work.release();
      if (isOver) await this.#checkEnd(parser, lanes);
      if (lanes.count > 0) this.#readAhead(lanes);
      yield { label, outcome, output: blocks.output };
    }
  }

  #usesUp(
    { text, areLast }: Rows,
    { bytes }: Outcome,
    { footer = NO_FOOTER }: ChunkParser<Outcome>,
  ): boolean {
    return (
      areLast && filledLength(this.#context.scope.machine.bytes(text.address, text.size), footer) <= bytes
    );
  }

  async #checkEnd(parser: ChunkParser<Outcome>, lanes: Lanes<Outcome>): Promise<void> {
    const [context, sizes] = [this.#context, this.#sizes];
    await parser.checkEnd?.(async function* (other) {
      await lanes.drop();
      const { onShrink } = context.reservation;
      yield* readOutcomes(context, [other], sizes, Infinity);
      context.reservation.onShrink = onShrink;
    });
  }

  /** Gives the number of lines that it passed. */
  async #skip(feed: TextFeed, bytes: number): Promise<number> {
    if (bytes === 0) return 0;
    const { scope, reservation } = this.#context;
    const block = await reservation.reserve(Math.min(bytes, this.#sizes.textBytes), "the header");
    const { address } = block;
    let lines = 0;
    for (let left = bytes; left > 0; ) {
      const { length } = await feed.fill({ address, size: Math.min(left, block.size) });
      if (length === 0) break;
      // A line feed may follow, and belongs to the same line end.
      const kept = Number(
        length > 1 && length < left && scope.machine.view.getUint8(address + length - 1) === RETURN,
      );
      if (kept > 0) feed.unread({ address: address + length - kept, size: kept });
      lines += scope.machine.kernels.countLineEnds(address, length - kept);
      left -= length - kept;
    }
    block.release();
    return lines;
  }

  async #reserve(parser: ChunkParser<Outcome>, feed: TextFeed, line: number): Promise<LaneBlocks> {
    const { reservation } = this.#context;
    const { label } = parser.input;
    const purpose = `the row at line ${line} of ${label}`;
    const textBytes = this.#textBytes;
    const work = await reservation
      .reserve(workBytes(this.#sizes, textBytes), purpose)
      .catch(async (thrown: unknown) => {
        if (!(thrown instanceof SpillwayError && thrown.code === "MEMORY_LIMIT")) throw thrown;
        const valueBytes = await this.#measureRow(parser, feed, line);
        const { admission, name } = reservation;
        if (admission.pool.admissions.size > 1) throw thrown;
        // The room for a row is doubled until it is enough.
        const size = workBytes(this.#sizes, 2 * valueBytes);
        const need = `For ${purpose}, ${name} needs up to`;
        throw tooLarge(
          { size, need, request: admission.request, outlook: { valueBytes, moreBytes: valueBytes } },
          admission,
        );
      });
    return { work, output: await reservation.reserve(this.#outputBytes, purpose), textBytes };
  }

  /** Reads on to the end of a row that does not fit, and gives roughly its length. */
  async #measureRow(parser: ChunkParser<Outcome>, feed: TextFeed, line: number): Promise<number> {
    const skimmed = { bytes: 0 };
    const texts = this.#skim(feed, parser.input.label, line, skimmed);
    await parser.checkLongRow?.(texts, line);
    // Without quotes, a row ends with its line.
    if (skimmed.bytes === 0)
      for await (const text of texts) if (text.includes("\n") || text.includes("\r")) break;
    return skimmed.bytes;
  }

  async *#skim(
    feed: TextFeed,
    label: string,
    line: number,
    skimmed: { bytes: number },
  ): AsyncIterable<Buffer> {
    const { scope, reservation } = this.#context;
    const block = await reservation.reserve(this.#sizes.textBytes, "the input");
    while (skimmed.bytes < MAX_VALUE_BYTES) {
      const { length, next } = await feed.fill(block.extent);
      skimmed.bytes += length;
      yield Buffer.from(scope.machine.view.buffer, block.address, length);
      if (next === "late") await feed.arrival();
      else if (next !== "more") return;
    }
    throw rowTooLong(label, line);
  }

  #readAhead(lanes: Lanes<Outcome>): void {
    const { reservation } = this.#context;
    const { textBytes: mostText, outputBytes } = this.#sizes;
    const textBytes = this.#textBytes;
    if (textBytes > mostText || this.#outputBytes > outputBytes) return;
    const bytes = workBytes(this.#sizes, textBytes);
    while (lanes.count < this.#mostLanes && !lanes.dropping) {
      const work = reservation.tryTake(bytes) ?? reservation.tryReserve(bytes);
      // Growth first, since the consumer can adopt it.
      const output = work && (reservation.tryReserve(outputBytes) ?? reservation.tryTake(outputBytes));
      if (!work || !output) {
        work?.release();
        return;
      }
      lanes.start({ work, output, textBytes });
    }
  }

  #lengthen(triedBytes: number, label: string, line: number): void {
    if (triedBytes >= MAX_VALUE_BYTES) throw rowTooLong(label, line);
    this.#textBytes = clamp(2 * triedBytes, this.#sizes.textBytes, MAX_VALUE_BYTES);
  }

  /** Sizes later chunks by what this one's text came to. */
  #adapt({ rows, bytes, neededBytes }: Outcome, { output, textBytes }: LaneBlocks): void {
    const sizes = this.#sizes;
    this.#outputBytes = neededBytes ?? sizes.outputBytes;
    if (neededBytes !== undefined) this.#textBytes = textBytes;
    if (rows === 0) return;
    const used =
      sizes.outputBytes && bytesOf(this.#context.scope.machine, output.address) / sizes.outputBytes;
    const fitting = (FULLNESS * bytes) / Math.max(used, rows / sizes.maxRows);
    const wanted = Math.max(Math.min(fitting, textBytes * MOST_GROWTH), (2 * bytes) / rows, LEAST_TEXT_BYTES);
    this.#textBytes = Math.min(Math.ceil(wanted), sizes.textBytes);
  }
}

/** Parses the first `rowLimit` rows of the inputs, several chunks at once, and gives the outcomes in order. */
export async function* readChunks<Outcome extends ParsedChunk>(
  context: OperatorContext,
  parsers: readonly ChunkParser<Outcome>[],
  sizes: ChunkSizes,
  rowLimit: number,
): AsyncGenerator<ReadChunk<Outcome>> {
  const reader = new ChunkReader<Outcome>(context, sizes, rowLimit);
  for (const parser of parsers) yield* reader.read(parser);
}

/** The same for jobs that make no batches. */
export async function* readOutcomes<Outcome extends ParsedChunk>(
  context: OperatorContext,
  parsers: readonly ChunkParser<Outcome>[],
  sizes: ChunkSizes,
  rowLimit: number,
): AsyncGenerator<Outcome> {
  for await (const { outcome, output } of readChunks(
    context,
    parsers,
    { ...sizes, outputBytes: 0 },
    rowLimit,
  )) {
    output.release();
    yield outcome;
  }
}
