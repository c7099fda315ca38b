// A window function is an expression of where a row lies among the sorted rows, and of what it looks up there.

import type { DataType } from "../columns/types.ts";
import { castTo } from "./casts/cast.ts";
import type { Expression } from "./expression.ts";
import { foldConstants } from "./fold.ts";
import { type Definition, wrongType } from "./operation.ts";
import { bindCall, callOrFold, type FunctionName } from "./registry.ts";
import { failure } from "./scalar/logic.ts";
import type { WindowSpelling } from "./spark-spelling.ts";
import { unify } from "./types/coercion.ts";
import { constantOf, literalAsText, literalOf } from "./types/constants.ts";
import { FLOAT64, INT64, isNumber } from "./types/exact-types.ts";

// Arithmetic on the numbers of rows, which are int64s.

type RowOperand = Expression | number;

/** More than any table has, and few enough that sums of these cannot overflow. */
export const BEYOND_ANY_ROW = 2 ** 52;

export function asRowNumber(operand: RowOperand): Expression {
  return typeof operand === "number" ? constantOf(INT64, BigInt(operand)) : operand;
}

function call(name: FunctionName, ...operands: RowOperand[]): Expression {
  return callOrFold(name, ...operands.map(asRowNumber));
}

export function plus(a: RowOperand, b: RowOperand): Expression {
  return call("add", a, b);
}

export function minus(a: RowOperand, b: RowOperand): Expression {
  return call("sub", a, b);
}

export function isLess(a: RowOperand, b: RowOperand): Expression {
  return call("lt", a, b);
}

/** Conditions and their results in turn, and then the result for other rows. */
export function when(...operands: RowOperand[]): Expression {
  return call("when", ...operands);
}

/** As `when`, but a branch that no row takes is never made, and so looks nothing up. */
export function choose(
  condition: Expression,
  ifTrue: () => Expression,
  otherwise: () => Expression,
): Expression {
  const known = foldConstants(condition);
  if (known.kind !== "constant") return when(condition, ifTrue(), otherwise());
  return known.value === true ? ifTrue() : otherwise();
}

export function lesser(a: RowOperand, b: RowOperand): Expression {
  return when(isLess(b, a), b, a);
}

export function greater(a: RowOperand, b: RowOperand): Expression {
  return when(isLess(a, b), b, a);
}

export function withinAnyTable(count: Expression): Expression {
  return greater(lesser(count, BEYOND_ANY_ROW), -BEYOND_ANY_ROW);
}

// The window functions.

/** Of rows, by their numbers. `end` is past the last. */
export interface RowRange {
  readonly start: Expression;
  readonly end: Expression;
}

/** The rows that a function counts: all, or with IGNORE NULLS those that have a value. */
export interface CountedRows {
  /** How many of them come before a row. */
  before(row: Expression): Expression;
  /** The row of the one that has so many before it. */
  rowOf(rank: Expression): Expression;
}

/** What a window function may ask of its row. */
export interface WindowRows {
  readonly position: Expression;
  partition(): RowRange;
  peers(): RowRange;
  /** In order, and more than one with EXCLUDE. A range may end before it starts. */
  frame(): RowRange[];
  /** How many groups of peers the partition has up to the row's own. */
  peerGroups(): Expression;
  counted(value: Expression): CountedRows;
  /** Null for a row of -1. */
  valueAt(value: Expression, row: Expression): Expression;
}

interface Entry extends Definition {
  /** What plans and the builder know it by. */
  readonly id: string;
  /** Checks the arguments, and gives them as `plan` takes them. One that gives a value of another row has that first. */
  readonly bind: (what: string, inputs: readonly Expression[]) => { type: DataType; inputs: Expression[] };
  readonly plan: (rows: WindowRows, inputs: readonly Expression[]) => Expression;
  readonly spark: WindowSpelling;
  readonly usesFrame?: boolean;
  /** It takes IGNORE NULLS. */
  readonly takesValue?: boolean;
  /** It gives peers one result, whatever their order. */
  readonly treatsPeersAlike?: boolean;
}

export interface WindowDefinition extends Entry {
  readonly id: WindowFunctionId;
}

const NO_ROW = -1;

function ofType(type: DataType): Entry["bind"] {
  return () => ({ type, inputs: [] });
}

function countOf(what: string, given: Expression): Expression {
  if (!isNumber(given.type) && given.type.kind !== "null") throw wrongType(what, "a whole number", given);
  return foldConstants(withinAnyTable(castTo(given, INT64)));
}

