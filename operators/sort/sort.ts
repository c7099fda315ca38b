// The sort, and the two operators that are a sort with a quota: the top-k, and each group's first rows.

import {
  ascendingKey,
  canonicalizeKeys,
  canonicalizingBytes,
  checkOrdered,
  type FloatKey,
  floatKeysOf,
  type Key,
} from "../../columns/keys.ts";
import { placeBatch, selectRange, sliceTableBytes } from "../../columns/selection.ts";
import {
  isNested,
  type Schema,
  type Storage,
  storageOf,
  storagesOf,
  withoutCodes,
} from "../../columns/types.ts";
import { Arena, MiB, pieceSize } from "../../memory/sizes.ts";
import type { PartCode } from "../../runtime/task.ts";
import { BatchOutput } from "../batches.ts";
import { limitOperator, numberRowsOperator } from "../limit.ts";
import { type Operator, stepOperator } from "../operator.ts";
import { runOperator } from "../runs/run-builder.ts";
import type { Quota, RunPlan } from "../runs/runs.ts";
import type { ScanOperator } from "../scan/source.ts";
import { selectOperator } from "../select.ts";
import { type SortSpec, sortJobs } from "./sort-jobs.ts";

type SortColumn = Omit<Key, "storage">;

/** Fails for a column whose values have no order. */
function sortKeysOf(schema: Schema, columns: readonly SortColumn[]): Key[] {
  for (const { column } of columns) checkOrdered("sort", schema[column]);
  return columns.map((key) => ({ ...key, storage: storageOf(schema[key.column]) }));
}

export function describeOrder(schema: Schema, columns: readonly SortColumn[]): string {
  return columns
    .map(
      ({ column, descending, nullsFirst }) =>
        `${schema[column].name}${descending ? " desc" : ""}${nullsFirst ? " nulls first" : ""}`,
    )
    .join(", ");
}

export function sortPlan(schema: Schema, keys: readonly Key[], quota?: Quota): RunPlan<SortSpec> {
  return {
    runSchema: schema,
    outputSchema: schema,
    copiedColumns: schema.map((_, column) => column),
    keys,
    quota,
    jobs: sortJobs,
    spec: { storages: storagesOf(schema), keys, quota },
  };
}

/** A stable external sort. */
export function sortOperator(input: Operator, columns: readonly SortColumn[]): Operator {
  const { schema } = input;
  return runOperator(
    "Sort",
    describeOrder(schema, columns),
    input,
    sortPlan(schema, sortKeysOf(schema, columns)),
  );
}

/** A smaller input is read about as soon as a second scan is set up. */
const LEAST_BYTES = 16 * MiB;
/** Two passes must be expected to decode no more than this part of what one would. */
const MOST_DECODED = 0.8;

/** The part of an input that is read, if each of its parts is read up to the last of some scattered rows. */
function decodedPart(rowsPerPart: number): number {
  return 1 - (1 - Math.exp(-rowsPerPart)) / rowsPerPart;
}

/**
 * For a few wide rows of a file that can be read in parts: finds where they are from the keys alone, and
 * decodes the other columns only there. Gives an input that has the same first `count` rows in this order.
 */
function readKeysFirst(
  input: Operator & Partial<ScanOperator>,
  order: readonly SortColumn[],
  count: number,
  top: (input: Operator, order: readonly SortColumn[], count: number) => Operator,
): Operator {
  const { parts, estimatedBytes = 0 } = input;
  if (parts === undefined || estimatedBytes < LEAST_BYTES) return input;
  const columns = [...new Set(order.map(({ column }) => column))];
  const keys = parts.narrow(columns);
  const keysPart = (keys.estimatedBytes ?? Infinity) / estimatedBytes;
  if (keysPart + decodedPart(count / parts.count) > MOST_DECODED) return input;
  const byKeys = order.map((key) => ({ ...key, column: columns.indexOf(key.column) }));
  return parts.around(selectOperator(top(numberRowsOperator(keys), byKeys, count), [columns.length]));
}

/** With no order to find, the input can stop early. A sort by no keys only turns codes into strings. */
function firstRows(input: Operator, count: number): Operator {
  const limit = limitOperator(input, count, 0);
  if (count > 0 && input.schema.some(({ dictionary }) => dictionary)) return sortOperator(limit, []);
  return { ...limit, schema: withoutCodes(input.schema) };
}

