// Writes a result to one file, or to a folder with a file for each value of some keys.

import { isDeepStrictEqual } from "node:util";
import { type Batch, readColumn } from "../../columns/batch.ts";
import { gather, selectionBytes } from "../../columns/gather.ts";
import { ascendingKey, keyListBytes, storeKeyList } from "../../columns/keys.ts";
import { withNulls } from "../../columns/to-rows.ts";
import { valueReader } from "../../columns/to-values.ts";
import { type DataType, type Schema, storagesOf } from "../../columns/types.ts";
import type { FolderPlan } from "../../io/existing-partitions.ts";
import type { Store } from "../../io/store.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { OperatorContext } from "../operator.ts";
import { keepColumns } from "../select.ts";
import type { FormatWriter, ResultSink } from "./sink.ts";

/** What is already at the path is replaced only once the result is whole. */
export function fileSink(store: Store, path: string, writer: FormatWriter): ResultSink {
  return {
    ...writer,
    name: "Write",
    canRewind: store.isLocal(path),
    async consume(context, rows) {
      const draft = await store.create(context, path);
      await writer.write(context, rows, draft.output);
      await draft.commit();
    },
  };
}

/** The fewest digits that give the same bits. */
function floatText(value: number, bits: number): string {
  if (Object.is(value, -0)) return "-0.0";
  for (let digits = 1; bits === 32 && Number.isFinite(value); digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return String(shorter);
  }
  return String(value);
}

/** As in CSV, since other readers refuse a name that does not decode to UTF-8. */
function binaryText(bytes: Uint8Array): string {
  const escaped = (byte: string): string => `\\x${Buffer.from(byte, "latin1").toString("hex").toUpperCase()}`;
  return Buffer.from(bytes)
    .toString("latin1")
    .replaceAll(/[^ -[\]-~]/g, escaped);
}

function textOf(value: unknown, type: DataType): string {
  if (type.kind === "float") return floatText(value as number, type.bits);
  if (type.kind === "binary") return binaryText(value as Uint8Array);
  return type.kind === "timestamp" && !type.timezone ? String(value).replace(/Z$/, "") : String(value);
}

/** Gives a row's keys as text, from which their types restore them exactly. */
function keyTextReader(
  schema: Schema,
  keys: readonly number[],
): (machine: Machine, batch: number, row: number) => (string | null)[] {
  const readers = keys.map((column) => valueReader(schema[column], { int64: "bigint", timestamp: "string" }));
  return (machine, batch, row) =>
    keys.map((column, index) => {
      const buffers = readColumn(machine, batch, column);
      const value = withNulls(readers[index](machine, buffers, row, row + 1), machine, buffers.validity)(row);
      return value === null ? null : textOf(value, schema[column].type);
    });
}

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
interface KeyRun {
  readonly keys: readonly (string | null)[];
  toBatch(): Promise<Batch>;
}

async function* keyRunsOf(
  { scope, reservation }: OperatorContext,
  { schema, order, keys, values }: Partitioning,
  batches: AsyncIterable<Batch>,
): AsyncGenerator<KeyRun> {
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
): ResultSink {
  return {
    name: "Write",
    minimumBytes: (sizing) =>
      writers.part.minimumBytes(sizing) +
      blockSize(keyListBytes(partitioning.order.length)) +
      blockSize(sizing.batchBytes),
    async consume(context, batches) {
      const folder = await store.createFolder(context, plan);
      const runs = keyRunsOf(context, partitioning, batches);
      let next = await runs.next();
      async function* batchesOf(keys: KeyRun["keys"]): AsyncGenerator<Batch> {
        for (; !next.done && isDeepStrictEqual(next.value.keys, keys); next = await runs.next())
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
