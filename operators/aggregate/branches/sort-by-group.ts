import { orderValuesInPlace } from "../../../columns/gather.ts";
import { ascendingKey, type Key } from "../../../columns/keys.ts";
import type { Selection } from "../../../columns/selection.ts";
import type { SliceTable } from "../../../columns/slices.ts";
import { type Storage, storagesOf } from "../../../columns/storage.ts";
import type { Arena } from "../../../memory/arena.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { Operator } from "../../operator.ts";
import { defineRunJobs } from "../../runs/run-jobs.ts";
import { runOperator } from "../../runs/run-operator.ts";
import { sortRows, sortScratchBytes } from "../../sort/sort-rows.ts";
import { canonicalizeKeys, canonicalizingBytes, type FloatKey, floatKeysOf } from "../canonical-keys.ts";

interface GroupSortSpec {
  readonly storages: readonly Storage[];
  readonly keys: readonly Key[];
  readonly floatKeys: readonly FloatKey[];
  readonly dropped: number;
}

function sorted(
  machine: Machine,
  { storages, keys }: GroupSortSpec,
  table: SliceTable,
  scratch: Arena,
): Selection & { spare: number } {
  const { refs, spare } = sortRows(machine, table, keys, scratch);
  const columns = storages.map((storage, column) => ({ column, storage, table, refs }));
  return { rows: table.rows, columns, spare };
}

export const groupSortJobs = defineRunJobs<GroupSortSpec>("sort by group", {
  input(machine, spec, table, scratch) {
    canonicalizeKeys(machine, spec.floatKeys, table, scratch);
    const selection = sorted(machine, spec, table, scratch);
    return orderValuesInPlace(machine, selection, selection.spare);
  },
  runs: sorted,
  scratchBytes: ({ floatKeys }, rows) => canonicalizingBytes(floatKeys) + sortScratchBytes(rows),
  output(machine, spec, table, scratch) {
    const { rows, columns } = sorted(machine, spec, table, scratch);
    return { rows, columns: columns.slice(spec.dropped) };
  },
});

interface GroupOrder {
  /** The keys are the input's first columns. */
  readonly keyCount: number;
  /** Orders each group's rows by the column after the keys. Otherwise they keep the order that they have. */
  readonly byValue: boolean;
  readonly keepsKeys: boolean;
}

/**
 * Brings groups into the one order in which the branches of an aggregate meet again. Unlike a query's own
 * sort it takes keys of any type, since that order need not mean anything.
 */
export function sortByGroup(input: Operator, { keyCount, byValue, keepsKeys }: GroupOrder): Operator {
  const { schema } = input;
  const storages = storagesOf(schema);
  const columns = [...schema.keys()];
  const keys = columns.slice(0, keyCount + Number(byValue)).map((key) => ascendingKey(key, storages[key]));
  const floatKeys = floatKeysOf(schema, columns.slice(0, keyCount));
  const dropped = keepsKeys ? 0 : keyCount;
  return runOperator("Sort", keys.map(({ column }) => schema[column].name).join(", "), input, {
    runSchema: schema,
    outputSchema: schema.slice(dropped),
    copiedColumns: columns,
    keys,
    jobs: groupSortJobs,
    spec: { storages, keys, floatKeys, dropped },
  });
}