/** A sort whose runs end after `count` rows, behind a cutoff that turns away rows that come too late in it. */
function topByKeys(input: Operator, keys: readonly Key[], count: number): Operator {
  const { schema } = input;
  const plan = sortPlan(schema, keys, { groupKeys: [], count });
  return runOperator("Top", `${count} by ${describeOrder(schema, keys)}`, input, plan);
}

/** The first `count` rows of the stable sort. */
export function topOperator(input: Operator, columns: readonly SortColumn[], count: number): Operator {
  const keys = sortKeysOf(input.schema, columns);
  if (count === 0 || keys.length === 0) return firstRows(input, count);
  return topByKeys(readKeysFirst(input, columns, count, topOperator), keys, count);
}

interface CopySpec {
  readonly storages: readonly Storage[];
  readonly keys: readonly FloatKey[];
  readonly batchBytes: number;
}

export const copyKeysStep: PartCode<CopySpec> = {
  name: "copy keys",
  open(context, { storages, keys, batchBytes }, next) {
    const { machine } = context;
    const work = new Arena(context.work);
    const copies = keys.map((key, index) => ({ ...key, column: storages.length + index }));
    const output = new BatchOutput(
      context,
      { address: work.take(batchBytes), size: batchBytes },
      {
        push(batch, rows) {
          const scratch = new Arena(work.rest);
          canonicalizeKeys(machine, copies, placeBatch(machine, batch, rows, scratch), scratch);
          return next.push(batch, rows);
        },
      },
    );
    return {
      push(batch, rows) {
        const { columns } = selectRange({ batch, start: 0, end: rows }, storages);
        return output.pushAll({ rows, columns: [...columns, ...keys.map(({ column }) => columns[column])] });
      },
    };
  },
};

function copyKeysOperator(input: Operator, keys: readonly FloatKey[]): Operator {
  return stepOperator(input, {
    name: "CopyKeys",
    detail: keys.map(({ name }) => name).join(", "),
    schema: [...input.schema, ...keys.map(({ column }) => input.schema[column])],
    code: copyKeysStep,
    spec: ({ batchBytes }) => ({ storages: storagesOf(input.schema), keys, batchBytes }),
    workBytes: ({ batchBytes }) => pieceSize(batchBytes) + sliceTableBytes(1) + canonicalizingBytes(keys),
  });
}

/**
 * Nested keys are compared by their bytes, where -0 differs from 0 and one NaN from another. The rows must
 * come out unchanged, so such a key gets a copy, after the input's columns, in which equal floats are alike.
 */
function withComparableKeys(
  input: Operator,
  columns: readonly number[],
): { operator: Operator; keyColumns: number[] } {
  const keys = floatKeysOf(input.schema, columns).filter(({ type }) => isNested(type));
  const copyOf = new Map(keys.map(({ column }, index) => [column, input.schema.length + index]));
  return {
    operator: keys.length > 0 ? copyKeysOperator(input, keys) : input,
    keyColumns: columns.map((column) => copyOf.get(column) ?? column),
  };
}

/**
 * Each group's first `count` rows in the stable order of `order`. It is one sort, by the groups and then by
 * that order, which drops the rest of each group from every chunk and from every round of a merge.
 */
export function headOperator(
  input: Operator,
  groupColumns: readonly number[],
  order: readonly SortColumn[],
  count: number,
): Operator {
  if (groupColumns.length === 0 || count === 0) return topOperator(input, order, count);
  const { operator: keyed, keyColumns } = withComparableKeys(input, groupColumns);
  const groupKeys = keyColumns.map((column) => ascendingKey(column, storageOf(keyed.schema[column])));
  const keys = [...groupKeys, ...sortKeysOf(input.schema, order)];
  const groups = groupColumns.map((column) => input.schema[column].name).join(", ");
  const detail = `${count} of each ${groups}${order.length > 0 ? ` by ${describeOrder(input.schema, order)}` : ""}`;
  const head = runOperator("Head", detail, keyed, sortPlan(keyed.schema, keys, { groupKeys, count }));
  return keyed === input ? head : selectOperator(head, [...input.schema.keys()]);
}
