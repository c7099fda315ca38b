import type { Batch } from "../../../columns/batch.ts";
import { selectionBytes } from "../../../columns/fit-rows.ts";
import { gather } from "../../../columns/gather.ts";
import { ascendingKey, keyListBytes, storeKeyList } from "../../../columns/keys.ts";
import { selectRange } from "../../../columns/selection.ts";
import { storagesOf } from "../../../columns/storage.ts";
import type { Schema } from "../../../columns/types.ts";
import { blockSize } from "../../../memory/sizes.ts";
import type { OperatorContext } from "../../operator.ts";
import type { FormatWriter } from "../output.ts";
import { fileOutput } from "../output-file.ts";
import type { Sink } from "../sink.ts";
import { createAtomicFolder } from "./atomic-folder.ts";
import { folderNamer } from "./folder-names.ts";

interface Partitioning {
  readonly path: string;
  readonly extension: string;
  readonly schema: Schema;
  /** The columns that the input is sorted by, ascending. */
  readonly keys: readonly number[];
}

/** Rows of one batch with the same keys. They are copied only when the writer asks for them. */
interface Stretch {
  readonly folder: string;
  toBatch(): Promise<Batch>;
}

async function* stretchesOf(
  { scope, reservation }: OperatorContext,
  { schema, keys }: Partitioning,
  batches: AsyncIterable<Batch>,
): AsyncGenerator<Stretch> {
  const { machine } = scope;
  const storages = storagesOf(schema);
  const folderOf = folderNamer(schema, keys);
  const { address: keyList } = await reservation.reserve(keyListBytes(keys.length), "its keys");
  storeKeyList(
    machine,
    keys.map((column) => ascendingKey(column, storages[column])),
    keyList,
  );

  async function copyOf(batch: number, start: number, end: number): Promise<Batch> {
    const selection = selectRange({ batch, start, end }, storages);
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
      yield {
        folder: folderOf(machine, address, start),
        toBatch: async () => (isHandedOn ? batch : copyOf(address, start, end)),
      };
    }
    if (!isHandedOn) batch.block.release();
  }
}

/** Writes a file for each key. The input is sorted by key, so one file is open however many keys there are. */
export function partitionSink(partitioning: Partitioning, writer: FormatWriter): Sink {
  return {
    name: "Write",
    minimumBytes: (sizing) =>
      writer.minimumBytes(sizing) +
      blockSize(keyListBytes(partitioning.keys.length)) +
      blockSize(sizing.batchBytes),
    async consume(context, batches) {
      const folder = await createAtomicFolder(context.scope, partitioning.path);
      const stretches = stretchesOf(context, partitioning, batches);
      let next = await stretches.next();
      async function* batchesIn(name: string): AsyncGenerator<Batch> {
        for (; !next.done && next.value.folder === name; next = await stretches.next())
          yield next.value.toBatch();
      }
      while (!next.done) {
        const name = next.value.folder;
        const file = await folder.nextFile(name, partitioning.extension);
        await writer.write(context, batchesIn(name), fileOutput(context.scope, file));
      }
      await folder.commit();
    },
  };
}
