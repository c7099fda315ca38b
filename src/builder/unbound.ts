// The builder's expressions before they have types, and the scope in which a verb binds them to its input.
//
// Windows keep the order of rows: a verb numbers its rows, breaks ties by that number, and sorts by it afterwards.

import { typeName } from "../../columns/type-names.ts";
import type { DataType } from "../../columns/types.ts";
import { suggestName } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { castTo } from "../../functions/casts/cast.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  newColumn,
  referenceTo,
} from "../../functions/expression.ts";
import { foldConstants } from "../../functions/fold.ts";
import { suggestFunction } from "../../functions/names.ts";
import type { CallSetting } from "../../functions/operation.ts";
import { bindCall, type FunctionName } from "../../functions/registry.ts";
import { type Literal, literalOf } from "../../functions/types/constants.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import type { PlanContext } from "../logical/context.ts";
import { ascending, type Ordinal, type Relation, sort, type WindowCall } from "../logical/relation.ts";
import { type AddedColumns, type NamedColumn, type Table, valuesOf } from "../logical/table.ts";
import { treatsPeersAlike } from "../logical/windows.ts";
import type { TypedFunction } from "../options/function-options.ts";

/** Expressions are planned by recursion, and one that was built in a loop could use up the stack. */
const MOST_LEVELS = 1000;
/** Of an expression that has to be written out, with a part again each time that it is used. */
const MOST_CALLS = 100_000;
/** `isIn` may have many thousands. */
const MOST_INPUTS_SHOWN = 10;

// biome-ignore format: a table
const SIGNS: Readonly<Record<string, string | undefined>> = {
  eq: "=", ne: "!=", lt: "<", le: "<=", gt: ">", ge: ">=", and: "and", or: "or",
  add: "+", sub: "-", mul: "*", div: "/", intDiv: "//", mod: "%",
};

export type UnboundInput = Unbound | Literal;

export interface NamedExpression {
  readonly name: string;
  readonly expression: Unbound;
}

interface Parts {
  readonly inputs?: readonly UnboundInput[];
  /** From the texts of its inputs. */
  readonly text: (inputs: readonly string[]) => string;
  readonly bind: (scope: VerbScope, inputs: readonly Expression[]) => Expression;
  readonly column?: string;
  readonly literal?: Literal;
  readonly isInfix?: boolean;
  readonly callsCaller?: boolean;
  /** The name in a `call()` of a function that can only be a registered one. */
  readonly notBuiltIn?: string;
}

function tooLarge(problem: string, remedy: string): SpillwayError {
  return new SpillwayError("INVALID_QUERY", `An expression ${problem}. ${remedy}`);
}

function literalText(value: Literal): string {
  if (value instanceof Uint8Array) return `x'${Buffer.from(value).toString("hex")}'`;
  if (value instanceof Date) return `'${value.toJSON()}'`;
  return typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value);
}

/** An expression of the builder. It belongs to no query, so it has a type only once a verb binds it to its input. */
export class Unbound {
  readonly parts: Parts;
  readonly #levels: number = 0;
  readonly #calls: number = 0;
  readonly #callsCaller: boolean;

