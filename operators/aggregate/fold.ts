// Quantiles, lists and joined strings, from values that arrive sorted by group. A fold is a step of the pipeline that
// merges those, which would have to be spilled again to be looked up.
//
// The hash aggregate has counted each group's rows, values and bytes. So a quantile only waits for its one or two
// values, and a list is written straight into an output batch of the right size, which is all that has to fit.

import {
  BatchBuilder,
  batchBytesFor,
  bitmapBytes,
  maxBatchRows,
  OFFSET_BYTES,
  readColumn,
} from "../../columns/batch.ts";
import { gatherColumn, stringBytes } from "../../columns/gather.ts";
import { type Storage, storageOf, widthOf } from "../../columns/types.ts";
import { formatBytes } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Fold } from "../../functions/aggregate/folds.ts";
import { BYTES, I64 } from "../../kernels/layout/batch.ts";
import { FOLD_CURSOR_SIZE, QUANTILE_STATE_SIZE } from "../../kernels/layout/operators.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, pieceSize, total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Work } from "../../runtime/task.ts";
import type { Operator } from "../operator.ts";
import { besideGroups, type GroupBatch, stepBesideGroups, type Turn } from "./beside-groups.ts";

/** Aims a little low, so that the next try is likely to fit. */
const AIM = 0.95;

/** Lays out a batch for the first of some groups. Their results have been measured, so none has to grow. */
class FoldOutput {
  readonly #machine: Machine;
  readonly #groups: GroupBatch;
  readonly #folds: readonly Fold[];
  readonly #storages: readonly Storage[];

