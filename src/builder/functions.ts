import { SpillwayError } from "../../errors/spillway-error.ts";
import { functionNamed } from "../../functions/names.ts";
import { applyFunction, checkArity } from "../../functions/registry.ts";
import type { Literal } from "../../functions/types/constants.ts";
import { checkColumnName, checkText, invalid } from "../options/check.ts";
import type { MapOptions } from "../options/function-options.ts";
import { mappedFunction } from "../options/function-options.ts";
import type { Key, KeyNames, Operand, OperandFormula, OperandNames, Spelt } from "../typing/arguments.ts";
import type { ColumnValue, FirstOf } from "../typing/formulas.ts";
import type { AllAlike } from "../typing/needs.ts";
import type { NullFrom, Unchecked, ValueOfLiteral, ValueOfType } from "../typing/values.ts";
import { checkSome, keyNode, misplaced, operandNode, toLiteral } from "./arguments.ts";
import { Expression } from "./expression.ts";
import { Aggregate, WindowFunction } from "./over.ts";
import {
  Unbound,
  unboundCall,
  unboundColumn,
  unboundLiteral,
  unboundMap,
  unboundMethod,
  unboundRegistered,
} from "./unbound.ts";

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
 * @example
 * orders.withColumns({ source: lit("web"), share: lit(1).sub(col("discount")) });
 */
export function lit<Value extends Literal>(value: Value): Expression<ValueOfLiteral<Value>, never> {
  return new Expression(unboundLiteral(toLiteral("The argument of lit()", value)));
}

/**
 * The first of the values that is not null.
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
 * The values as text, one after another. Nulls are left out.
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
export function map<const Columns extends readonly Key[], Type extends string, Result>(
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