function sizeOf({ start, end }: RowRange): Expression {
  return minus(end, start);
}

export function rowsIn(ranges: readonly RowRange[]): Expression {
  return ranges.map((range) => greater(sizeOf(range), 0)).reduce(plus);
}

/** The row that has `skipped` others before it in the ranges, or -1. */
export function nthIn([range, ...others]: readonly RowRange[], skipped: Expression): Expression {
  const later = others.length > 0 ? nthIn(others, minus(skipped, rowsIn([range]))) : NO_ROW;
  return when(isLess(skipped, sizeOf(range)), plus(range.start, skipped), later);
}

function ranksOf(counted: CountedRows, { start, end }: RowRange): RowRange {
  return { start: counted.before(start), end: counted.before(end) };
}

/** @param skippedOf how many of the frame's rows come before the one that is wanted */
function fromFrame(
  rows: WindowRows,
  value: Expression,
  skippedOf: (frame: readonly RowRange[]) => Expression,
): Expression {
  const counted = rows.counted(value);
  const frame = rows.frame().map((range) => ranksOf(counted, range));
  const skipped = skippedOf(frame);
  return rows.valueAt(value, counted.rowOf(when(isLess(NO_ROW, skipped), nthIn(frame, skipped), NO_ROW)));
}

const bindValue: Entry["bind"] = (what, [value, ...counts]) => ({
  type: value.type,
  inputs: [value, ...counts.map((count) => countOf(what, count))],
});

const bindShift: Entry["bind"] = (what, [given, offset = literalOf(1), fallback]) => {
  const [value, ...other] = fallback
    ? unify(what, [given, literalAsText(fallback, given.type) ?? fallback])
    : [given];
  return { type: value.type, inputs: [value, countOf(what, offset), ...other] };
};

function shifted(
  rows: WindowRows,
  [value, offset, fallback]: readonly Expression[],
  sign: 1 | -1,
): Expression {
  const { position } = rows;
  const counted = rows.counted(value);
  const { start, end } = ranksOf(counted, rows.partition());
  const steps = foldConstants(sign > 0 ? offset : minus(0, offset));
  const back = (): Expression => plus(counted.before(position), steps);
  const ahead = (): Expression => plus(counted.before(plus(position, 1)), minus(steps, 1));
  const rank = choose(isLess(steps, 0), back, ahead);
  const other = (): Expression =>
    counted.rowOf(when(isLess(rank, start), NO_ROW, isLess(rank, end), rank, NO_ROW));
  const row = choose(bindCall("eq", [steps, literalOf(0)]), () => position, other);
  const found = rows.valueAt(value, row);
  if (fallback === undefined) return found;
  return when(bindCall("and", [isLess(row, 0), bindCall("isNotNull", [offset])]), fallback, found);
}

function shiftInSpark(sign: 1 | -1): WindowSpelling {
  return ({ inputs: [value, , fallback = "NULL"], countAt, ignoresNulls, over }) => {
    const steps = sign * countAt(1);
    const call = `${steps < 0 ? "lag" : "lead"}(${value}, ${Math.abs(steps)}, ${fallback})`;
    return steps === 0 ? value : `${call}${ignoresNulls ? " IGNORE NULLS" : ""}${over}`;
  };
}

function ntile(rows: WindowRows, [given]: readonly Expression[]): Expression {
  const partition = rows.partition();
  const count = when(
    isLess(given, 1),
    failure("ntile() needs at least 1 tile.", INT64, rows.position),
    given,
  );
  const [size, before] = [sizeOf(partition), minus(rows.position, partition.start)];
  const [small, large] = [bindCall("intDiv", [size, count]), bindCall("mod", [size, count])];
  const isInLarge = isLess(before, bindCall("mul", [large, plus(small, 1)]));
  const inLarge = bindCall("intDiv", [before, plus(small, 1)]);
  return plus(when(isInLarge, inLarge, bindCall("intDiv", [minus(before, large), small])), 1);
}

