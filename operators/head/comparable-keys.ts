import { selectRange } from "../../columns/selection.ts";
import { placeBatch, sliceTableBytes } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import { storagesOf } from "../../columns/storage.ts";
import { isNested } from "../../columns/types.ts";
import { Arena, pieceSize } from "../../memory/arena.ts";
import type { PartCode } from "../../runtime/task.ts";
import {
  canonicalizeKeys,
  canonicalizingBytes,
  type FloatKey,
  floatKeysOf,
} from "../aggregate/canonical-keys.ts";
import { BatchOutput } from "../batches/batch-output.ts";
import type { Operator } from "../operator.ts";
import { stepOperator } from "../step.ts";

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
export function withComparableKeys(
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
