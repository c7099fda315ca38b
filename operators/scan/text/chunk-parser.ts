import type { ParsedChunk, TextChunk } from "../../../formats/text/chunk.ts";
import type { TextInput } from "./inputs.ts";
import type { FindRowsEnd } from "./row-cutter.ts";

/** How one input is read. */
export interface ChunkParser<Outcome extends ParsedChunk> {
  readonly input: TextInput;
  /** The text before the first row, such as a header. */
  readonly skippedBytes?: number;
  /** Runs on the calling thread. */
  readonly findRowsEnd: FindRowsEnd;
  /** Runs a job. It must leave the text as it is, which may be parsed again. */
  parse(chunk: TextChunk): Promise<Outcome>;
  /** For a row that does not fit in memory: reads on from its start, and throws if it is only malformed. */
  checkLongRow?(texts: AsyncIterable<Buffer>, line: number): Promise<void>;
}
