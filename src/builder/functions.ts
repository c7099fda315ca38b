// The functions that begin an expression: `col`, `lit`, `when`, `call` and their like.

import { SpillwayError } from "../../errors/spillway-error.ts";
import { functionNamed } from "../../functions/names.ts";
import { applyFunction, checkArity } from "../../functions/registry.ts";
import type { Literal } from "../../functions/types/constants.ts";
import { checkColumnName, checkText, invalid } from "../options/check.ts";
import { type MapOptions, mappedFunction } from "../options/function-options.ts";
import type { ColumnValue, FirstOf, OneOf } from "../typing/formulas.ts";
import type {
  Alike,
  AllAlike,
  KeyNames,
  KeyNeeds,
  KeyOperand,
  Operand,
  OperandFormula,
  OperandNames,
  Spelt,
  Written,
} from "../typing/needs.ts";
import type { NullFrom, Unchecked, ValueOfLiteral, ValueOfType } from "../typing/values.ts";
import { checkNoMore, checkSome, keyNode, misplaced, operandNode, toLiteral } from "./arguments.ts";
import { Expression } from "./expression.ts";
import { Aggregate, WindowFunction } from "./over.ts";
import { Unfinished } from "./parts.ts";
import {
  Unbound,
  type UnboundInput,
  unboundCall,
  unboundColumn,
  unboundLiteral,
  unboundMap,
  unboundMethod,
  unboundRegistered,
} from "./unbound.ts";

/**
 * A column. The name is taken whole: for a field of a struct, use `field`.
 *
 * @example
 * orders.filter(col("price").gt(100));
 */
export function col<Name extends string>(name: Name): Expression<ColumnValue<Name>, Spelt<Name>> {
  checkColumnName("The argument of col()", name);
  return new Expression(unboundColumn(name));
}

/**
 * The same value for every row. A number or string takes the type of what it meets, if that holds it exactly.
 *
 * On its own, a number is int64 if it is a safe integer and otherwise float64, and a bigint is int64, uint64 or a
 * decimal. In a comparison or a branch, a string may spell a number, a date, a timestamp, a time, a duration or a
 * UUID. Beside a float32, a number is the nearest float32.
 *
 * @example
 * orders.withColumns({ source: lit("web"), share: lit(1).sub(col("discount")) });
 */
export function lit<Value extends Literal>(value: Value): Expression<ValueOfLiteral<Value>, never> {
  return new Expression(unboundLiteral(toLiteral("The argument of lit()", value)));
}

/** A bare string could be a column as well as a literal. */
type Unambiguous = Exclude<Operand, string>;

function callOn(name: "coalesce" | "concat", values: readonly unknown[]): Expression<never, never> {
  checkSome(name, "value", values);
  const inputs = values.map((value) => {
    if (typeof value !== "string") return operandNode(`Each argument of ${name}()`, value);
    const text = JSON.stringify(value);
    const problem = `${name}() cannot tell whether ${text} is a column or text.`;
    throw new SpillwayError("INVALID_QUERY", `${problem} Write col(${text}) or lit(${text}).`);
  });
  return new Expression(unboundMethod(name, inputs));
}

/**
 * The first of the values that is not null. A bare string is refused, since it could mean `col` or `lit`.
 *
 * @example
 * people.withColumns({ name: coalesce(col("nickname"), col("name"), lit("unknown")) });
 */
export function coalesce<Values extends Unambiguous[]>(
  ...values: Values
): Expression<
  FirstOf<{ [Index in keyof Values]: OperandFormula<Values[Index]> }>,
  OperandNames<Values[number]> | AllAlike<Values>
> {
  return callOn("coalesce", values);
}

/**
 * The values as text, one after another. Nulls are left out. A bare string is refused, as in `coalesce`.
 *
 * @example
 * people.withColumns({ name: concat(col("first"), lit(" "), col("last")) });
 */
export function concat<Values extends Unambiguous[]>(
  ...values: Values
): Expression<string, OperandNames<Values[number]>> {
  return callOn("concat", values);
}

