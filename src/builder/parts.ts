// What the builder's functions give and its verbs take. Each wraps a piece of a plan, and shows the compiler the
// `Names` of the columns that it reads and the `Formula` of its value: see typing/formulas.ts.

import { SpillwayError } from "../../errors/spillway-error.ts";
import type { AggregateDefinition } from "../../functions/aggregate/named.ts";
import type { Unchecked } from "../typing/values.ts";
import type { Unbound } from "./unbound.ts";

/** @internal */
export interface UnboundAggregate {
  /** As the caller spells it. */
  readonly called: string;
  readonly definition: AggregateDefinition;
  readonly inputs: readonly Unbound[];
  readonly distinct?: boolean;
}

/** @internal */
export interface UnboundOrder {
  readonly expression: Unbound;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

declare const types: unique symbol;

/** An expression without its methods. */
export class Computed<Formula = unknown, Names extends string = Unchecked> {
  declare readonly [types]: { names: Names; expression: Formula };
  /** @internal */
  readonly node: Unbound;

  /** @internal */
  constructor(node: Unbound) {
    this.node = node;
  }

  /** @internal Otherwise `col("a") > 1` would quietly be false. */
  [Symbol.toPrimitive](hint: string): string {
    const text = this.node.text;
    if (hint === "string") return text;
    const remedy = "Use its methods, such as gt() and add().";
    throw new SpillwayError("INVALID_QUERY", `JavaScript's operators do not work on ${text}. ${remedy}`);
  }
}

/** An aggregate without its methods. */
export class Aggregating<Formula = unknown, Names extends string = Unchecked> {
  declare readonly [types]: { names: Names; aggregate: Formula };
  /** @internal */
  readonly node: UnboundAggregate;

  /** @internal */
  constructor(node: UnboundAggregate) {
    this.node = node;
  }
}

/** What to sort by, with its direction and the place of its nulls. */
export class SortKey<Names extends string = Unchecked> {
  declare readonly [types]: { names: Names; sortKey: true };
  /** @internal */
  readonly node: UnboundOrder;

  /** @internal */
  constructor(node: UnboundOrder) {
    this.node = node;
  }
}

/** A `when()` without its methods. */
export class Unfinished {}

/** A window function without its methods. */
export class Windowless {}
