// Splits an aggregate into a partial and a final one, for grouping sets and pivots.

import { MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import { meanOf } from "../../functions/aggregate/operations.ts";
import { aggregateType, sumMayOverflow } from "../../functions/aggregates.ts";
import { castTo } from "../../functions/casts/cast.ts";
import type { Column, Expression } from "../../functions/expression.ts";
import { newColumn, referenceTo } from "../../functions/expression.ts";
import type { AggregateCall } from "../logical/relation.ts";
import { AddedColumns } from "../logical/table.ts";

/** Holds any 64-bit integer. A part of a sum of those may overflow where the whole does not. */
const WIDE_INTEGER = { kind: "decimal", precision: 20, scale: 0 } as const;
const WIDEST_INTEGER = { ...WIDE_INTEGER, precision: MAX_DECIMAL_PRECISION };

/**
 * Whether its result follows exactly from those of parts of a group.
 *
 * @param partsAreGroups the query asks for each part's result too, so a sum that overflows there is its error anyway
 */
export function splits(
  { function: name, distinct, argument }: AggregateCall,
  partsAreGroups = false,
): boolean {
  if (["min", "max", "anyValue", "minByFirst", "maxByFirst"].includes(name)) return true;
  if (distinct) return false;
  const fits = !(argument?.type.kind === "decimal" && sumMayOverflow(argument.type));
  return name === "count" || (name === "sum" && (fits || partsAreGroups)) || (name === "avg" && fits);
}

/** The calls of two aggregates: one of parts of the groups, and one that puts those parts together. */
export class TwoSteps {
  /** What the first reads. */
  readonly below = new AddedColumns();
  readonly first: AggregateCall[] = [];
  readonly second: AggregateCall[] = [];
  /** The results that are computed from those of the second. */
  readonly finished = new Map<Column, Expression>();

  addFirst(call: AggregateCall): Column {
    const result = newColumn(call.result.name, aggregateType(call.function, call.argument, call.parameter));
    this.first.push({ ...call, result });
    return result;
  }

  /** For a call that `splits`. */
  add(call: AggregateCall): void {
    const { result, function: name, argument: given } = call;
    const widens =
      (name === "sum" || name === "avg") && given?.type.kind === "int" && sumMayOverflow(given.type);
    const argument = widens ? this.below.columnFor(castTo(referenceTo(given), WIDE_INTEGER)) : given;
    if (name === "avg") {
      const sum = this.#addBoth({ result, function: "sum", argument });
      const count = this.#addBoth({ result, function: "count", argument });
      this.finished.set(result, meanOf(sum.type.kind === "int" ? castTo(sum, WIDEST_INTEGER) : sum, count));
    } else if (widens) this.finished.set(result, castTo(this.#addBoth({ ...call, argument }), result.type));
    else this.#addBoth(call, result);
  }

  #addBoth(call: AggregateCall, wanted?: Column): Expression {
    const argument = this.addFirst(call);
    const result = wanted ?? newColumn(argument.name, argument.type);
    this.second.push({ result, function: call.function === "count" ? "sum" : call.function, argument });
    return referenceTo(result);
  }
}
