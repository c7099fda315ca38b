// Partition pruning: which files a query opens, by its conditions on the keys in their paths.
//
// Binding needs the files' columns, but only the optimized plan shows which files are needed. So a query is first bound
// with only the columns that paths give. Its conditions are a guess at the files, and it is bound to those. The
// conditions that then lie on each scan decide: if they leave other files, the query is planned again. So a bad guess
// costs time, and never a row. Conditions are tested on the keys by the kernels that would test the rows.

import {
  BatchBuilder,
  batchBytesFor,
  bitmapBytes,
  type ColumnBuffers,
  OFFSET_BYTES,
} from "../../../columns/batch.ts";
import { type Storage, storagesOf, widthOf } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { conjunctsOf, disjunctsOf } from "../../../functions/branching.ts";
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
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { Pace } from "../../../runtime/waiting.ts";
import type {
  FileChoice,
  KeyColumn,
  KeyValue,
  ScanFilter,
  SourceColumn,
  SourceMemo,
  TableSource,
} from "../source.ts";
import { type HiveFiles, HiveReader, type Opened } from "./hive-source.ts";
import { keyedSource } from "./keyed-source.ts";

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

/** Where no file passes, this many are tried for one that gives the columns. */
const MOST_STAND_INS = 8;

/**
 * Files whose paths give some of their columns, of which a query opens those that its conditions leave.
 *
 * The result has the columns and types of those files, as if only they had been named, though keys are typed by all
 * the paths. All the files are read if those lack a column that the query names, if their types do not suit it, or if
 * they leave open the date order or decimal mark of a column in use. A comparison with a subquery's value or another
 * table's column rules out no file. A file that is not opened is taken to agree with its folder.
 */
export class KeyedFiles implements FileChoice {
  readonly #reader: HiveReader;
  readonly #all: Uint32Array;
  #chosen: Uint32Array;
  /** Those that came nearest to passing. */
  #standIns: Uint32Array;
  /** A plan has needed the chosen files. From then on they only grow, so planning comes to an end. */
  #isSettled = false;
  /** The columns that only the paths give: first as they seem, and then as the open files have it. */
  #keys: readonly KeyColumn[] = [];
  /** The open files, if they are some but not all. */
  #part: TableSource | undefined;

  constructor(files: HiveFiles) {
    this.#reader = new HiveReader(files);
    this.#all = new Uint32Array(files.paths.length).map((_, file) => file);
    this.#chosen = this.#all;
    this.#standIns = this.#all;
  }

  pathColumns(asText: ReadonlySet<string>): SourceColumn[] {
    this.#keys = this.#reader.keysByPaths(asText);
    return this.#keys.map(({ name, type }) => ({ name, type }));
  }

  async guess(filter: ScanFilter, pace: Pace): Promise<void> {
    if (this.#isSettled) return;
    for (const condition of filter.conditions) {
      this.#chosen = await this.#meeting({ ...filter, conditions: [condition] }, this.#chosen, pace);
      if (this.#chosen.length > 0) this.#standIns = this.#chosen;
    }
  }

  async settle(filters: readonly ScanFilter[], pace: Pace): Promise<boolean> {
    const depends = ({ name }: Column): boolean => this.#part?.dependsOnOtherFiles?.(name) ?? false;
    if (filters.some(({ columns }) => columns.some(depends))) return this.takeAll();
    const before = this.#chosen;
    let spared = this.#isSettled ? without(this.#all, before) : this.#all;
    for (const filter of filters) spared = without(spared, await this.#meeting(filter, spared, pace));
    this.#chosen = spared.length === 0 ? this.#all : without(this.#all, spared);
    this.#isSettled = true;
    return this.#chosen.length !== before.length || without(before, this.#chosen).length > 0;
  }

  takeAll(): boolean {
    const isMore = this.#chosen.length < this.#all.length;
    this.#chosen = this.#all;
    this.#isSettled ||= isMore;
    return isMore;
  }

  async open(scope: TaskScope, memo: SourceMemo): Promise<TableSource> {
    const numbers = this.#chosen;
    const { files, keys } = await (numbers.length > 0
      ? this.#reader.open(scope, memo, numbers)
      : this.#openStandIn(scope));
    this.#part = numbers.length > 0 && numbers.length < this.#all.length ? files : undefined;
    // A file's own column need not agree with its folder, so where one has it, no folder can speak for its files.
    this.#keys = keys.filter((key) => !files.columns.some(({ name }) => name === key.name));
    return keyedSource(files, keys, { numbers, listed: this.#all.length });
  }

  async #openStandIn(scope: TaskScope): Promise<Opened> {
    const standIns = this.#standIns.subarray(0, MOST_STAND_INS);
    let [empty, failure]: [Opened | undefined, unknown] = [undefined, undefined];
    for (const file of standIns) {
      try {
        const opened = await this.#reader.open(scope, {}, Uint32Array.of(file));
        if (opened.files.columns.length > 0) return opened;
        empty ??= opened;
      } catch (error) {
        if (!(error instanceof SpillwayError) || !["INVALID_INPUT", "REMOTE_IO"].includes(error.code))
          throw error;
        failure ??= error;
      }
    }
    return empty ?? Promise.reject(failure);
  }

  async #meeting({ columns, conditions }: ScanFilter, files: Uint32Array, pace: Pace): Promise<Uint32Array> {
    const keys = new Map(
      columns.flatMap((column) =>
        this.#keys.filter(({ name }) => name === column.name).map((key) => [column, key] as const),
      ),
    );
    let left = files;
    for (const condition of conditions) left = await filesMeeting(condition, keys, left, pace);
    return left;
  }
}
