import { batchBytesFor, maxBatchRows } from "../../../columns/batch-size.ts";
import { storagesOf } from "../../../columns/storage.ts";
import type { Schema } from "../../../columns/types.ts";
import type { ParsedChunk } from "../../../formats/text/chunk.ts";
import { splitExtent } from "../../../memory/free-list.ts";
import { total } from "../../../memory/sizes.ts";
import type { Target } from "../../../runtime/pipeline.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { FEED_BYTES, pushBatches } from "../../feed.ts";
import type { OperatorContext, Sizing } from "../../operator.ts";
import { pullFrom, queueBytes } from "../../queue.ts";
import { labelOf, ReadAgain, type Scan } from "../source.ts";
import { BadRowLog, type BadRowSettings } from "./bad-row-log.ts";
import type { Parsers } from "./chunk-parser.ts";
import { type ChunkSizes, chunkTaskBytes } from "./chunk-sizes.ts";
import type { TextInput } from "./inputs.ts";
import { Contradiction, passOver, readText } from "./text-reader.ts";

/** Runs other parsers over the requested rows from their start, in the scan's memory, with no output. */
export type InferencePass = <Outcome extends ParsedChunk>(parsers: Parsers<Outcome>) => Promise<void>;

interface TextScanOptions {
  readonly inputs: readonly TextInput[];
  readonly settings: BadRowSettings;
  readonly schema: Schema;
  readonly rowLimit: number;
  /** The fraction of the text that the requested columns are thought to be, up to 1. */
  readonly wantedFraction: number;
  readonly isTentative: boolean;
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

function fractionRead(inputs: readonly TextInput[]): number | undefined {
  if (!inputs.every((input) => input.fractionRead)) return undefined;
  const sizeOf = ({ estimatedBytes }: TextInput): number => estimatedBytes || 1;
  return total(inputs, (input) => sizeOf(input) * (input.fractionRead?.() ?? 0)) / total(inputs, sizeOf);
}

export function textScan(options: TextScanOptions): Scan {
  const { inputs, schema, rowLimit, wantedFraction, isTentative } = options;
  const label = labelOf(inputs);
  const textBytes = total(inputs, ({ estimatedBytes }) => estimatedBytes ?? Infinity);
  return {
    name: "Scan",
    detail: label,
    schema,
    inputs: [],
    estimatedBytes: textBytes === Infinity ? undefined : Math.ceil(textBytes * wantedFraction),
    fractionRead: () => fractionRead(inputs),
    isTentative,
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
        readText(place, options.parsers(place.scope), { sizes, rowLimit, inputs, badRows }, to);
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
