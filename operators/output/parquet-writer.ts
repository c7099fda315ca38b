import { storagesOf } from "../../columns/storage.ts";
import { storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import type { Metadata, Schema } from "../../columns/types.ts";
import { installZstd } from "../../formats/codecs/zstd.ts";
import { columnState } from "../../formats/parquet/write/column-pages.ts";
import type { Compression } from "../../formats/parquet/write/compression.ts";
import { encodeFooter, keyValuesFor, MAGIC } from "../../formats/parquet/write/footer.ts";
import { fileSchemaOf } from "../../formats/parquet/write/schema.ts";
import { SNAPPY_TABLE_BYTES } from "../../kernels/layout/snappy.ts";
import { Arena, pieceSize } from "../../memory/arena.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import { FEED_BYTES } from "../feed.ts";
import type { Sizing } from "../operator.ts";
import { FinishedGroups } from "./parquet/finished-groups.ts";
import { GroupMaker } from "./parquet/group-maker.ts";
import { pageTaskBytes } from "./parquet/page-task.ts";
import { RowGroups } from "./parquet/row-groups.ts";
import type { FormatWriter } from "./sink.ts";
import { pushRows } from "./sink.ts";

/** What the smallest useful dictionary takes. */
const LEAST_DICTIONARY_BYTES = 512;

/** Writes row groups that are as large as the memory allows. Throws for a column that Parquet cannot hold. */
export async function parquetWriter(
  schema: Schema,
  compression: Compression,
  metadata?: Metadata,
): Promise<FormatWriter> {
  const file = fileSchemaOf(schema);
  const keyValues = await keyValuesFor(schema, metadata);
  const leaves = file.leaves.flat();
  const treesBytes = total(schema, (column) => pieceSize(typeTreeBytes(column)));
  const ownBytes = ({ batchBytes }: Sizing): number =>
    blockSize(treesBytes + SNAPPY_TABLE_BYTES + batchBytes / 4 + leaves.length * LEAST_DICTIONARY_BYTES);
  const workBytes = ({ batchBytes }: Sizing): number =>
    pageTaskBytes(file.required, leaves.length, batchBytes);

  return {
    minimumBytes: (sizing) => ownBytes(sizing) + FEED_BYTES + workBytes(sizing),
    taskBytes: (sizing) => FEED_BYTES + workBytes(sizing),
    takesLongMorsels: true,
    async write(context, rows, output) {
      const { scope, reservation, sizing } = context;
      if (compression === "zstd") await installZstd(scope);
      const block = await reservation.reserve(ownBytes(sizing), "describing the columns");
      scope.signal.throwIfAborted();
      const own = new Arena(block);
      const columns = schema.map((column, index) => {
        const tree = own.take(typeTreeBytes(column));
        storeTypeTree(scope.machine, column, tree);
        return columnState(column, index, file, tree);
      });
      const { batchBytes, tasks } = sizing;
      const spec = { columns, storages: storagesOf(schema), compression, batchBytes, isAlone: tasks === 1 };
      // Groups are finished and read back one at a time, so the compressor's table serves for both.
      const table = { address: own.take(SNAPPY_TABLE_BYTES), size: SNAPPY_TABLE_BYTES };
      const maker = new GroupMaker(context, leaves, { compression, table: table.address }, own.rest);
      const finished = new FinishedGroups(context, output, compression, table);
      const sink = new RowGroups(context, maker, finished, spec, workBytes(sizing));
      reservation.onShrink = () => sink.flush();
      await pushRows(context, rows, sink);
      await sink.flush();
      [reservation.onShrink, reservation.wantsShare] = [undefined, false];
      block.release();
      const { groups } = finished.written;
      const footer = encodeFooter(file, { keyValues, ...finished.written });
      await output.write(groups.length === 0 ? [MAGIC, ...footer] : footer);
    },
  };
}
