import { isDeepStrictEqual } from "node:util";
import type { Batch } from "../../columns/batch.ts";
import { selectionBytes } from "../../columns/fit-rows.ts";
import { gather } from "../../columns/gather.ts";
import { ascendingKey, keyListBytes, storeKeyList } from "../../columns/keys.ts";
import { storagesOf } from "../../columns/storage.ts";
import type { Schema } from "../../columns/types.ts";
import type { FolderPlan } from "../../io/existing-partitions.ts";
import type { Store } from "../../io/store.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { OperatorContext } from "../operator.ts";
import { keepColumns } from "../select.ts";
import { keyTextReader } from "./key-text.ts";
import type { FormatWriter, Sink } from "./sink.ts";

interface Partitioning {
  readonly schema: Schema;
  /** The columns that the input is sorted by, ascending. Rows that are equal in them share a partition. */
  readonly order: readonly number[];
  /** Those that name the folders, and those that go into the files. */
  readonly keys: readonly number[];
  readonly values: readonly number[];
}

interface Writers {
  readonly part: FormatWriter;
  /** Of all the columns, and loaded only if it is needed. */
  noRows(): Promise<FormatWriter>;
}

/** Rows of one batch with the same keys. They are copied only when the writer asks for them. */
interface Stretch {
  readonly keys: readonly (string | null)[];
  toBatch(): Promise<Batch>;
}

async function* stretchesOf(
  { scope, reservation }: OperatorContext,
  { schema, order, keys, values }: Partitioning,
  batches: AsyncIterable<Batch>,
): AsyncGenerator<Stretch> {
  const { machine } = scope;
  const storages = storagesOf(schema);
  const keysOf = keyTextReader(schema, keys);
  const { address: keyList } = await reservation.reserve(keyListBytes(order.length), "its keys");
  storeKeyList(
    machine,
    order.map((column) => ascendingKey(column, storages[column])),
    keyList,
  );

  async function copyOf(batch: number, start: number, end: number): Promise<Batch> {
    const columns = values.map((column) => ({ column, storage: storages[column], batch, start }));
    const selection = { rows: end - start, columns };
    const block = await reservation.reserve(selectionBytes(machine, selection), "the rows of a partition");
    gather(machine, selection, 0, selection.rows, block);
    return { block, rows: selection.rows };
  }

  for await (const batch of batches) {
    const { address } = batch.block;
    let isHandedOn = false;
    for (let start = 0, end = 0; start < batch.rows; start = end) {
      end = machine.kernels.searchRows(keyList, address, start, batch.rows, address, start, true);
      isHandedOn = end - start === batch.rows;
      const texts = keysOf(machine, address, start);
      if (isHandedOn) keepColumns(machine, batch.block.address, batch.rows, values);
      yield { keys: texts, toBatch: async () => (isHandedOn ? batch : copyOf(address, start, end)) };
    }
    if (!isHandedOn) batch.block.release();
  }
}

/** Writes a file for each key. The input is sorted by key, so one file is open however many keys there are. */
export function partitionSink(
  store: Store,
  plan: FolderPlan,
  partitioning: Partitioning,
  writers: Writers,
): Sink {
  return {
    name: "Write",
    minimumBytes: (sizing) =>
      writers.part.minimumBytes(sizing) +
      blockSize(keyListBytes(partitioning.order.length)) +
      blockSize(sizing.batchBytes),
    async consume(context, batches) {
      const folder = await store.createFolder(context, plan);
      const stretches = stretchesOf(context, partitioning, batches);
      let next = await stretches.next();
      async function* batchesOf(keys: Stretch["keys"]): AsyncGenerator<Batch> {
        for (; !next.done && isDeepStrictEqual(next.value.keys, keys); next = await stretches.next())
          yield next.value.toBatch();
      }
      if (next.done) {
        const writer = await writers.noRows();
        await writer.write(context, batchesOf([]), await folder.noRowsFile());
      }
      while (!next.done) {
        const { keys } = next.value;
        await writers.part.write(context, batchesOf(keys), await folder.nextFile(keys));
      }
      await folder.commit();
    },
  };
}
