import type { ParsedChunk, TextChunk } from "../../../formats/text/chunk.ts";
import type { TextInput } from "./inputs.ts";
import type { Footer } from "./margins.ts";
import type { FindRowsEnd } from "./row-cutter.ts";

/** Runs another job over all of an input, in the scan's memory, with no output. */
export type Reread = <Outcome extends ParsedChunk>(parser: ChunkParser<Outcome>) => AsyncIterable<Outcome>;

/** How one input is read. */
export interface ChunkParser<Outcome extends ParsedChunk> {
  readonly input: TextInput;
  /** The text before the first row, such as a header. */
  readonly skippedBytes?: number;
  readonly footer?: Footer;
  /** Runs on the calling thread. */
  readonly findRowsEnd: FindRowsEnd;
  /** Runs a job. It must leave the text as it is, which may be parsed again. */
  parse(chunk: TextChunk): Promise<Outcome>;
  /** Sees each outcome that is used, in order. */
  note?(outcome: Outcome): void;
  /** May refuse the input for its last row. It is called before that is handed on, wherever the end shows by then. */
  checkEnd?(reread: Reread): Promise<void>;
  /** For a row that does not fit in memory: reads on from its start, and throws if it is only malformed. */
  checkLongRow?(texts: AsyncIterable<Buffer>, line: number): Promise<void>;
}