/**
 * Runs a function on the values of several columns in each row, nulls too, on the calling thread. It may be async.
 *
 * @example
 * trips.withColumns({ km: map(["from", "to"], (from, to) => distance(from, to), "float64") });
 */
export function map<const Columns extends readonly KeyOperand[], Type extends string, Result>(
  columns: Columns,
  fn: (...values: Unchecked[]) => Result,
  type: Type,
  options: MapOptions = {},
): Expression<ValueOfType<Type> | NullFrom<Result>, KeyNames<Columns[number]>> {
  if (!Array.isArray(columns)) throw invalid("The columns of map()", "an array", columns);
  const inputs = Array.from(columns, (column) => keyNode("Each column in map()", column));
  return new Expression(unboundMap(inputs, mappedFunction(fn, type, options)));
}

/** Its name may as well be a misspelt aggregate or window function. */
class RegisteredCall extends Expression {
  over(): never {
    throw misplaced("What over() follows", "an aggregate or a window function", this);
  }
}

/**
 * Any function that SQL has, built in or registered, by its name there. A bare string is a literal. An aggregate
 * belongs in `aggregate()`, or takes `over()` as a window function does.
 *
 * @example
 * orders.withColumns({ paid: call("least", col("price"), col("cap")) });
 */
export function call<Values extends Operand[]>(
  name: string,
  ...values: Values
): Expression<unknown, OperandNames<Values[number]>> & Aggregate<unknown, OperandNames<Values[number]>>;
export function call(name: string, ...values: unknown[]): Expression | Aggregate | WindowFunction {
  checkText("The name in call()", name);
  const definition = functionNamed(name.toLowerCase());
  const what = `${name}()`;
  const inputs = values.map((value) => operandNode(`Each argument of ${what}`, value));
  if (definition === undefined) return new RegisteredCall(unboundRegistered(name, inputs));
  checkArity(definition, what, values.length);
  if ("plan" in definition) return new WindowFunction(definition.id, inputs);
  if ("bind" in definition)
    return new Expression(
      unboundCall(name, inputs, (bound, setting) => applyFunction(definition, what, bound, setting)),
    );
  return new Aggregate({
    called: name,
    definition,
    inputs: inputs.map((input) => (input instanceof Unbound ? input : unboundLiteral(input))),
  });
}

/** Among nothing but literals, a string is text. */
type Beside<Earlier, Last> = [Last] extends [number | bigint | boolean] ? OneOf<Earlier> : Earlier;

/** A condition that waits for its `then`. */
class When<Formula, Names extends string> extends Unfinished {
  readonly #inputs: readonly UnboundInput[];

  /** @internal */
  constructor(earlier: readonly UnboundInput[], condition: unknown, surplus: readonly unknown[]) {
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
class Cases<Formula, Names extends string> extends Expression<OneOf<Formula | null>, Names> {
  readonly #inputs: readonly UnboundInput[];

  /** @internal */
  constructor(inputs: readonly UnboundInput[]) {
    super(unboundMethod("when", inputs));
    this.#inputs = inputs;
  }

  /**
   * A further condition, for the rows that no earlier one took.
   *
   * @example
   * when(col("price").gt(100)).then("dear").when(col("price").gt(10)).then("fair");
   */
  when<Condition extends KeyOperand>(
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
 * Chooses a value by conditions, as SQL's `CASE` does. A branch cannot fail on rows that it is not chosen for. Until
 * it has its `then(x)`, it looks like a promise to JavaScript, so awaiting it or returning it from an async function
 * is an error.
 *
 * @example
 * orders.withColumns({ size: when(col("quantity").gt(100)).then("bulk").otherwise("retail") });
 */
export function when<Condition extends KeyOperand>(
  condition: Condition,
  ...surplus: []
): When<never, KeyNames<Condition> | KeyNeeds<Condition, "a boolean">> {
  return new When([], condition, surplus);
}
