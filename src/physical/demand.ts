// What is known of the consumer while a plan is lowered from the top down.

import type { Column, Expression } from "../../functions/expression.ts";
import type { Limit, Relation } from "../logical/relation.ts";

/** What the operators above ask of the one below. */
export interface Demand {
  /** The consumer takes dictionary codes in any column. */
  readonly allowCodes: boolean;
  /** A limit may stop it before its end. */
  readonly mayStopEarly: boolean;
  /** Its rows can reach the result, or the caller's function, before it has given them all. */
  readonly reaches: "nothing" | "result" | "function";
  /** Other rows get there before it starts, so it makes no difference that it takes all its input first. */
  readonly startsLate: boolean;
  /** The limit above, if each step on the way takes one row at a time. */
  readonly limit?: Limit;
  /** Those of a filter just above. */
  readonly conditions?: readonly Expression[];
}

export const OF_RESULT: Demand = {
  allowCodes: false,
  mayStopEarly: false,
  reaches: "result",
  startsLate: false,
};

/** Of an operator that takes every row before it gives one. */
export const OF_WHOLE_INPUT: Demand = {
  allowCodes: true,
  mayStopEarly: false,
  reaches: "nothing",
  startsLate: false,
};

function mayBeCodes({ type }: Column): boolean {
  return type.kind === "string" || type.kind === "binary";
}

/** What a relation asks of its input number `index`. */
export function demandOn(relation: Relation, index: number, { conditions: _, ...demand }: Demand): Demand {
  const { mayStopEarly, reaches, startsLate } = demand;
  const plain = { allowCodes: false, mayStopEarly, reaches, startsLate };
  // To find codes, a scan first reads every dictionary in its file.
  const computing = { ...demand, allowCodes: !mayStopEarly };
  switch (relation.kind) {
    case "compute":
      return computing;
    case "filter":
      return { ...computing, conditions: relation.conditions };
    case "limit":
      return { ...plain, mayStopEarly: true, limit: relation };
    case "call":
      return { ...plain, reaches: "function" };
    case "lookup":
    case "unpivot":
      return plain;
    case "repeat":
    case "number":
      return { ...plain, allowCodes: demand.allowCodes };
    case "union":
      return { ...plain, startsLate: startsLate || (index > 0 && reaches !== "nothing") };
    case "join": {
      if (relation.range) return plain;
      const hasTextKey = relation.keys.some((key) => mayBeCodes(index === 0 ? key.left : key.right));
      return { ...plain, allowCodes: (demand.allowCodes || !mayStopEarly) && !hasTextKey };
    }
    default:
      return startsLate ? { ...OF_WHOLE_INPUT, reaches, startsLate } : OF_WHOLE_INPUT;
  }
}
