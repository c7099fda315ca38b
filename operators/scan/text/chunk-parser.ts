import type { ChunkPlace, ParsedChunk } from "../../../formats/text/chunk.ts";
import type { PartCode } from "../../../runtime/task.ts";
import type { TextInput } from "./inputs.ts";
import type { Footer } from "./margins.ts";

/** Runs another parser over all of an input, in the scan's memory, with no output. */
export type Reread = <Outcome extends ParsedChunk>(parser: ChunkParser<Outcome>) => Promise<void>;

/** How one input is read. */
export interface ChunkParser<Outcome extends ParsedChunk> {
  readonly input: TextInput;
  /** The text before the first row, such as a header. */
  readonly skippedBytes?: number;
  readonly footer?: Footer;
  /** The same for all the inputs of a scan. See `textSource`. */
  readonly code: PartCode;
  /** Is awaited before the input is opened. */
  begin?(): Promise<unknown>;
  /** What that needs besides the chunk. */
  prepare(): object;
  /** What it notes changes what it prepares. */
  readonly learns?: boolean;
  /** Throws the error for an outcome that has a fault. */
  refuse?(outcome: Outcome, chunk: ChunkPlace): void;
  /** Sees in order the outcomes that are news to its `code`, and with `checkEnd` those of the last chunk. */
  note?(outcome: Outcome): void;
  /** May refuse the input for its last row. It is called before that is handed on, wherever the end shows by then. */
  checkEnd?(reread: Reread, hasSkipped: boolean): Promise<void>;
  /** Why a row may be longer than its author thinks, if not for a quote. */
  readonly whyLong?: string;
  /** For a row that does not fit in memory: reads on from its start, and throws if it is only malformed. */
  checkLongRow?(texts: AsyncIterable<Buffer>, line: number): Promise<void>;
}

/** One for each input, in order. One that is made again must do the same, unless it has `checkEnd`. */
export type Parsers<Outcome extends ParsedChunk> = Pick<readonly ChunkParser<Outcome>[], "length" | "at">;

/** Each is made when its input is reached, since there may be very many. */
export function parsersFor<Item, Outcome extends ParsedChunk>(
  items: readonly Item[],
  make: (item: Item, index: number) => ChunkParser<Outcome>,
): Parsers<Outcome> {
  return { length: items.length, at: (index) => make(items[index], index) };
}