export const WINDOW_FUNCTIONS = [
  {
    id: "rowNumber",
    spark: "row_number",
    names: ["row_number"],
    arity: [0, 0],
    doc: "The row's place in its partition, from 1.",
    bind: ofType(INT64),
    plan: (rows) => plus(minus(rows.position, rows.partition().start), 1),
  },
  {
    id: "rank",
    spark: "rank",
    names: ["rank"],
    arity: [0, 0],
    doc: "The place of its first peer, so ties leave gaps.",
    bind: ofType(INT64),
    plan: (rows) => plus(minus(rows.peers().start, rows.partition().start), 1),
    treatsPeersAlike: true,
  },
  {
    id: "denseRank",
    spark: "dense_rank",
    names: ["dense_rank", "rank_dense"],
    arity: [0, 0],
    doc: "The same without gaps.",
    bind: ofType(INT64),
    plan: (rows) => rows.peerGroups(),
    treatsPeersAlike: true,
  },
  {
    id: "percentRank",
    spark: "percent_rank",
    names: ["percent_rank"],
    arity: [0, 0],
    doc: "The share of the partition's other rows that come before its peers, from 0 to 1.",
    bind: ofType(FLOAT64),
    plan: (rows) =>
      bindCall("div", [
        minus(rows.peers().start, rows.partition().start),
        greater(minus(sizeOf(rows.partition()), 1), 1),
      ]),
    treatsPeersAlike: true,
  },
  {
    id: "cumeDist",
    spark: "cume_dist",
    names: ["cume_dist"],
    arity: [0, 0],
    doc: "The share of the partition's rows that are its peers or come before them.",
    bind: ofType(FLOAT64),
    plan: (rows) =>
      bindCall("div", [minus(rows.peers().end, rows.partition().start), sizeOf(rows.partition())]),
    treatsPeersAlike: true,
  },
  {
    id: "ntile",
    spark: ({ countAt, over }) => (countAt(0) > 0 ? `ntile(${countAt(0)})${over}` : undefined),
    names: ["ntile"],
    arity: [1, 1],
    doc: "Which of `n` nearly equal parts of the partition has the row, from 1. The larger parts come first.",
    bind: (what, [count]) => ({ type: INT64, inputs: [countOf(what, count)] }),
    plan: ntile,
  },
  {
    id: "lag",
    spark: shiftInSpark(-1),
    names: ["lag"],
    arity: [1, 3],
    doc: "The value `n` rows before, by default 1. Where the partition has no such row, the third argument or null.",
    bind: bindShift,
    plan: (rows, inputs) => shifted(rows, inputs, -1),
    takesValue: true,
  },
  {
    id: "lead",
    spark: shiftInSpark(1),
    names: ["lead"],
    arity: [1, 3],
    doc: "The same, `n` rows after.",
    bind: bindShift,
    plan: (rows, inputs) => shifted(rows, inputs, 1),
    takesValue: true,
  },
  {
    id: "firstValue",
    spark: ({ inputs, place, over }) => `min_by(${inputs[0]}, ${place()})${over}`,
    names: ["first_value"],
    arity: [1, 1],
    doc: "The value in the frame's first row.",
    bind: bindValue,
    plan: (rows, [value]) => fromFrame(rows, value, () => constantOf(INT64, 0n)),
    usesFrame: true,
    takesValue: true,
  },
  {
    id: "lastValue",
    spark: ({ inputs, place, over }) => `max_by(${inputs[0]}, ${place()})${over}`,
    names: ["last_value"],
    arity: [1, 1],
    doc: "The value in its last row, which by default is the row's last peer.",
    bind: bindValue,
    plan: (rows, [value]) => fromFrame(rows, value, (frame) => minus(rowsIn(frame), 1)),
    usesFrame: true,
    takesValue: true,
  },
  {
    id: "nthValue",
    spark: ({ inputs: [value, n], isAlike, place, listed, over }) =>
      isAlike
        ? `max_by(${value}, IF(${place()} = ${n}, 1, NULL))${over}`
        : `get(${listed()}, try_cast(${n} - 1 AS INT))`,
    names: ["nth_value"],
    arity: [2, 2],
    doc: "The value in its row number `n`, from 1, or null if it has none.",
    bind: bindValue,
    plan: (rows, [value, place]) => fromFrame(rows, value, () => minus(place, 1)),
    usesFrame: true,
    takesValue: true,
  },
] as const satisfies readonly Entry[];

export type WindowFunctionId = (typeof WINDOW_FUNCTIONS)[number]["id"];

const BY_ID = Object.fromEntries(WINDOW_FUNCTIONS.map((entry) => [entry.id, entry]));

export function windowFunctionWithId(id: WindowFunctionId): WindowDefinition {
  return BY_ID[id];
}
