import { checkColumnName, toType } from "../options/check.ts";
import type { MapOptions } from "../options/function-options.ts";
import { mappedFunction } from "../options/function-options.ts";
import type { FieldOf } from "../typing/formulas.ts";
import type { Needs } from "../typing/needs.ts";
import type { NullFrom, Unchecked, ValueOfType } from "../typing/values.ts";
import type { Strict } from "./methods/calls.ts";
import { EverydayMethods } from "./methods/everyday.ts";
import { type Unbound, unboundCast, unboundMap } from "./unbound.ts";

/**
 * A value for each row. It is immutable, and belongs to no query. In its methods, a bare string is a literal.
 *
 * @example
 * const net = col("price").mul(lit(1).sub(col("discount")));
 * orders.filter(net.gt(100)).aggregate({ revenue: sum(net) });
 */
export class Expression<Formula = unknown, Names extends string = Unchecked> extends EverydayMethods<
  Formula,
  Names
> {
  /**
   * The value as another type. One that does not fit fails the query.
   *
   * @example
   * orders.withColumns({ price: col("price").cast("decimal(12,2)") });
   */
  cast<Type extends string>(type: Type): Strict<ValueOfType<Type>, Formula, Names> {
    return this.wrap(unboundCast(this.node, toType("The type of cast()", type)));
  }

  /**
   * A field of a struct, or the value that a map has for this key. Null where there is none.
   *
   * @example
   * events.groupBy({ country: col("user").field("address").field("country") });
   */
  field<Name extends string>(
    name: Name,
  ): Expression<FieldOf<Formula, Name>, Names | Needs<Formula, "a struct or a map">> {
    checkColumnName("The argument of field()", name);
    return this.call("field", [name]);
  }

  /**
   * Runs a function on each value that is not null, on the calling thread. It returns or promises a value of `type`, or null.
   *
   * @example
   * visits.withColumns({ host: col("url").map((url) => new URL(url).host, "string") });
   */
  map<Type extends string, Result>(
    fn: (value: Unchecked) => Result,
    type: Type,
    options: MapOptions = {},
  ): Strict<ValueOfType<Type> | NullFrom<Result>, Formula, Names> {
    return this.wrap(unboundMap([this.node], { ...mappedFunction(fn, type, options), skipsNulls: true }));
  }

  /** @internal */
  protected wrap(node: Unbound): Expression<never, never> {
    return new Expression(node);
  }
}
