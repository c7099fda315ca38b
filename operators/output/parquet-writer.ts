import type { Batch } from "../../columns/batch.ts";
import type { Metadata, Schema } from "../../columns/types.ts";
import { installZstd } from "../../formats/codecs/zstd.ts";
import type { Compression } from "../../formats/parquet-write/compression.ts";
import { encodeFooter, keyValuesFor, MAGIC } from "../../formats/parquet-write/footer.ts";
import { fileSchemaOf } from "../../formats/parquet-write/schema.ts";
import { SNAPPY_TABLE_BYTES } from "../../kernels/layout/snappy.ts";
import { blockSize, clamp, KiB, MiB, total } from "../../memory/sizes.ts";
import { tryKeepBatch } from "../batches/keep-batch.ts";
import { exclusiveSteps } from "../exclusive-steps.ts";
import type { OperatorContext, Sizing } from "../operator.ts";
import type { FormatWriter } from "./output.ts";
import { ChunkBuilder } from "./parquet/chunk-builder.ts";
import { columnStatesBytes, storeColumnStates } from "./parquet/column-states.ts";
import { addPages } from "./parquet/page-maker.ts";
import { FULL_GROUP, RowGroups } from "./parquet/row-groups.ts";

/** Batches are collected up to these sizes before they become pages, and within a part of the writer's share. */
const COLLECTED = { leastBytes: 1.5 * MiB, mostBytes: 6 * MiB, batches: 1024, part: 1 / 12 };
const PAGE_BYTES = { least: 16 * KiB, usual: 384 * KiB };
/** In batches: a column's plain values, and the pages of all columns. */
const WORK_BATCHES = 2.25;
/** What a page takes besides its values, and what the smallest useful dictionary does. */
const LEAF_BYTES = { work: 768, dictionary: 512 };

/** Makes pages of the batches, a few at a time. */
async function encodeAll(
  context: OperatorContext,
  batches: AsyncIterable<Batch>,
  groups: RowGroups,
): Promise<void> {
  const { scope, reservation, sizing } = context;
  const collected: Batch[] = [];
  const exclusively = exclusiveSteps(scope);
  const encodeCollected = (endsGroup: boolean): Promise<void> =>
    exclusively(async () => {
      const taken = collected.splice(0);
      if (taken.length > 0)
        await addPages(
          context,
          groups,
          taken.map(({ block, rows }) => ({ batch: block.address, start: 0, rows })),
        );
      for (const { block } of taken) block.release();
      if (endsGroup) await groups.flush();
    });

  reservation.onShrink = () => encodeCollected(true);
  const leafCount = groups.parts.chunks.flat().length;
  const wantedBytes = Math.max(
    clamp(leafCount * PAGE_BYTES.usual, COLLECTED.leastBytes, COLLECTED.mostBytes),
    leafCount * PAGE_BYTES.least,
  );
  for await (const batch of batches) {
    const { share } = reservation;
    // A long value is encoded before the next is read, so that few are in memory at once.
    const isUsual = batch.block.size <= Math.min(share / 4, 2 * sizing.batchBytes);
    const kept = isUsual ? tryKeepBatch(context, batch) : undefined;
    collected.push(kept ?? batch);
    const isEnough =
      collected.length >= COLLECTED.batches ||
      groups.openRows + total(collected, ({ rows }) => rows) >= FULL_GROUP.rows ||
      total(collected, ({ block }) => block.size) >= Math.min(wantedBytes, share * COLLECTED.part);
    if (isEnough || !kept) await encodeCollected(false);
  }
  await encodeCollected(true);
  reservation.onShrink = undefined;
  reservation.wantsShare = false;
}

/** Writes row groups that are as large as the memory allows. Throws for a column that Parquet cannot hold. */
export async function parquetWriter(
  schema: Schema,
  compression: Compression,
  metadata?: Metadata,
): Promise<FormatWriter> {
  const file = fileSchemaOf(schema);
  const keyValues = await keyValuesFor(schema, metadata);
  const leafCount = file.leaves.flat().length;
  const statesBytes = columnStatesBytes(schema);
  const reserveBytes = ({ batchBytes }: Sizing): number =>
    blockSize(SNAPPY_TABLE_BYTES + batchBytes / 4 + leafCount * LEAF_BYTES.dictionary);
  const workBytes = ({ batchBytes }: Sizing): number =>
    blockSize(SNAPPY_TABLE_BYTES + batchBytes * WORK_BATCHES + leafCount * LEAF_BYTES.work);

  return {
    minimumBytes: (sizing) => statesBytes + reserveBytes(sizing) + workBytes(sizing),
    async write(context, batches, output) {
      const { scope, reservation, sizing } = context;
      if (compression === "zstd") await installZstd(scope);
      const states = await reservation.reserve(statesBytes, "describing the columns");
      const reserve = await reservation.reserve(reserveBytes(sizing), "dictionaries");
      const columns = storeColumnStates(scope.machine, schema, file, states.address);
      const chunks = columns.map(({ leaves }, column) =>
        leaves.map((state, leaf) => new ChunkBuilder(scope.machine, file.leaves[column][leaf], state)),
      );
      const groups = new RowGroups(context, output, { columns, chunks, compression, reserve });
      await encodeAll(context, batches, groups);
      states.release();
      reserve.release();
      const footer = encodeFooter(file, { rows: groups.writtenRows, groups: groups.written, keyValues });
      await output.write(groups.written.length === 0 ? [MAGIC, ...footer] : footer);
    },
  };
}
