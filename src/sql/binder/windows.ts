// Calls with OVER.

import { castTo } from "../../../functions/casts/cast.ts";
import { type Expression, substituter } from "../../../functions/expression.ts";
import { family } from "../../../functions/families.ts";
import { functionNamed, suggestFunction } from "../../../functions/names.ts";
import { checkArity } from "../../../functions/registry.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { isSpan, partsBeside } from "../../../functions/types/intervals.ts";
import { orderKeyOf } from "../../../functions/types/order.ts";
import { TIMESTAMP } from "../../../functions/types/time-units.ts";
import type { WindowDefinition } from "../../../functions/windows.ts";
import { applyAggregate, listingIn } from "../../logical/aggregate-calls.ts";
import type { Ordering } from "../../logical/context.ts";
import type { AggregateCall, WindowCall, WindowFunctionCall } from "../../logical/relation.ts";
import {
  type WrittenBound,
  type WrittenWindow,
  windowCall,
  windowFunctionCall,
} from "../../logical/windows.ts";
import type { CallSyntax, FrameBoundSyntax, Syntax, WindowSyntax } from "../parser/tree.ts";
import { atPlace, type Binding } from "./binding.ts";
import { bindAggregateArguments, labelOf } from "./grouping.ts";
import { type ExpressionBinder, MISPLACED_WINDOW, type Windows } from "./scope.ts";

/** What these aggregates are before OVER, unless they have a clause that only aggregates take. */
const WINDOW_NAMES = new Map([
  ["first", "first_value"],
  ["last", "last_value"],
]);
const SHIFT_PARAMETERS = ["col", "offset", "default"];

/** Adds a call with OVER to its SELECT, and gives its result. */
export async function bindOver(
  expressions: ExpressionBinder,
  syntax: Syntax & CallSyntax,
  over: WindowSyntax,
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

async function bindWindow(
  expressions: ExpressionBinder,
  { partition, order, frame }: WindowSyntax,
): Promise<WrittenWindow> {
  const bind = (syntax: Syntax): Promise<Expression> => expressions.bind(syntax);
  const keys: Ordering[] = [];
  for (const { expression, ...direction } of order)
    keys.push({ value: await bind(expression), ...direction });
  const bound = async ({ kind, offset }: FrameBoundSyntax): Promise<WrittenBound> => {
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
  expressions: ExpressionBinder,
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
