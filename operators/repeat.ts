// Gives each row several times, as a count says, with the items of its lists beside the copies. This is how a list is
// unnested.

import {
  bitmapBytes,
  cellWidth,
  headerBytes,
  maxBatchRows,
  OFFSET_BYTES,
  readColumn,
  writeColumn,
} from "../columns/batch.ts";
import {
  DenseColumn,
  packSlices,
  placeBatch,
  placeSlices,
  REF_BYTES,
  type SelectedColumn,
  type Slice,
  type SliceTable,
  sliceTableBytes,
} from "../columns/selection.ts";
import {
  type Field,
  type Member,
  type Storage,
  storageOf,
  storagesOf,
  widthOf,
  withoutCodes,
} from "../columns/types.ts";
import { type Form, formOf, INT64 } from "../functions/types/exact-types.ts";
import { treeOf } from "../functions/types/nested-types.ts";
import { BYTES, FILTERED, I64, REPEAT_SIZE, SPAN_SIZE } from "../kernels/layout/batch.ts";
import { Arena, arrayBytes, pieceSize, total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import type { PartCode, Work } from "../runtime/task.ts";
import { BatchOutput } from "./batches.ts";
import { type Operator, type Sizing, stepOperator } from "./operator.ts";

/** The items of a column of lists, as a column that is gathered from. Strings stay where they are in their lists. */
class Items {
  readonly #machine: Machine;
  readonly #list: number;
  readonly #storage: Storage;
  readonly #form: Form;
  readonly #tree: number;
  readonly #header: number;
  readonly #rests: number;
  readonly #values: number;
  readonly #validity: number;
  readonly #bitmap: number;
  /** For strings their refs, and else the values as a column stores them. */
  readonly #narrowed: number;
  readonly #table: SliceTable;

  static #sizes({ tree, form, storage }: ItemsSpec, rows: number): number[] {
    const widths = [SPAN_SIZE, cellWidth(form), 1, storage === BYTES ? REF_BYTES : widthOf(storage)];
    return [
      tree.length,
      headerBytes(1),
      arrayBytes(bitmapBytes(2 * rows), 1),
      ...widths.map((width) => arrayBytes(rows, width)),
    ];
  }

  static bytes(spec: ItemsSpec, rows: number): number {
    return total([...Items.#sizes(spec, rows), sliceTableBytes(1)], pieceSize);
  }

  constructor(machine: Machine, work: Arena, spec: ItemsSpec, rows: number) {
    this.#machine = machine;
    this.#list = spec.list;
    this.#storage = spec.storage;
    this.#form = spec.form;
    [this.#tree, this.#header, this.#bitmap, this.#rests, this.#values, this.#validity, this.#narrowed] =
      Items.#sizes(spec, rows).map((size) => work.take(size));
    machine.bytes(this.#tree, spec.tree.length).set(spec.tree);
    writeColumn(machine, this.#header, 0, { validity: 0, offsets: 0, values: this.#narrowed });
    this.#table = placeBatch(machine, this.#header, 2 * rows, work);
  }

  start({ batch, start, end }: Slice): void {
    const { kernels } = this.#machine;
    const { offsets, values } = readColumn(this.#machine, batch, this.#list);
    kernels.spansOfOffsets(this.#rests, offsets + start * OFFSET_BYTES, values, end - start);
    kernels.startItems(this.#rests, this.#rests, 0, end - start);
  }

  /** The next item of each row that `refs` lists. */
  next(refs: number, count: number): SelectedColumn {
    const { kernels } = this.#machine;
    const storage = this.#storage;
    const hasNulls = kernels.nextItems(
      this.#values,
      this.#validity,
      this.#form,
      this.#rests,
      this.#tree,
      refs,
      count,
    );
    const validity = hasNulls ? this.#bitmap : 0;
    if (storage === BYTES) {
      kernels.spansToOffsets(this.#values, this.#bitmap, this.#narrowed, this.#validity, count);
      writeColumn(this.#machine, this.#header, 0, { validity, offsets: this.#values, values: 0 });
      return { column: 0, storage, table: this.#table, refs: this.#narrowed, order: FILTERED };
    }
    kernels.narrowFromVector(this.#narrowed, storage, this.#values, this.#form, 0, count);
    if (hasNulls) kernels.packValidity(this.#bitmap, 0, this.#validity, count);
    writeColumn(this.#machine, this.#header, 0, { validity, offsets: 0, values: this.#narrowed });
    return { column: 0, storage, batch: this.#header, start: 0 };
  }
}

interface ItemsSpec {
  readonly list: number;
  readonly tree: Uint8Array;
  /** Of an item. */
  readonly storage: Storage;
  readonly form: Form;
}

interface RepeatSpec {
  readonly count: number;
  readonly kept: readonly number[];
  readonly hasOrdinal: boolean;
  readonly lists: readonly ItemsSpec[];
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
}

/** What an item takes while it is listed, at most, so that the lists' scratch is no larger than a batch. */
const ITEM_BYTES = 32;

function roomOf({ storages, lists, batchBytes }: RepeatSpec): number {
  return Math.min(maxBatchRows(storages, batchBytes), Math.ceil(batchBytes / (lists.length * ITEM_BYTES)));
}

/** The kernel may write one ordinal more than it lists. */
function workBytes(spec: RepeatSpec): number {
  const rows = roomOf(spec);
  const own = [
    spec.batchBytes,
    REPEAT_SIZE,
    sliceTableBytes(1),
    arrayBytes(rows, REF_BYTES),
    DenseColumn.bytes(I64, rows + 1),
  ];
  return total(own, pieceSize) + total(spec.lists, (list) => Items.bytes(list, rows));
}

export const repeatStep: PartCode<RepeatSpec> = {
  name: "repeat",
  open(context, spec, next) {
    const { count, kept, hasOrdinal, storages, batchBytes } = spec;
    const { machine } = context;
    const work = new Arena(context.work);
    const output = new BatchOutput(context, { address: work.take(batchBytes), size: batchBytes }, next);
    const room = roomOf(spec);
    const progress = work.take(REPEAT_SIZE);
    const refs = work.take(arrayBytes(room, REF_BYTES));
    const ordinals = new DenseColumn(machine, work, I64, room + 1);
    const lists = spec.lists.map((list) => new Items(machine, work, list, room));

    function* pushCopies(slice: Slice): Work {
      const table = placeSlices(machine, packSlices([slice]), new Arena(work.rest));
      const columns = kept.map(
        (column, place): SelectedColumn => ({ column, storage: storages[place], table, refs }),
      );
      if (hasOrdinal) columns.push(ordinals.selected);
      const counts = readColumn(machine, slice.batch, count).values + slice.start * widthOf(I64);
      machine.kernels.fillBytes(progress, 0, REPEAT_SIZE);
      for (const list of lists) list.start(slice);
      for (let listed = room; listed === room; ) {
        listed = machine.kernels.listCopies(refs, ordinals.values, room, progress, counts, table.rows);
        yield* output.pushAll({
          rows: listed,
          columns: columns.concat(lists.map((list) => list.next(refs, listed))),
        });
      }
    }

    return {
      *push(batch, rows) {
        const step = lists.length > 0 ? room : rows;
        for (let start = 0; start < rows; start += step)
          yield* pushCopies({ batch, start, end: Math.min(start + step, rows) });
      },
    };
  },
};

/**
 * Gives the `kept` columns of each row as many times as its int64 column `count` says: never, if that is
 * null or under 1. With an `ordinalName`, a further column counts each row's copies from 0. Last come the `items`,
 * each of which takes those of a column of lists in turn, and then nulls.
 */
export function repeatOperator(
  input: Operator,
  count: number,
  kept: readonly number[],
  ordinalName: string | undefined,
  items: readonly { readonly item: Member; readonly list: number }[] = [],
): Operator {
  const schema: Field[] = kept.map((column) => input.schema[column]);
  const hasOrdinal = ordinalName !== undefined;
  if (hasOrdinal) schema.push({ name: ordinalName, type: INT64 });
  schema.push(...withoutCodes(items.map(({ item }) => item)));
  const storages = storagesOf(schema);
  const lists = items.map(({ item: { type }, list }) => ({
    list,
    tree: treeOf(input.schema[list].type),
    storage: storageOf({ type }),
    form: formOf(type),
  }));
  const spec = ({ batchBytes }: Sizing): RepeatSpec => ({
    count,
    kept,
    hasOrdinal,
    lists,
    storages,
    batchBytes,
  });
  return stepOperator(input, {
    name: items.length > 0 ? "Unnest" : "Repeat",
    detail: (items.length > 0 ? items.map(({ list }) => list) : [count])
      .map((column) => input.schema[column].name)
      .join(", "),
    schema,
    code: repeatStep,
    spec,
    workBytes: (sizing) => workBytes(spec(sizing)),
    copied: kept,
  });
}
