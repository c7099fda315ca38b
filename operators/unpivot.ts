// Turns columns into rows. The columns of each entry get a header of their own, and so pass for a batch. A column of
// values is then gathered from those batches as from any others, in time that does not depend on how many they are.

import {
  BatchBuilder,
  batchBytesFor,
  headerBytes,
  maxBatchRows,
  readColumn,
  writeColumn,
} from "../columns/batch.ts";
import {
  packSlices,
  placeBatch,
  placeSlices,
  REF_BYTES,
  type SelectedColumn,
  sliceTableBytes,
} from "../columns/selection.ts";
import { type Storage, storagesOf } from "../columns/types.ts";
import { STRING } from "../functions/types/exact-types.ts";
import { BYTES } from "../kernels/layout/batch.ts";
import type { Extent } from "../memory/free-list.ts";
import { Arena, arrayBytes, pieceSize, total } from "../memory/sizes.ts";
import type { PartCode } from "../runtime/task.ts";
import { BatchOutput } from "./batches.ts";
import { type Operator, type Sizing, stepOperator } from "./operator.ts";
import { writeValues } from "./values.ts";

interface UnpivotRequest {
  readonly kept: readonly number[];
  /** For each entry. */
  readonly names: readonly string[];
  /** Of the column that takes those names, if there is to be one. */
  readonly name: string | undefined;
  /** Each takes a column of the input from every entry. Those have one type, and are not codes. */
  readonly values: readonly { readonly name: string; readonly columns: readonly number[] }[];
}

interface UnpivotSpec extends UnpivotRequest {
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
}

function bytesOfNames(names: readonly string[]): number {
  return batchBytesFor(
    [BYTES],
    names.length,
    total(names, (name) => Buffer.byteLength(name)),
  );
}

function workBytes({ names, values, storages, batchBytes }: UnpivotSpec): number {
  const lists = Array(3).fill(arrayBytes(maxBatchRows(storages, batchBytes), REF_BYTES));
  const tables = [1, 1, names.length].map(sliceTableBytes);
  const headers = names.length * headerBytes(values.length);
  return total([batchBytes, bytesOfNames(names), headers, ...lists, ...tables], pieceSize);
}

export const unpivotStep: PartCode<UnpivotSpec> = {
  name: "unpivot",
  open(context, { kept, names, name, values, storages, batchBytes }, next) {
    const { machine } = context;
    const work = new Arena(context.work);
    const piece = (size: number): Extent => ({ address: work.take(size), size });
    const output = new BatchOutput(context, piece(batchBytes), next);
    const room = maxBatchRows(storages, batchBytes);
    const [rowRefs, entryRefs, cellRefs] = [0, 1, 2].map(() => work.take(arrayBytes(room, REF_BYTES)));
    const headers = work.take(names.length * headerBytes(values.length));
    const entries = names.map((_, entry) => headers + entry * headerBytes(values.length));
    const builder = new BatchBuilder(machine, piece(bytesOfNames(names)), 1);
    builder.setColumn(
      0,
      writeValues(
        machine,
        builder,
        BYTES,
        names.map((text) => Buffer.from(text)),
      ),
    );
    const named = {
      column: 0,
      table: placeBatch(machine, builder.batch, names.length, work),
      refs: entryRefs,
    };
    return {
      *push(batch, rows) {
        for (const [place, { columns }] of values.entries())
          for (let entry = 0; entry < columns.length; entry++)
            writeColumn(machine, entries[entry], place, readColumn(machine, batch, columns[entry]));
        const scratch = new Arena(work.rest);
        const table = placeBatch(machine, batch, rows, scratch);
        const cells = placeSlices(
          machine,
          packSlices(entries.map((header) => ({ batch: header, start: 0, end: rows }))),
          scratch,
        );
        const columns = [
          ...kept.map((column) => ({ column, table, refs: rowRefs })),
          ...(name === undefined ? [] : [named]),
          ...values.map((_, column) => ({ column, table: cells, refs: cellRefs })),
        ].map((picked, place): SelectedColumn => ({ storage: storages[place], ...picked }));
        for (let first = 0; first < cells.rows; first += room) {
          const count = Math.min(room, cells.rows - first);
          machine.kernels.listCells(rowRefs, entryRefs, cellRefs, cells.rowBits, names.length, first, count);
          yield* output.pushAll({ rows: count, columns });
        }
      },
    };
  },
};

/** Makes of each row one for each entry, in order: the `kept` columns, the entry's name and its values. */
export function unpivotOperator(input: Operator, request: UnpivotRequest): Operator {
  const { kept, names, name, values } = request;
  const schema = [
    ...kept.map((column) => input.schema[column]),
    ...(name === undefined ? [] : [{ name, type: STRING }]),
    ...values.map((value) => ({ name: value.name, type: input.schema[value.columns[0]].type })),
  ];
  const storages = storagesOf(schema);
  const spec = ({ batchBytes }: Sizing): UnpivotSpec => ({ storages, batchBytes, ...request });
  return stepOperator(input, {
    name: "Unpivot",
    detail: `${names.length} of each row`,
    schema,
    code: unpivotStep,
    spec,
    workBytes: (sizing) => workBytes(spec(sizing)),
    copied: kept,
  });
}