  constructor(machine: Machine, groups: GroupBatch, folds: readonly Fold[]) {
    this.#machine = machine;
    this.#groups = groups;
    this.#folds = folds;
    this.#storages = [
      ...groups.columns.map(({ storage }) => storage),
      ...folds.map(({ result }) => storageOf(result)),
    ];
  }

  /** How many groups make the next batch: one, if that alone is larger than `batchBytes`. */
  fit(batchBytes: number): { rows: number; bytes: number } {
    const { columns } = this.#groups;
    let rows = Math.min(this.#groups.rows, maxBatchRows(this.#storages, batchBytes));
    for (;;) {
      const strings =
        stringBytes(this.#machine, { rows, columns }, 0, rows) +
        total(this.#folds, (fold) => this.resultBytes(fold, rows));
      const bytes = batchBytesFor(this.#storages, rows, strings);
      if (bytes <= batchBytes || rows === 1) return { rows, bytes };
      rows = Math.floor(rows * Math.max((AIM * batchBytes) / bytes, 1 / 2));
    }
  }

  /** The most that the next groups' results take, if they are of any length. */
  resultBytes({ bytes }: Fold, rows: number, from = 0): number {
    const { kernels } = this.#machine;
    return total(
      bytes,
      ({ column, factor }) =>
        factor *
        (column === undefined ? rows : kernels.sumCounts(this.#valuesOf(column) + from * widthOf(I64), rows)),
    );
  }

  /** Whether one group's results take more than `bytes`. */
  hasResultOver(bytes: number, from = 0, rows = this.#groups.rows): boolean {
    if (total(this.#folds, (fold) => this.resultBytes(fold, rows, from)) <= bytes) return false;
    const half = rows >> 1;
    return (
      rows === 1 ||
      this.hasResultOver(bytes, from, half) ||
      this.hasResultOver(bytes, from + half, rows - half)
    );
  }

  /** Copies the groups' own columns, and makes room for the results, which start out zero or empty. */
  layOut(block: Extent, rows: number): void {
    const machine = this.#machine;
    const builder = new BatchBuilder(machine, block, this.#storages.length);
    for (const selected of this.#groups.columns) {
      gatherColumn(machine, builder, selected.column, selected, 0, rows);
    }
    for (const [index, fold] of this.#folds.entries()) {
      const storage = storageOf(fold.result);
      const nulls = machine.kernels.markCounted(builder.next, this.#valuesOf(fold.counts), rows, 1);
      const validity = nulls > 0 ? builder.take(bitmapBytes(rows)) : 0;
      const fixedBytes = storage === BYTES ? (rows + 1) * OFFSET_BYTES : rows * widthOf(storage);
      const fixed = builder.take(fixedBytes);
      machine.kernels.fillBytes(fixed, 0, fixedBytes);
      builder.setColumn(
        this.#groups.columns.length + index,
        storage === BYTES
          ? { validity, offsets: fixed, values: builder.take(this.resultBytes(fold, rows)) }
          : { validity, offsets: 0, values: fixed },
      );
    }
    builder.finish(rows);
  }

  #valuesOf(column: number): number {
    const { batch, start } = this.#groups.columns[column];
    return readColumn(this.#machine, batch, column).values + start * widthOf(I64);
  }
}

/** Arrow's offsets are signed 32-bit numbers. */
const MOST_RESULT_BYTES = 2 ** 31 - 1;

interface FoldSpec {
  /** The column of the groups that says how many rows of values each has. */
  readonly sizes: number;
  /** The output has the groups' own columns, and from here on one for each fold. */
  readonly firstResult: number;
  readonly folds: readonly Fold[];
}

function stateBytes(fold: Fold): number {
  if (fold.kind === "list") return 0;
  return fold.kind === "join" ? fold.separator.length : QUANTILE_STATE_SIZE;
}

function apply(machine: Machine, fold: Fold, cursor: number, state: number): void {
  const { kernels } = machine;
  if (fold.kind === "list") {
    kernels.foldLists(cursor, fold.hasLengths);
  } else if (fold.kind === "join") {
    machine.bytes(state, fold.separator.length).set(fold.separator);
    kernels.foldStrings(cursor, state, fold.separator.length);
  } else {
    const { fraction, denominator, form, unit, result } = fold;
    if (!kernels.foldQuantiles(cursor, state, fraction, denominator, form, unit, widthOf(storageOf(result))))
      throw new SpillwayError("OVERFLOW", fold.overflowMessage);
  }
}

/** Lays out the next groups at the place's `output`, which is `usual` unless one group's results are larger. */
function* beginOutput(turn: Turn<FoldSpec>, usual: Extent): Work {
  const { context, spec, place } = turn;
  let output = new FoldOutput(context.machine, yield* turn.nextGroups(), spec.folds);
  const { rows, bytes } = output.fit(usual.size);
  place.output = usual.address;
  if (bytes > usual.size) {
    const [largest] = spec.folds.toSorted((a, b) => output.resultBytes(b, 1) - output.resultBytes(a, 1));
    const purpose = `one group's value of "${largest.result.name}"`;
    yield* turn.reserve({ row: place.row, bytes, purpose });
    output = new FoldOutput(context.machine, yield* turn.nextGroups(), spec.folds);
    if (output.resultBytes(largest, 1) > MOST_RESULT_BYTES) {
      const limit = `A value can take ${formatBytes(MOST_RESULT_BYTES)}`;
      throw new SpillwayError("OVERFLOW", `${limit}, and ${purpose} is larger. Make the groups smaller.`);
    }
  }
  output.layOut({ address: place.output, size: bytes }, rows);
  Object.assign(place, { row: place.row + rows, outputRows: rows, group: 0 });
}

/**
 * The place's `group` is the first of the output that is not finished, and `begin` is where its rows begin in the
 * batch of values: below 0 if they began in an earlier batch.
 */
export const foldStep = stepBesideGroups<FoldSpec>("fold", (turn, next) => {
  const { context, spec, place } = turn;
  const { machine } = context;
  const { kernels } = machine;
  const kept = new Arena(turn.kept);
  const cursor = kept.take(FOLD_CURSOR_SIZE);
  const states = spec.folds.map((fold) => kept.take(stateBytes(fold)));
  const usual = kept.rest;
  return function* (batch, rows) {
    while (place.begin < rows) {
      if (place.group === place.outputRows) yield* beginOutput(turn, usual);
      const { output, outputRows, group } = place;
      const sizes = readColumn(machine, output, spec.sizes).values;
      place.group = kernels.setUpFoldCursor(cursor, sizes, group, outputRows, place.begin, rows);
      for (const [index, fold] of spec.folds.entries()) {
        const result = spec.firstResult + index;
        kernels.aimFoldCursor(cursor, batch, fold.column, fold.storage, output, fold.counts, result);
        apply(machine, fold, cursor, states[index]);
      }
      place.begin += kernels.sumCounts(sizes + group * widthOf(I64), place.group - group);
      if (place.group < outputRows) break;
      yield* next.push(output, outputRows);
      yield* output === usual.address ? context.checkpoint() : turn.release();
    }
    place.begin -= rows;
  };
});

/**
 * Adds a column to `groups` for each fold. `values` has the groups' rows, in the same order. Each group says
 * how many are its own, so no keys are compared, and a group of any size passes through a batch at a time.
 */
export function foldOperator(
  groups: Operator,
  values: Operator,
  { sizes, folds }: Omit<FoldSpec, "firstResult">,
  detail: string,
): Operator {
  return besideGroups(groups, values, {
    name: "Fold",
    detail,
    results: folds.map(({ result }) => result),
    code: foldStep,
    spec: { sizes, folds, firstResult: groups.schema.length },
    stateBytes: pieceSize(FOLD_CURSOR_SIZE) + total(folds, (fold) => pieceSize(stateBytes(fold))),
    hasResultOver: (machine, some, bytes) => new FoldOutput(machine, some, folds).hasResultOver(bytes),
  });
}
