// The builder's window functions. Each is finished by `over()`, which says what its partition and its order are.

import type { WindowFunctionId } from "../functions/windows.ts";
import { checkNoMore, keyNode, operandNode } from "./builder/arguments.ts";
import { WindowFunction } from "./builder/over.ts";
import { Computed } from "./builder/parts.ts";
import type { UnboundInput } from "./builder/unbound.ts";
import { invalid } from "./options/check.ts";
import type { NullIf, NullIfEmpty } from "./typing/formulas.ts";
import type {
  Alike,
  KeyFormula,
  KeyNames,
  KeyOperand,
  Operand,
  OperandFormula,
  OperandNames,
  OperandNeeds,
  Written,
} from "./typing/needs.ts";
import type { Int64 } from "./typing/values.ts";

type Counting = number | Computed;

type Shifted<Of, Count, Default> = WindowFunction<
  KeyFormula<Of> | OperandFormula<Default> | NullIf<OperandFormula<Count>>,
  | KeyNames<Of>
  | OperandNames<Count | Default>
  | OperandNeeds<Count, "a number">
  | Alike<KeyFormula<Of>, Written<Default>>
>;

function countNode(name: WindowFunctionId, count: unknown, least = -Infinity): UnboundInput {
  if (count instanceof Computed) return count.node;
  if (typeof count === "number" && Number.isSafeInteger(count) && count >= least) return count;
  throw invalid(
    `The count of ${name}()`,
    `an expression or a whole number${least > -Infinity ? `, ${least} or more` : ""}`,
    count,
  );
}

function ranking(name: WindowFunctionId, surplus: readonly unknown[]): WindowFunction<never, never> {
  checkNoMore(name, surplus, "What it ranks by is the orderBy of over().");
  return new WindowFunction(name);
}

function shifting(
  name: "lag" | "lead",
  value: unknown,
  count: unknown = 1,
  fallback: unknown,
): WindowFunction<never, never> {
  const operands = [keyNode(`The first argument of ${name}()`, value), countNode(name, count)];
  if (fallback !== undefined) operands.push(operandNode(`The default of ${name}()`, fallback));
  return new WindowFunction(name, operands);
}

/**
 * The row's place in its partition, from 1.
 *
 * @example
 * orders.withColumns({ nth: rowNumber().over({ partitionBy: "customer", orderBy: "orderDate" }) });
 */
export function rowNumber(...surplus: []): WindowFunction<Int64, never> {
  return ranking("rowNumber", surplus);
}

/**
 * The place of the first row that ties with it, so ties leave gaps.
 *
 * @example
 * orders.withColumns({ place: rank().over({ orderBy: desc("price") }) });
 */
export function rank(...surplus: []): WindowFunction<Int64, never> {
  return ranking("rank", surplus);
}

/**
 * As `rank`, without gaps.
 *
 * @example
 * orders.withColumns({ place: denseRank().over({ orderBy: desc("price") }) });
 */
export function denseRank(...surplus: []): WindowFunction<Int64, never> {
  return ranking("denseRank", surplus);
}

/**
 * The share of the partition's other rows that come before it and do not tie with it, from 0 to 1.
 *
 * @example
 * orders.withColumns({ dearerThan: percentRank().over({ orderBy: "price" }) });
 */
export function percentRank(...surplus: []): WindowFunction<number, never> {
  return ranking("percentRank", surplus);
}

/**
 * The share of the partition's rows that come before it or tie with it.
 *
 * @example
 * orders.filter(cumeDist().over({ orderBy: "price" }).gt(0.99));
 */
export function cumeDist(...surplus: []): WindowFunction<number, never> {
  return ranking("cumeDist", surplus);
}

/**
 * Which of `count` nearly equal parts of the partition has the row, from 1. The larger parts come first.
 *
 * @example
 * orders.withColumns({ quartile: ntile(4).over({ orderBy: "price" }) });
 */
export function ntile<Count extends Counting>(
  count: Count,
): WindowFunction<
  Int64 | NullIf<OperandFormula<Count>>,
  OperandNames<Count> | OperandNeeds<Count, "a number">
> {
  return new WindowFunction("ntile", [countNode("ntile", count, 1)]);
}

/**
 * The value `count` rows before, by default 1. Where the partition has no such row, `fallback` or null.
 *
 * @example
 * orders.withColumns({ previous: lag("orderDate").over({ partitionBy: "customer", orderBy: "orderDate" }) });
 */
export function lag<Of extends KeyOperand, Count extends Counting = number, Default extends Operand = null>(
  value: Of,
  count?: Count,
  fallback?: Default,
): Shifted<Of, Count, Default> {
  return shifting("lag", value, count, fallback);
}

/**
 * The value `count` rows after, by default 1. Where the partition has no such row, `fallback` or null.
 *
 * @example
 * orders.withColumns({ next: lead("price", 1, 0).over({ partitionBy: "customer", orderBy: "orderDate" }) });
 */
export function lead<Of extends KeyOperand, Count extends Counting = number, Default extends Operand = null>(
  value: Of,
  count?: Count,
  fallback?: Default,
): Shifted<Of, Count, Default> {
  return shifting("lead", value, count, fallback);
}

/**
 * The value in the frame's first row.
 *
 * @example
 * orders.withColumns({ first: firstValue("price").over({ partitionBy: "customer", orderBy: "orderDate" }) });
 */
export function firstValue<Of extends KeyOperand>(
  value: Of,
): WindowFunction<KeyFormula<Of> | NullIfEmpty, KeyNames<Of>> {
  return new WindowFunction("firstValue", [keyNode("The argument of firstValue()", value)]);
}

/**
 * The value in the frame's last row. Without a frame, that is the last row that ties with this one.
 *
 * @example
 * orders.withColumns({ last: lastValue("price").over({ orderBy: "orderDate", rows: [0, Infinity] }) });
 */
export function lastValue<Of extends KeyOperand>(
  value: Of,
): WindowFunction<KeyFormula<Of> | NullIfEmpty, KeyNames<Of>> {
  return new WindowFunction("lastValue", [keyNode("The argument of lastValue()", value)]);
}

/**
 * The value in the frame's row number `count`, from 1, or null if it has none.
 *
 * @example
 * orders.withColumns({ second: nthValue("price", 2).over({ partitionBy: "customer" }) });
 */
export function nthValue<Of extends KeyOperand, Count extends Counting>(
  value: Of,
  count: Count,
): WindowFunction<
  KeyFormula<Of> | null,
  KeyNames<Of> | OperandNames<Count> | OperandNeeds<Count, "a number">
> {
  return new WindowFunction("nthValue", [
    keyNode("The first argument of nthValue()", value),
    countNode("nthValue", count, 1),
  ]);
}
