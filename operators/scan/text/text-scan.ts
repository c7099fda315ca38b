import { batchBytesFor, maxBatchRows } from "../../../columns/batch-size.ts";
import { storagesOf } from "../../../columns/storage.ts";
import type { Schema } from "../../../columns/types.ts";
import type { ParsedChunk } from "../../../formats/text/chunk.ts";
import { total } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { Sizing } from "../../operator.ts";
import { labelOf, ReadAgain, type Scan } from "../source.ts";
import type { ChunkParser } from "./chunk-parser.ts";
import { type ChunkSizes, chunkMinimumBytes } from "./chunk-sizes.ts";
import type { TextInput } from "./inputs.ts";
import { readChunks, readOutcomes } from "./read-chunks.ts";

export interface ParsedBatch extends ParsedChunk {
  /** The chunk does not fit the inferred columns, and the input can be read again. It has no rows then. */
  readonly isContradicted?: boolean;
}

/** Runs other jobs over the requested rows from their start, in the scan's memory, with no output. */
export type InferencePass = <Outcome extends ParsedChunk>(
  parsers: readonly ChunkParser<Outcome>[],
) => AsyncIterable<Outcome>;

interface TextScanOptions {
  readonly inputs: readonly TextInput[];
  readonly schema: Schema;
  readonly rowLimit: number;
  /** The fraction of the text that the requested columns are thought to be, up to 1. */
  readonly wantedFraction: number;
  readonly isTentative: boolean;
  scratchBytes(textBytes: number): number;
  /** Where the scratch for a usual chunk holds fewer rows than a batch does. */
  maxRows?(scratchBytes: number): number;
  /** One for each input. */
  parsers(scope: TaskScope): readonly ChunkParser<ParsedBatch>[];
  /** After a contradiction: leaves in the memo what the next attempt needs. */
  inferAgain(scope: TaskScope, pass: InferencePass): Promise<void>;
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

function fractionRead(inputs: readonly TextInput[]): number | undefined {
  if (!inputs.every((input) => input.fractionRead)) return undefined;
  const sizeOf = ({ estimatedBytes }: TextInput): number => estimatedBytes || 1;
  return total(inputs, (input) => sizeOf(input) * (input.fractionRead?.() ?? 0)) / total(inputs, sizeOf);
}

export function textScan(options: TextScanOptions): Scan {
  const { inputs, schema, rowLimit, wantedFraction, isTentative } = options;
  const label = labelOf(inputs);
  const textBytes = total(inputs, ({ estimatedBytes }) => estimatedBytes ?? Infinity);
  let currentInput = inputs[0].label;
  return {
    name: "Scan",
    detail: label,
    schema,
    inputs: [],
    estimatedBytes: textBytes === Infinity ? undefined : Math.ceil(textBytes * wantedFraction),
    fractionRead: () => fractionRead(inputs),
    currentInput: () => currentInput,
    isTentative,
    minimumBytes: (sizing) => chunkMinimumBytes(sizesOf(options, sizing)),
    async *run(context) {
      const sizes = sizesOf(options, context.sizing);
      let isContradicted = false;
      for await (const chunk of readChunks(context, options.parsers(context.scope), sizes, rowLimit)) {
        const { outcome, output } = chunk;
        currentInput = chunk.label;
        if (outcome.rows > 0) yield { block: output, rows: outcome.rows };
        else output.release();
        isContradicted = outcome.isContradicted === true;
        if (isContradicted) break;
      }
      if (!isContradicted) return;
      await options.inferAgain(context.scope, (parsers) => readOutcomes(context, parsers, sizes, rowLimit));
      throw new ReadAgain(label);
    },
  };
}