  constructor(parts: Parts) {
    this.parts = parts;
    this.#callsCaller = parts.callsCaller === true;
    if (parts.inputs === undefined) return;
    for (const input of parts.inputs) {
      if (!(input instanceof Unbound)) continue;
      this.#levels = Math.max(this.#levels, input.#levels);
      this.#calls += input.#calls;
      this.#callsCaller ||= input.#callsCaller;
    }
    this.#calls++;
    if (++this.#levels > MOST_LEVELS)
      throw tooLarge(
        `is nested more than ${MOST_LEVELS} deep`,
        "Use isIn(), give and() or or() all its conditions at once, or compute parts with withColumns().",
      );
    if (this.#callsCaller)
      this.#checkCalls("has a map()", "Compute a part that is used again with withColumns().");
  }

  /** How it reads, as in `price * (1 - discount)`. It names a column that was given no name. */
  get text(): string {
    this.#checkCalls("is to be named by its text", "Give it a name.");
    const { inputs = [], isInfix, text } = this.parts;
    const shown = (isInfix ? inputs : inputs.slice(0, MOST_INPUTS_SHOWN)).map((input) => {
      if (!(input instanceof Unbound)) return literalText(input);
      return isInfix && input.parts.isInfix ? `(${input.text})` : input.text;
    });
    return text(inputs.length > shown.length ? [...shown, "..."] : shown);
  }

  #checkCalls(reason: string, remedy: string): void {
    if (this.#calls > MOST_CALLS)
      throw tooLarge(
        `that ${reason} has more than ${MOST_CALLS} calls, counting a part each time that it is used`,
        remedy,
      );
  }
}

export function unboundColumn(name: string): Unbound {
  return new Unbound({ column: name, text: () => name, bind: (scope) => scope.valuesOf(name) });
}

export function unboundLiteral(value: Literal): Unbound {
  return new Unbound({ literal: value, text: () => literalText(value), bind: () => literalOf(value) });
}

/** Computed at once, a constant can take on the type of what it is compared with. */
function folded(inputs: readonly Expression[], bound: Expression): Expression {
  return inputs.every(({ kind }) => kind === "constant") ? foldConstants(bound) : bound;
}

export function unboundCall(
  name: string,
  inputs: readonly UnboundInput[],
  bind: (inputs: readonly Expression[], setting: CallSetting) => Expression,
): Unbound {
  const sign = SIGNS[name];
  return new Unbound({
    inputs,
    isInfix: sign !== undefined && inputs.length > 1,
    text: (texts) => (sign && texts.length > 1 ? texts.join(` ${sign} `) : `${name}(${texts.join(", ")})`),
    bind: ({ context }, bound) => folded(bound, bind(bound, context)),
  });
}

export function unboundMethod(name: FunctionName, inputs: readonly UnboundInput[]): Unbound {
  return unboundCall(name, inputs, (bound) => bindCall(name, bound));
}

export function unboundCast(input: Unbound, type: DataType): Unbound {
  return new Unbound({
    inputs: [input],
    text: ([text]) => `cast(${text} as ${typeName(type)})`,
    bind: (_, inputs) => folded(inputs, castTo(inputs[0], type)),
  });
}

export function unboundMap(inputs: readonly UnboundInput[], called: TypedFunction): Unbound {
  return new Unbound({
    inputs,
    callsCaller: true,
    text: (texts) => `map(${texts.join(", ")})`,
    bind: ({ context }, bound) => context.mapping(called, bound),
  });
}

/** An expression belongs to no engine, so what is registered under the name is known only when it is bound. */
export function unboundRegistered(name: string, inputs: readonly UnboundInput[]): Unbound {
  return new Unbound({
    inputs,
    callsCaller: true,
    notBuiltIn: name,
    text: (texts) => `${name}(${texts.join(", ")})`,
    bind({ context }, bound) {
      const called = context.registered.get(name.toLowerCase());
      if (called) return context.mapping(called, bound);
      const remedy = suggestFunction(name, context.registered.keys());
      throw new SpillwayError("INVALID_QUERY", `there is no function "${name}".${remedy}`);
    },
  });
}

/** The rows with a column that has their order. That of an earlier verb's windows serves again. */
function numbered(input: Relation): { input: Relation; ordinal: Ordinal } {
  let below = input;
  while (below.kind === "compute" || below.kind === "filter") below = below.input;
  const earlier: Ordinal | undefined = below.kind === "sort" ? below.order[0].column : undefined;
  if (earlier?.onlyOrders) return { input, ordinal: earlier };
  const ordinal = { ...newColumn("input order", INT64), onlyOrders: true };
  return { input: { kind: "number", input, ordinal }, ordinal };
}

/** The windows in the expressions of one verb. */
export class VerbWindows {
  readonly added: AddedColumns;
  readonly #calls = new Map<Column, WindowCall>();

  constructor(context: PlanContext) {
    this.added = context.addedColumns();
  }

  /** Gives its result. */
  add(window: WindowCall, inputs: readonly Expression[]): Expression {
    if (inputs.flatMap(columnsIn).some((column) => this.#calls.has(column)))
      throw new SpillwayError(
        "INVALID_QUERY",
        "A window cannot be inside another. Compute it with withColumns() first.",
      );
    this.#calls.set(window.call.result, window);
    return referenceTo(window.call.result);
  }

  /** The rows with every result, in the order that they had. The optimizer drops the sorts that this does not need. */
  addTo(rows: Relation): Relation {
    if (this.#calls.size === 0) return rows;
    const { input, ordinal } = numbered(rows);
    const calls = [...this.#calls.values()].map((call) =>
      treatsPeersAlike(call) ? call : { ...call, tieBreaker: ordinal },
    );
    return sort({ kind: "window", input: this.added.addTo(input), calls }, [ascending(ordinal)]);
  }
}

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
export class VerbScope {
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

  #bind(operand: UnboundInput): Expression {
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
