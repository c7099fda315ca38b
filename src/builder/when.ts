import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Key, KeyNames, Operand, OperandFormula, OperandNames } from "../typing/arguments.ts";
import type { OneOf } from "../typing/formulas.ts";
import type { Alike, KeyNeeds, Written } from "../typing/needs.ts";
import { checkNoMore, keyNode, operandNode } from "./arguments.ts";
import { Expression } from "./expression.ts";
import { Unfinished } from "./parts.ts";
import { type Input, unboundMethod } from "./unbound.ts";

/** Among nothing but literals, a string is text. */
type Beside<Earlier, Last> = [Last] extends [number | bigint | boolean] ? OneOf<Earlier> : Earlier;

/** A condition that waits for its `then`. */
export class When<Formula, Names extends string> extends Unfinished {
  readonly #inputs: readonly Input[];

  /** @internal */
  constructor(earlier: readonly Input[], condition: unknown, surplus: readonly unknown[]) {
    super();
    checkNoMore("when", surplus, "Join conditions with and(), and give the value to then().");
    this.#inputs = [...earlier, keyNode("The condition of when()", condition)];
  }

  /**
   * The value where the condition is true. A bare string is a literal.
   *
   * @example
   * when(col("price").gt(100)).then("dear");
   */
  // biome-ignore lint/suspicious/noThenProperty: it is SQL's word, and awaiting it is refused below.
  then<Value extends Operand>(
    value: Value,
  ): Cases<Formula | OperandFormula<Value>, Names | OperandNames<Value> | Alike<Formula, Written<Value>>> {
    // A promise takes this for one of its own, and would wait for ever for its function to be called.
    if (typeof value === "function") {
      const problem =
        "then() takes a value, not a function, and when() cannot be awaited or returned from an async function";
      throw new SpillwayError("INVALID_QUERY", `${problem} before its then(value).`);
    }
    return new Cases([...this.#inputs, operandNode("The argument of then()", value)]);
  }
}

/** The value of the first true condition. As it stands, it is null where none is. */
export class Cases<Formula, Names extends string> extends Expression<OneOf<Formula | null>, Names> {
  readonly #inputs: readonly Input[];

  /** @internal */
  constructor(inputs: readonly Input[]) {
    super(unboundMethod("when", inputs));
    this.#inputs = inputs;
  }

  /**
   * A further condition, for the rows that no earlier one took.
   *
   * @example
   * when(col("price").gt(100)).then("dear").when(col("price").gt(10)).then("fair");
   */
  when<Condition extends Key>(
    condition: Condition,
    ...surplus: []
  ): When<Formula, Names | KeyNames<Condition> | KeyNeeds<Condition, "a boolean">> {
    return new When(this.#inputs, condition, surplus);
  }

  /**
   * The value where no condition is true. A bare string is a literal.
   *
   * @example
   * when(col("price").gt(100)).then("dear").otherwise("cheap");
   */
  otherwise<Value extends Operand>(
    value: Value,
  ): Expression<
    OneOf<Formula | OperandFormula<Value>>,
    Names | OperandNames<Value> | Alike<Beside<Formula, Value>, Written<Value>>
  > {
    const inputs = [...this.#inputs, operandNode("The argument of otherwise()", value)];
    return new Expression(unboundMethod("when", inputs));
  }
}

/**
 * Chooses a value by conditions, as SQL's `CASE` does. A branch cannot fail on rows that it is not chosen for.
 *
 * @example
 * orders.withColumns({ size: when(col("quantity").gt(100)).then("bulk").otherwise("retail") });
 */
export function when<Condition extends Key>(
  condition: Condition,
  ...surplus: []
): When<never, KeyNames<Condition> | KeyNeeds<Condition, "a boolean">> {
  return new When([], condition, surplus);
}
