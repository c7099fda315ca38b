import { suggestName } from "../../../errors/messages.ts";
import { castTo } from "../../../functions/casts/cast.ts";
import { describe } from "../../../functions/describe.ts";
import type { Column, Expression } from "../../../functions/expression.ts";
import { ExpressionMap, referenceTo, substituter } from "../../../functions/expression.ts";
import { family } from "../../../functions/families.ts";
import { functionNamed, suggestFunction } from "../../../functions/names.ts";
import { checkArity } from "../../../functions/registry.ts";
import { TIMESTAMP } from "../../../functions/scalar/time-units.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { isSpan, partsBeside } from "../../../functions/types/intervals.ts";
import { orderKeyOf } from "../../../functions/types/order.ts";
import type { WindowDefinition } from "../../../functions/windows.ts";
import { applyAggregate, listingIn } from "../../logical/aggregate-calls.ts";
import type { AggregateCall, Ordering, WindowCall, WindowFunctionCall } from "../../logical/relation.ts";
import { mapExpressions, mapOperands } from "../../logical/walk.ts";
import type { WrittenBound } from "../../logical/windows.ts";
import { computesSame, type WrittenWindow, windowCall, windowFunctionCall } from "../../logical/windows.ts";
import type { CallSyntax, FrameBound, Select, Syntax, Window } from "../parser/tree.ts";
import type { Expressions } from "./expressions.ts";
import { bindAggregateArguments, columnsBehind, labelOf } from "./grouping.ts";
import type { Scope, Stage } from "./scope.ts";
import { atPlace, type Binding } from "./statement.ts";

const MISPLACED_WINDOW = "A window function can stand only in SELECT, QUALIFY and ORDER BY.";
/** What these aggregates are before OVER, unless they have a clause that only aggregates take. */
const WINDOW_NAMES = new Map([
  ["first", "first_value"],
  ["last", "last_value"],
]);
const SHIFT_PARAMETERS = ["col", "offset", "default"];

/**
 * The window functions of one SELECT, as its clauses come upon them. Whether they are of rows or of groups is known
 * only after the last clause, so until then they read placeholders.
 */
export class Windows {
  readonly #scope: Scope;
  readonly #named = new Map<string, Window>();
  /** By their results, with their places. */
  readonly #calls = new Map<Column, { readonly window: WindowCall; readonly at: number }>();
  readonly #placeholders = new ExpressionMap<Column>();
  /** What each placeholder stands for. */
  readonly operands = new Map<Column, Expression>();

