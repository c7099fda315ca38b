import { suggestName } from "../../errors/nearest-name.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Expression } from "../../functions/expression.ts";
import { referenceTo } from "../../functions/expression.ts";
import { literalOf } from "../../functions/types/constants.ts";
import type { PlanContext } from "../logical/context.ts";
import { type NamedColumn, type Table, valuesOf } from "../logical/table.ts";
import { type Input, Unbound } from "./unbound.ts";
import type { VerbWindows } from "./verb-windows.ts";

export function queryError(verb: string, problem: string): SpillwayError {
  return new SpillwayError("INVALID_QUERY", `${verb}(): ${problem}`);
}

/** Runs a check of types, and has its error name the verb. */
export function inVerb<Result>(verb: string, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    const isMistake = error instanceof SpillwayError && error.code === "INVALID_QUERY";
    throw isMistake && !error.message.startsWith(`${verb}()`) ? queryError(verb, error.message) : error;
  }
}

/** The columns that a verb can name. */
export class Scope {
  readonly context: PlanContext;
  /** Set by a verb that takes them. */
  windows: VerbWindows | undefined;
  readonly #verb: string;
  readonly #table: Omit<Table, "relation">;
  /** A part that is used twice is bound once. */
  readonly #bound = new Map<Unbound, Expression>();

  constructor(context: PlanContext, verb: string, table: Omit<Table, "relation">) {
    this.context = context;
    this.#verb = verb;
    this.#table = table;
  }

  find(name: string): NamedColumn {
    const { columns, openEnded } = this.#table;
    const column = columns.get(name);
    if (column) return column;
    this.context.reliance.lacking = openEnded;
    const remedy =
      suggestName(name, [...columns.keys()]) ||
      " The input has none at all: give a source that may be empty a `schema`.";
    return {
      column: this.context.unknownColumn(queryError(this.#verb, `there is no column "${name}".${remedy}`)),
    };
  }

  valuesOf(name: string): Expression {
    return valuesOf(name, this.find(name));
  }

  bind(unbound: Unbound): Expression {
    return inVerb(this.#verb, () => this.#bind(unbound));
  }

  #bind(operand: Input): Expression {
    if (!(operand instanceof Unbound)) return literalOf(operand);
    let bound = this.#bound.get(operand);
    if (bound === undefined) {
      const inputs = operand.parts.inputs?.map((input) => this.#bind(input)) ?? [];
      try {
        bound = this.context.reliance.apply(inputs, () => operand.parts.bind(this, inputs));
      } catch (error) {
        bound = referenceTo(this.context.unknownColumn(error));
      }
      this.#bound.set(operand, bound);
    }
    return bound;
  }
}
