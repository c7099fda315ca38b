import type { Operand } from "../../typing/arguments.ts";
import { checkSome } from "../arguments.ts";
import type { Expression } from "../expression.ts";
import type { Taking } from "./calls.ts";
import { Comparisons } from "./comparisons.ts";

export abstract class Logic<Formula, Names extends string> extends Comparisons<Formula, Names> {
  /**
   * False if any is false, and otherwise null if any is null.
   *
   * @example
   * orders.filter(col("paid").and(col("price").gt(100)));
   */
  and<Others extends Operand[]>(
    ...others: Others
  ): Taking<"a boolean", boolean, Formula, Names, Others[number]> {
    return this.#connect("and", others);
  }

  /**
   * True if any is true, and otherwise null if any is null.
   *
   * @example
   * orders.filter(col("urgent").or(col("price").gt(100)));
   */
  or<Others extends Operand[]>(
    ...others: Others
  ): Taking<"a boolean", boolean, Formula, Names, Others[number]> {
    return this.#connect("or", others);
  }

  /**
   * The opposite. That of null is null.
   *
   * @example
   * orders.filter(col("country").isIn(["NO", "SE"]).not());
   */
  not(): Taking<"a boolean", boolean, Formula, Names> {
    return this.call("not");
  }

  #connect(name: "and" | "or", others: readonly Operand[]): Expression<never, never> {
    checkSome(name, "condition", others);
    return this.call(name, others);
  }
}