  constructor(scope: Scope, named: Select["windows"]) {
    this.#scope = scope;
    for (const { name, window } of named) {
      if (this.#named.has(name.text.toLowerCase()))
        throw scope.binding.sql.error(name.at, `There are two windows named "${name.text}".`);
      this.#named.set(name.text.toLowerCase(), this.withBase(window));
    }
  }

  /** With the clauses of the named window that it adds to. */
  withBase(window: Window): Window {
    const { at, base: name, partition, order, frame } = window;
    if (name === undefined) return window;
    const { sql } = this.#scope.binding;
    const base = this.#named.get(name.text.toLowerCase());
    if (base === undefined)
      throw sql.error(
        name.at,
        `There is no window "${name.text}".${suggestName(name.text, [...this.#named.keys()])}`,
      );
    const clash =
      (partition.length > 0 && base.partition.length > 0 && "a PARTITION BY") ||
      (order.length > 0 && base.order.length > 0 && "an ORDER BY") ||
      (frame && base.frame && "a frame");
    if (clash) throw sql.error(name.at, `The window "${name.text}" has ${clash} already.`);
    return {
      at,
      partition: [...base.partition, ...partition],
      order: [...base.order, ...order],
      frame: frame ?? base.frame,
    };
  }

  columnFor(value: Expression): Column {
    return this.#placeholders.intern(value, () => {
      const column = this.#scope.binding.context.column(describe(value), value.type, [value]);
      this.operands.set(column, value);
      return column;
    });
  }

  /** Gives its result. One that is written twice is one expression. */
  add(window: WindowCall, at: number): Expression {
    const twin = [...this.#calls.values()].find((known) => computesSame(known.window, window))?.window;
    if (twin === undefined) this.#calls.set(window.call.result, { window, at });
    return referenceTo((twin ?? window).call.result);
  }

  /** Fails if the value reads one of them. */
  refuseIn(value: Expression, problem = MISPLACED_WINDOW): void {
    for (const column of this.#calls.size > 0 ? columnsBehind(this.#scope, value) : []) {
      const call = this.#calls.get(column);
      if (call) throw this.#scope.binding.sql.error(call.at, problem);
    }
  }

  addTo(stage: Stage): void {
    if (this.#calls.size === 0) return;
    for (const value of this.operands.values())
      this.refuseIn(value, "A window function cannot be inside another. Use a subquery.");
    const columns = new Map(
      [...this.operands].map(([placeholder, value]) => [placeholder, stage.columnFor(value)]),
    );
    const calls = [...this.#calls.values()].map(({ window }) => window);
    const columnOf = (column: Column): Column => columns.get(column) ?? column;
    const substitute = substituter({ get: (column) => referenceTo(columnOf(column)) });
    stage.extend((input) =>
      mapOperands(mapExpressions({ kind: "window", input, calls }, substitute), columnOf),
    );
  }
}

async function bindWindow(
  expressions: Expressions,
  { partition, order, frame }: Window,
): Promise<WrittenWindow> {
  const bind = (syntax: Syntax): Promise<Expression> => expressions.bind(syntax);
  const keys: Ordering[] = [];
  for (const { expression, ...direction } of order)
    keys.push({ value: await bind(expression), ...direction });
  const bound = async ({ kind, offset }: FrameBound): Promise<WrittenBound> => {
    const value = offset && (await bind(offset));
    // Intervals are ordered by a number, their length.
    if (value && frame?.unit === "range" && keys[0]?.value.type.kind === "interval")
      return { kind, offset: orderKeyOf(family("time").asInterval("A range over intervals", value)) };
    return { kind, offset: value && isSpan(value.type) ? partsBeside(TIMESTAMP, value) : value };
  };
  return {
    partition: await expressions.all(partition),
    order: keys,
    frame: frame && { ...frame, from: await bound(frame.from), to: await bound(frame.to) },
  };
}

/** The arguments of `lag` and `lead` may have names. As in DuckDB, the default takes the value's type. */
function shiftInputs(
  binding: Binding,
  { at, name, names }: Syntax & CallSyntax,
  given: readonly Expression[],
): Expression[] {
  const placed: (Expression | undefined)[] = [];
  for (const [index, input] of given.entries()) {
    const label = names?.[index];
    const place = label ? SHIFT_PARAMETERS.indexOf(label.text.toLowerCase()) : index;
    if (place < 0 || placed[place])
      throw binding.sql.error(
        label?.at ?? at,
        `${name}() takes each of ${SHIFT_PARAMETERS.join(", ")} once, and no other.`,
      );
    placed[place] = input;
  }
  const [value, offset = literalOf(1), fallback] = placed;
  if (value === undefined) throw binding.sql.error(at, `${name}() needs a value.`);
  if (fallback === undefined) return [value, offset];
  const cast = (): Expression => (value.type.kind === "null" ? fallback : castTo(fallback, value.type));
  return [value, offset, atPlace(binding, at, () => binding.context.reliance.check([value, fallback], cast))];
}

async function bindFunction(
  expressions: Expressions,
  windows: Windows,
  definition: WindowDefinition,
  syntax: Syntax & CallSyntax,
): Promise<WindowFunctionCall> {
  const { binding } = expressions.scope;
  const { sql, context } = binding;
  const { at, name, ignoresNulls = false } = syntax;
  const what = `${name}()`;
  if (syntax.distinct || syntax.filter) throw sql.error(at, `${what} is not an aggregate.`);
  if (syntax.order) throw sql.unsupported(at, `ORDER BY inside ${what}`, "Put it in OVER.");
  if (ignoresNulls && !definition.takesValue) throw sql.error(at, `${what} has no nulls to ignore.`);
  const isShift = definition.id === "lag" || definition.id === "lead";
  const named = syntax.names?.find(Boolean);
  if (named && !isShift) throw sql.unsupported(named.at, `A named argument of ${what}`);
  const given = await expressions.all(syntax.inputs);
  atPlace(binding, at, () => checkArity(definition, what, given.length));
  const inputs = isShift ? shiftInputs(binding, syntax, given) : given;
  const wanted = { name: labelOf(expressions, syntax), definition, what, inputs, ignoresNulls };
  return atPlace(binding, at, () => windowFunctionCall(context, windows, wanted));
}

/** Adds a call with OVER to its SELECT, and gives its result. */
export async function bindOver(
  expressions: Expressions,
  syntax: Syntax & CallSyntax,
  over: Window,
): Promise<Expression> {
  const { binding, windows } = expressions.scope;
  const { sql, context } = binding;
  const { at, name } = syntax;
  if (windows === undefined) throw sql.error(at, MISPLACED_WINDOW);
  const definition =
    functionNamed((!syntax.distinct && !syntax.filter && !syntax.order && WINDOW_NAMES.get(name)) || name) ??
    context.registered.get(name);
  if (definition === undefined)
    throw sql.unsupported(at, `The function ${name}()`, suggestFunction(name).trim());
  if (!("plan" in definition || "define" in definition))
    throw sql.error(at, `${name}() is neither a window function nor an aggregate.`);
  const written = await bindWindow(expressions, windows.withBase(over));
  const add = (call: WindowCall["call"]): Expression =>
    windows.add(
      atPlace(binding, over.at, () => windowCall(context, windows, call, written)),
      at,
    );
  if (!("define" in definition)) return add(await bindFunction(expressions, windows, definition, syntax));
  const aggregate = await bindAggregateArguments(expressions, definition, syntax);
  const calls: AggregateCall[] = [];
  const value = atPlace(binding, at, () => applyAggregate(context, windows, aggregate, listingIn(calls)));
  return substituter(new Map(calls.map((call) => [call.result, add(call)])))(value);
}
