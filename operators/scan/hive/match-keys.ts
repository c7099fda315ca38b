import type { ColumnBuffers } from "../../../columns/batch.ts";
import { BatchBuilder } from "../../../columns/batch-builder.ts";
import { batchBytesFor, bitmapBytes, OFFSET_BYTES } from "../../../columns/batch-size.ts";
import { type Storage, storagesOf, widthOf } from "../../../columns/storage.ts";
import { conjunctsOf, disjunctsOf } from "../../../functions/conjuncts.ts";
import {
  type Column,
  columnsIn,
  DRAW,
  type Expression,
  operationOf,
  partsOf,
  sizeOf,
} from "../../../functions/expression.ts";
import { type KnownRows, valuesOf } from "../../../functions/fold.ts";
import { total } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { Pace } from "../../../runtime/turns.ts";
import type { KeyValue } from "./key-values.ts";
import type { KeyColumn } from "./keyed-source.ts";

const TESTED_AT_ONCE = 512;
/** A larger condition is not taken apart, since it may share its parts in very many ways. */
const MOST_PARTS = 4096;

type Keys = ReadonlyMap<Column, KeyColumn>;

function storeColumn(
  machine: Machine,
  builder: BatchBuilder,
  storage: Storage,
  column: readonly KeyValue[],
): ColumnBuffers {
  const width = widthOf(storage);
  const lengthOf = (value: KeyValue): number => value?.length ?? width;
  const validity = builder.take(bitmapBytes(column.length));
  const offsets = width === 0 ? builder.take((column.length + 1) * OFFSET_BYTES) : 0;
  const values = builder.take(total(column, lengthOf));
  machine.kernels.fillBytes(validity, 0, builder.next - validity);
  let end = 0;
  for (const [row, value] of column.entries()) {
    if (value) {
      machine.bytes(validity + (row >> 3), 1)[0] |= 1 << (row & 7);
      machine.bytes(values + end, value.length).set(value);
    }
    end += lengthOf(value);
    if (offsets) machine.setU32(offsets + (row + 1) * OFFSET_BYTES, end);
  }
  return { validity, offsets, values };
}

function rowsOf(keys: readonly KeyColumn[], files: readonly number[]): KnownRows {
  const storages = storagesOf(keys);
  const columns = keys.map((key) => files.map((file) => key.valueAt(file) ?? null));
  return {
    count: files.length,
    storages,
    batchBytes: batchBytesFor(
      storages,
      files.length,
      total(columns.flat(), (value) => value?.length ?? 0),
    ),
    placeOf: ({ name }) => keys.findIndex((key) => key.name === name),
    store(machine, block) {
      const builder = new BatchBuilder(machine, block, keys.length);
      for (const [place, column] of columns.entries())
        builder.setColumn(place, storeColumn(machine, builder, storages[place], column));
      builder.finish(files.length);
    },
  };
}

/** A file on whose keys the condition fails is kept, so that it is an error just if a row gets that far. */
function mayHold(condition: Expression, keys: readonly KeyColumn[], files: readonly number[]): boolean[] {
  const values = valuesOf(condition, rowsOf(keys, files));
  if (values || files.length === 1) return values?.map((value) => value === true) ?? [true];
  const half = files.length >> 1;
  return [files.slice(0, half), files.slice(half)].flatMap((some) => mayHold(condition, keys, some));
}

/** For a condition that reads only these keys. Neighbours with the same values are tested once. */
async function passing(
  condition: Expression,
  keys: readonly KeyColumn[],
  files: Uint32Array,
  pace: Pace,
): Promise<Uint32Array> {
  const passes = new Uint8Array(files.length);
  for (let next = 0; next < files.length; ) {
    const starts: number[] = [];
    const isFirst = (at: number): boolean =>
      at === 0 || keys.some((key) => key.codeAt(files[at]) !== key.codeAt(files[at - 1]));
    for (; next < files.length && (starts.length < TESTED_AT_ONCE || !isFirst(next)); next++)
      if (isFirst(next)) starts.push(next);
    const firsts = starts.map((at) => files[at]);
    for (const [run, holds] of mayHold(condition, keys, firsts).entries()) {
      // A file whose path lacks a key may have it as a column.
      const isKept = holds || keys.some((key) => key.codeAt(firsts[run]) < 0);
      passes.fill(Number(isKept), starts[run], starts[run + 1] ?? next);
    }
    await pace.giveTurnIfOwed();
  }
  return files.filter((_, at) => passes[at] === 1);
}

/** Both are in order. */
export function without(files: Uint32Array, others: Uint32Array): Uint32Array {
  let next = 0;
  return files.filter((file) => {
    while (others[next] < file) next++;
    return others[next] !== file;
  });
}

/** Those of the files in which some row may meet the condition, as far as their paths tell. */
export async function filesMeeting(
  condition: Expression,
  keys: Keys,
  files: Uint32Array,
  pace: Pace,
): Promise<Uint32Array> {
  const read = columnsIn(condition);
  const readKeys = read.flatMap((column) => keys.get(column) ?? []);
  if (readKeys.length === 0 || files.length === 0) return files;
  const connective = sizeOf(condition) <= MOST_PARTS ? operationOf(condition) : undefined;
  let left = files;
  if (connective === "and") {
    for (const part of conjunctsOf(condition)) left = await filesMeeting(part, keys, left, pace);
    return left;
  }
  if (connective === "or") {
    for (const part of disjunctsOf(condition))
      left = without(left, await filesMeeting(part, keys, left, pace));
    return without(files, left);
  }
  const varies = partsOf(condition).some((part) => part.kind === "map" || operationOf(part) === DRAW);
  return varies || readKeys.length < read.length
    ? files
    : passing(condition, [...new Set(readKeys)], files, pace);
}
