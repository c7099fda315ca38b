import type { Expression } from "../../../functions/expression.ts";
import { foldConstants } from "../../../functions/fold.ts";
import { bindCall, type FunctionName } from "../../../functions/registry.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import type { Syntax } from "../parser/tree.ts";
import { knownValue } from "./constants.ts";
import { INTERVAL_PARTS, type IntervalUnit, intervalUnitOf, unitInText } from "./interval-units.ts";
import { applyAt, type Binding } from "./statement.ts";

// An interval is no value of its own here: it can only be added to a date or a timestamp, or taken from one.

/** The count of each part that it has. */
export type Interval = ReadonlyMap<IntervalUnit["part"], Expression>;

type Bind = (syntax: Syntax) => Promise<Expression>;

const AMOUNT =
  /\s*(?:([+-]?\d+(?:\.\d+)?)\s*([a-z]+)|([+-]?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d{1,6})?))?)\s*/giy;

function calling(
  binding: Binding,
  at: number,
  name: FunctionName,
  inputs: readonly Expression[],
): Expression {
  return applyAt(binding, at, inputs, () => foldConstants(bindCall(name, inputs)));
}

function intervalOfText({ sql }: Binding, at: number, text: string): Interval {
  const found = [...text.matchAll(AMOUNT)];
  const amounts = found.flatMap(([, count, unit, sign, ...clock]): [string, string][] =>
    count
      ? [[count, unit]]
      : ["hour", "minute", "second"].map((part, index) => [sign + (clock[index] ?? 0), part]),
  );
  const counts = new Map<IntervalUnit["part"], number>();
  let isUnderstood = found.length > 0 && found.map(([written]) => written).join("") === text;
  for (const [count, word] of amounts) {
    const { part, size } = unitInText(word.toLowerCase()) ?? { part: "day", size: Number.NaN };
    const [whole, fraction = ""] = count.split(".");
    const steps = (Number(whole + fraction) * size) / 10 ** fraction.length;
    isUnderstood &&= Number.isSafeInteger(steps);
    counts.set(part, (counts.get(part) ?? 0) + steps);
  }
  if (isUnderstood) return new Map([...counts].map(([part, count]) => [part, literalOf(count)]));
  const example = "Write whole months, days and microseconds, as in '1 year 2 days 03:04:05'.";
  throw sql.error(at, `'${text}' is not an interval. ${example}`);
}

/** The count and the unit of `INTERVAL 3 DAYS` and `to_days(3)`, or the text of `'3 days'::INTERVAL`. */
function amountIn(
  syntax: Syntax,
): { readonly count: Syntax; readonly unit?: string | undefined } | undefined {
  if (syntax.kind === "interval") return syntax;
  if (syntax.kind === "cast") return syntax.type.name === "interval" ? { count: syntax.input } : undefined;
  if (syntax.kind !== "call" || syntax.inputs.length !== 1) return undefined;
  const [, unit = ""] = /^to_(.*)$/.exec(syntax.name) ?? [];
  return intervalUnitOf(unit) && { count: syntax.inputs[0], unit };
}

export function isInterval(syntax: Syntax): boolean {
  if (amountIn(syntax)) return true;
  const scales =
    syntax.kind === "call" && (syntax.name === "*" || (syntax.name === "-" && syntax.inputs.length === 1));
  return scales && syntax.inputs.some(isInterval);
}

export function scaled(binding: Binding, at: number, interval: Interval, factor: Expression): Interval {
  return new Map([...interval].map(([part, count]) => [part, calling(binding, at, "mul", [count, factor])]));
}

/** Of what `isInterval` has passed. */
export async function bindInterval(binding: Binding, syntax: Syntax, bind: Bind): Promise<Interval> {
  const { at } = syntax;
  const amount = amountIn(syntax);
  if (amount === undefined) {
    const inputs = syntax.kind === "call" ? syntax.inputs : [];
    const [inner, factor] = isInterval(inputs[0]) ? inputs : inputs.toReversed();
    return scaled(
      binding,
      at,
      await bindInterval(binding, inner, bind),
      factor ? await bind(factor) : literalOf(-1),
    );
  }
  if (syntax.kind === "call" && (syntax.distinct || syntax.filter || syntax.order?.length || syntax.over))
    throw binding.sql.error(at, `${syntax.name}() is not an aggregate.`);
  const count = await bind(amount.count);
  const text = knownValue(count);
  if (typeof text === "string")
    return intervalOfText(binding, at, amount.unit ? `${text} ${amount.unit}` : text);
  const unit = intervalUnitOf(amount.unit ?? "");
  if (unit === undefined) throw binding.sql.error(at, "The text of an interval must be a constant.");
  return new Map([
    [unit.part, unit.size === 1 ? count : calling(binding, at, "mul", [count, literalOf(unit.size)])],
  ]);
}

/** Months first, as DuckDB does. The result is a timestamp even for a date. */
export function shifted(binding: Binding, at: number, moment: Expression, interval: Interval): Expression {
  return INTERVAL_PARTS.reduce(
    (result, part) => {
      const count = interval.get(part);
      return count ? calling(binding, at, "addInterval", [result, count, literalOf(part)]) : result;
    },
    calling(binding, at, "asTimestamp", [moment]),
  );
}
