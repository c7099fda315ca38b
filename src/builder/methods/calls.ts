import type { FunctionName } from "../../../functions/registry.ts";
import type { OperandFormula, OperandNames } from "../../typing/arguments.ts";
import type { NullIf } from "../../typing/formulas.ts";
import type { Demand, Needs, OperandNeeds } from "../../typing/needs.ts";
import { operandNode } from "../arguments.ts";
import type { Expression } from "../expression.ts";
import { Computed } from "../parts.ts";
import { type Unbound, unboundMethod } from "../unbound.ts";

/** A call that gives a `Value`, or null if its subject or one of its `Operands` is null. */
export type Strict<Value, Formula, Names extends string, Operands = never> = Expression<
  Value | NullIf<Formula | OperandFormula<Operands>>,
  Names | OperandNames<Operands>
>;

/** As `Strict`, where the subject and the operands must be what is `Wanted`. */
export type Taking<Wanted extends Demand, Value, Formula, Names extends string, Operands = never> = Strict<
  Value,
  Formula,
  Names | Needs<Formula, Wanted> | OperandNeeds<Operands, Wanted>,
  Operands
>;

/** Each family of methods is a class that extends the one before, and `Expression` extends the last. */
export abstract class Calls<Formula, Names extends string> extends Computed<Formula, Names> {
  /** @internal `never` fits the type that each method declares. */
  protected abstract wrap(node: Unbound): Expression<never, never>;

  /** @internal */
  protected call(name: FunctionName, operands: readonly unknown[] = []): Expression<never, never> {
    const what = `${operands.length === 1 ? "The" : "Each"} argument of ${name}()`;
    return this.wrap(
      unboundMethod(name, [this.node, ...operands.map((operand) => operandNode(what, operand))]),
    );
  }
}
