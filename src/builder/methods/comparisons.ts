import { isUint8Array } from "node:util/types";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Operand } from "../../typing/arguments.ts";
import type { Alike, Written } from "../../typing/needs.ts";
import type { Expression } from "../expression.ts";
import { Computed } from "../parts.ts";
import { Calls, type Strict } from "./calls.ts";

type Compared<Formula, Names extends string, Other, Further = never> = Strict<
  boolean,
  Formula,
  Names | Alike<Formula, Written<Other>>,
  Other | Further
>;

function notNull(method: string, remedy: string, other: unknown): unknown {
  const value = other instanceof Computed ? other.node.parts.literal : other;
  if (value !== null) return other;
  throw new SpillwayError("INVALID_QUERY", `${method}(null) is never true. Use ${remedy}().`);
}

/** Strings and bytes can be iterated too, but each is one value. */
function isCollection(value: unknown): value is Iterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.iterator in value && !isUint8Array(value);
}

export abstract class Comparisons<Formula, Names extends string> extends Calls<Formula, Names> {
  /**
   * Whether the two are equal. A comparison with null is null, so test for that with `isNull`.
   *
   * @example
   * orders.filter(col("status").eq("open"));
   */
  eq<Other extends NonNullable<Operand>>(other: Other): Compared<Formula, Names, Other> {
    return this.call("eq", [notNull("eq", "isNull", other)]);
  }

  /**
   * Whether the two differ. It is null where either is, so a filter drops those rows.
   *
   * @example
   * orders.filter(col("billedTo").ne(col("shippedTo")));
   */
  ne<Other extends NonNullable<Operand>>(other: Other): Compared<Formula, Names, Other> {
    return this.call("ne", [notNull("ne", "isNotNull", other)]);
  }

  /**
   * Less than, in the order that `sort` uses.
   *
   * @example
   * orders.filter(col("orderDate").lt("2026-01-01"));
   */
  lt<Other extends Operand>(other: Other): Compared<Formula, Names, Other> {
    return this.call("lt", [other]);
  }

  /**
   * Less than or equal to.
   *
   * @example
   * orders.filter(col("quantity").le(24));
   */
  le<Other extends Operand>(other: Other): Compared<Formula, Names, Other> {
    return this.call("le", [other]);
  }

  /**
   * Greater than.
   *
   * @example
   * orders.filter(col("price").gt(100));
   */
  gt<Other extends Operand>(other: Other): Compared<Formula, Names, Other> {
    return this.call("gt", [other]);
  }

  /**
   * Greater than or equal to.
   *
   * @example
   * events.filter(col("at").ge(new Date("2026-01-01")));
   */
  ge<Other extends Operand>(other: Other): Compared<Formula, Names, Other> {
    return this.call("ge", [other]);
  }

  /**
   * Whether it is from `low` to `high`, both included.
   *
   * @example
   * orders.filter(col("discount").between(0.05, 0.07));
   */
  between<Low extends Operand, High extends Operand>(
    low: Low,
    high: High,
  ): Compared<Formula, Names | Alike<Formula, Written<Low>>, High, Low> {
    return this.call("between", [low, high]);
  }

  /**
   * Whether it equals one of the values, given as an array or any other iterable. There may be very many.
   *
   * @example
   * orders.filter(col("country").isIn(["NO", "SE", "DK"]));
   */
  isIn<Value extends Operand>(values: Iterable<Value> & object): Compared<Formula, Names, Value>;
  /**
   * Whether it equals one of the values.
   *
   * @example
   * orders.filter(col("status").isIn("open", "held"));
   */
  isIn<Values extends Operand[]>(...values: Values): Compared<Formula, Names, Values[number]>;
  isIn(...values: unknown[]): Expression {
    const [first] = values;
    return this.call("isIn", values.length === 1 && isCollection(first) ? Array.from(first) : values);
  }

  /**
   * Whether it is null. NaN is not.
   *
   * @example
   * orders.filter(col("shipDate").isNull());
   */
  isNull(): Expression<boolean, Names> {
    return this.call("isNull");
  }

  /**
   * Whether it has a value.
   *
   * @example
   * orders.filter(col("shipDate").isNotNull());
   */
  isNotNull(): Expression<boolean, Names> {
    return this.call("isNotNull");
  }
}
