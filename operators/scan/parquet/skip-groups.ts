// Rules out row groups by their statistics.

import { isDeepStrictEqual } from "node:util";
import { type DataType, fractionDigitsOf } from "../../../columns/types.ts";
import {
  type Bound,
  type ChunkStatistics,
  compareBounds,
  pastPrefix,
} from "../../../formats/parquet/file-footer.ts";
import type { Call, Expression, Value } from "../../../functions/expression.ts";
import type { SetOfValues } from "../../../functions/scalar/comparisons.ts";

interface TypedStatistics extends ChunkStatistics {
  readonly type: DataType;
}

/** Unset for a column that nothing is known of. */
export type StatisticsOf = (name: string) => TypedStatistics | undefined;

/** What a condition may be for some row of a group. */
interface Outcomes {
  readonly mayBeTrue: boolean;
  readonly mayBeFalse: boolean;
}

const UNKNOWN: Outcomes = { mayBeTrue: true, mayBeFalse: true };

/** The signs of "column minus constant" that satisfy each comparison. */
const SIGNS: Readonly<Record<string, readonly number[]>> = {
  eq: [0],
  ne: [-1, 1],
  lt: [-1],
  le: [-1, 0],
  gt: [1],
  ge: [0, 1],
};

function scaleOf(type: DataType): number | undefined {
  if (type.kind === "int") return 0;
  return type.kind === "decimal" ? type.scale : undefined;
}

/** The same value in another type; unset where that is not plain. */
function convert(bound: Bound | undefined, from: DataType, to: DataType): Bound | undefined {
  if (isDeepStrictEqual(from, to) || (from.kind === "float" && to.kind === "float" && to.bits === 64))
    return bound;
  if (bound instanceof Uint8Array) return to.kind === from.kind ? bound : undefined;
  if (typeof bound !== "bigint") return undefined;
  if (from.kind === "int" && to.kind === "float" && to.bits === 64)
    return Number.isSafeInteger(Number(bound)) ? Number(bound) : undefined;
  const [fromScale, toScale] =
    from.kind === "timestamp" && to.kind === "timestamp"
      ? [from, to].map(({ unit }) => fractionDigitsOf(unit))
      : [from, to].map(scaleOf);
  if (fromScale === undefined || toScale === undefined || toScale < fromScale) return undefined;
  return bound * 10n ** BigInt(toScale - fromScale);
}

/** For a column, or a wider form of one, with its bounds as values of `type`. */
function statisticsAs(
  type: DataType,
  operand: Expression,
  statisticsOf: StatisticsOf,
): ChunkStatistics | undefined {
  let found: TypedStatistics | undefined;
  if (operand.kind === "column") found = statisticsOf(operand.column.name);
  else if (operand.kind === "call" && ["widen", "toFloat"].includes(operand.operation)) {
    const [input] = operand.inputs;
    const narrow = statisticsAs(input.type, input, statisticsOf);
    found = narrow && { ...narrow, type: input.type };
  }
  return (
    found && {
      ...found,
      least: convert(found.least, found.type, type),
      greatest: convert(found.greatest, found.type, type),
    }
  );
}

/** The signs that a value of the chunk minus `value` may have. */
function signsAgainst(
  { mayHaveValues, mayHaveNaN, least, greatest }: ChunkStatistics,
  value: Value,
): number[] {
  if (!mayHaveValues || value === null) return [];
  const lowest = least === undefined ? -1 : compareBounds(least, value);
  const highest = greatest === undefined ? 1 : compareBounds(greatest, value);
  const signs = [-1, 0, 1].filter((sign) => sign >= lowest && sign <= highest);
  return mayHaveNaN ? [...signs, compareBounds(Number.NaN, value)] : signs;
}

export function mayLieBetween(
  statistics: ChunkStatistics,
  least: Value | undefined,
  greatest: Value | undefined,
): boolean {
  const reaches = (value: Value | undefined, sign: number): boolean =>
    value === undefined || value === null || signsAgainst(statistics, value).some((found) => found !== -sign);
  return statistics.mayHaveValues && reaches(least, 1) && reaches(greatest, -1);
}

function ofComparison({ operation, inputs }: Call, statisticsOf: StatisticsOf): Outcomes {
  const isFlipped = inputs[0].kind === "constant";
  const [operand, constant] = isFlipped ? inputs.toReversed() : inputs;
  if (constant.kind !== "constant") return UNKNOWN;
  const statistics = statisticsAs(constant.type, operand, statisticsOf);
  if (statistics === undefined) return UNKNOWN;
  if (statistics.mayHaveNaN && constant.type.kind !== "float") return UNKNOWN;
  const answers = signsAgainst(statistics, constant.value).map((sign) =>
    SIGNS[operation].includes(isFlipped ? -sign : sign),
  );
  return { mayBeTrue: answers.includes(true), mayBeFalse: answers.includes(false) };
}

function ofTest({ operation, inputs: [operand, other], detail }: Call, statisticsOf: StatisticsOf): Outcomes {
  const statistics = operand && statisticsAs(operand.type, operand, statisticsOf);
  if (statistics === undefined) return UNKNOWN;
  const { mayHaveNulls, mayHaveValues } = statistics;
  if (operation === "isNull") return { mayBeTrue: mayHaveNulls, mayBeFalse: mayHaveValues };
  if (operation === "isNotNull") return { mayBeTrue: mayHaveValues, mayBeFalse: mayHaveNulls };
  if (operation === "isIn") {
    const { least, greatest } = detail as SetOfValues;
    return { mayBeTrue: mayLieBetween(statistics, least, greatest), mayBeFalse: mayHaveValues };
  }
  if (operation !== "startsWith" || other?.kind !== "constant" || !(other.value instanceof Uint8Array))
    return UNKNOWN;
  return {
    mayBeTrue: mayLieBetween(statistics, other.value, pastPrefix(other.value)),
    mayBeFalse: mayHaveValues,
  };
}

function outcomesOf(condition: Expression, statisticsOf: StatisticsOf): Outcomes {
  if (condition.kind === "column") {
    const statistics = statisticsAs(condition.type, condition, statisticsOf);
    if (statistics === undefined) return UNKNOWN;
    return {
      mayBeTrue: signsAgainst(statistics, true).includes(0),
      mayBeFalse: signsAgainst(statistics, false).includes(0),
    };
  }
  if (condition.kind !== "call") return UNKNOWN;
  const { operation, inputs } = condition;
  if (Object.hasOwn(SIGNS, operation)) return ofComparison(condition, statisticsOf);
  if (operation !== "not" && operation !== "and" && operation !== "or")
    return ofTest(condition, statisticsOf);
  const [a, b] = inputs.map((input) => outcomesOf(input, statisticsOf));
  if (operation === "not") return { mayBeTrue: a.mayBeFalse, mayBeFalse: a.mayBeTrue };
  return operation === "and"
    ? { mayBeTrue: a.mayBeTrue && b.mayBeTrue, mayBeFalse: a.mayBeFalse || b.mayBeFalse }
    : { mayBeTrue: a.mayBeTrue || b.mayBeTrue, mayBeFalse: a.mayBeFalse && b.mayBeFalse };
}

/** False only if a row group's statistics show that none of its rows meets all the conditions. */
export function mayMatch(conditions: readonly Expression[], statisticsOf: StatisticsOf): boolean {
  return conditions.every((condition) => outcomesOf(condition, statisticsOf).mayBeTrue);
}
