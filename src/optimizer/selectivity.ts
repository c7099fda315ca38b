import type { DataType } from "../../columns/types.ts";
import { conjunctsOf } from "../../functions/conjuncts.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  inputsOf,
  operationOf,
  sizeOf,
} from "../../functions/expression.ts";
import type { SetOfValues } from "../../functions/scalar/is-in.ts";
import type { Spread } from "../../operators/scan/spread.ts";
import { comparisonIn } from "./comparisons.ts";

// Guesses what share of the rows meets some conditions. Values are taken to be spread evenly.

interface Facts {
  spreadOf(column: Column): Spread | undefined;
  distinctIn(value: Expression): number;
}

type SpreadOf = Facts["spreadOf"];

/** For a column that nothing is known of. */
const GUESSES: Readonly<Record<string, number>> = {
  eq: 0.1,
  isNull: 0.1,
  isIn: 0.2,
  like: 0.15,
  hasParts: 0.15,
  contains: 0.15,
  startsWith: 0.15,
  endsWith: 0.15,
  ne: 0.9,
  isNotNull: 0.9,
};
const USUAL_GUESS = 0.4;
/** Many conditions are seldom independent, and a few values often fill most rows. */
const LEAST_SHARE = 0.001;
const MOST_PARTS = 10_000;

/** A column that is compared with a constant, and the part of its range, from 0 to 1, that passes. */
interface Stretch {
  readonly column: Column;
  readonly from: number;
  readonly to: number;
}

/** What a stored 1 is worth. Unset for a type whose stored values are not compared across types. */
function unitOf(type: DataType): number | undefined {
  if (type.kind === "decimal") return 10 ** -type.scale;
  return type.kind === "int" || type.kind === "float" ? 1 : undefined;
}

function columnOf(operand: Expression): Column | undefined {
  if (operand.kind === "column") return operand.column;
  return operationOf(operand) === "widen" ? columnOf(inputsOf(operand)[0]) : undefined;
}

/** The column and the constant of a comparison, the constant as the column would store it. */
function comparedIn(
  condition: Expression,
): { column: Column; value: number; isFlipped: boolean } | undefined {
  const inputs = inputsOf(condition);
  const isFlipped = inputs[0]?.kind === "constant";
  const [operand, constant] = isFlipped ? inputs.toReversed() : inputs;
  const column = constant?.kind === "constant" ? columnOf(operand) : undefined;
  if (column === undefined || constant.kind !== "constant") return undefined;
  const scale =
    operand.kind === "column"
      ? 1
      : (unitOf(constant.type) ?? Number.NaN) / (unitOf(column.type) ?? Number.NaN);
  const isNumeric = typeof constant.value === "bigint" || typeof constant.value === "number";
  return { column, value: isNumeric ? Number(constant.value) * scale : Number.NaN, isFlipped };
}

function stretchOf(condition: Expression, spreadOf: SpreadOf): Stretch | undefined {
  const operation = operationOf(condition) ?? "";
  const compared = ["lt", "le", "gt", "ge"].includes(operation) ? comparedIn(condition) : undefined;
  const range = compared && spreadOf(compared.column)?.range;
  if (!compared || !range) return undefined;
  const { column, value, isFlipped } = compared;
  const keepsLower = operation.startsWith("l") !== isFlipped;
  const step = column.type.kind === "float" ? 0 : 1;
  const edge = value + (keepsLower === operation.endsWith("e") ? step : 0);
  const cut = Math.min(Math.max((edge - range[0]) / (range[1] + step - range[0]), 0), 1);
  if (Number.isNaN(cut)) return undefined;
  return keepsLower ? { column, from: 0, to: cut } : { column, from: cut, to: 1 };
}

function distinctIn(column: Column | undefined, spreadOf: SpreadOf): number | undefined {
  const { distinct, range } = (column && spreadOf(column)) ?? {};
  // A date or a decimal may use few of the values in its range.
  return distinct ?? (range && column?.type.kind === "int" ? range[1] - range[0] + 1 : undefined);
}

function shareOf(condition: Expression, facts: Facts): number {
  const operation = operationOf(condition) ?? "";
  const inputs = inputsOf(condition);
  if (sizeOf(condition) > MOST_PARTS) return USUAL_GUESS;
  if (operation === "not") return 1 - shareOfAll(inputs, facts);
  if (operation === "or")
    return 1 - inputs.reduce((rest, input) => rest * (1 - shareOfAll([input], facts)), 1);
  if (operation === "isIn" && condition.kind === "call") {
    const distinct = distinctIn(columnOf(inputs[0]), facts.spreadOf);
    if (distinct) return Math.min((condition.detail as SetOfValues).count / distinct, 1);
  }
  if (operation === "eq" || operation === "ne") {
    const distinct = distinctIn(comparedIn(condition)?.column, facts.spreadOf);
    if (distinct) return operation === "eq" ? 1 / distinct : 1 - 1 / distinct;
  }
  return GUESSES[operation] ?? USUAL_GUESS;
}

/** Bounds on one column narrow one stretch of it. All else is taken to be independent. */
function shareOfAll(conditions: readonly Expression[], facts: Facts): number {
  const stretches = new Map<Column, Omit<Stretch, "column">>();
  let share = 1;
  for (const condition of conditions.flatMap((whole) => conjunctsOf(whole))) {
    const stretch = stretchOf(condition, facts.spreadOf);
    if (stretch) {
      const { from, to } = stretches.get(stretch.column) ?? stretch;
      stretches.set(stretch.column, { from: Math.max(from, stretch.from), to: Math.min(to, stretch.to) });
    } else share *= shareOf(condition, facts);
  }
  for (const { from, to } of stretches.values()) share *= Math.max(to - from, 0);
  return share;
}

/** For an equality of two columns, which joins the tables that they come from. */
function shareOfKey(condition: Expression, facts: Facts): number | undefined {
  const found = comparisonIn(condition);
  const sides = found?.operator === "eq" ? [found.left, found.right] : [];
  if (sides.length === 0 || sides.some((side) => columnsIn(side).length === 0)) return undefined;
  return 1 / Math.min(...sides.map(facts.distinctIn));
}

export function selectivityOf(conditions: readonly Expression[], facts: Facts): number {
  const keyShares = conditions.map((condition) => shareOfKey(condition, facts));
  const others = conditions.filter((_, index) => keyShares[index] === undefined);
  return keyShares.reduce<number>(
    (share, own) => share * (own ?? 1),
    Math.max(shareOfAll(others, facts), LEAST_SHARE),
  );
}
