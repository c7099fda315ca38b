// An interval is no value of its own here: it can only be added to a date or a timestamp, or taken from one.
import type { FuncCall, Node } from "libpg-query";
import { INTERVAL_FUNCTION, intervalUnitIndex } from "../syntax/dialect.ts";
import { expectOnly, namesIn, placeOf } from "../syntax/tree.ts";
import { knownValue } from "./constants.ts";
import { termOf } from "./expressions.ts";
import { INTERVAL_PARTS, type IntervalUnit, intervalUnitOf, unitInText } from "./interval-units.ts";
import type { Names } from "./names.ts";
import { call, literal, type Term } from "./term.ts";
import { parsedTypeName } from "./types.ts";

/** The count of each part that it has. */
type Interval = ReadonlyMap<IntervalUnit["part"], Term>;

const AMOUNT =
  /\s*(?:([+-]?\d+(?:\.\d+)?)\s*([a-z]+)|([+-]?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d{1,6})?))?)\s*/giy;

function intervalOfText(names: Names, place: number, text: string): Interval {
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
  if (isUnderstood) return new Map([...counts].map(([part, count]) => [part, literal(place, count)]));
  const example = "Write whole months, days and microseconds, as in '1 year 2 days 03:04:05'.";
  throw names.context.sql.error(place, `'${text}' is not an interval. ${example}`);
}

/** `INTERVAL 3 DAYS`, or `to_days(3)`. */
async function intervalOfCall(names: Names, node: FuncCall): Promise<Interval | undefined> {
  const { funcname, args = [], location: place = 0 } = node;
  const { sql } = names.context;
  const [name] = namesIn(funcname);
  const index = name === INTERVAL_FUNCTION ? intervalUnitIndex(sql.tokens, sql.indexAt(place)) : undefined;
  const word = index ? sql.tokens[index].word : (/^to_(.*)$/.exec(name)?.[1] ?? "");
  const unit = intervalUnitOf(word);
  if (unit === undefined || args.length !== 1) return undefined;
  expectOnly(sql, node, ["funcname", "funcformat", "args"]);
  const count = await termOf(names, args[0]);
  if (count.kind === "literal" && typeof count.value === "string")
    return intervalOfText(names, place, `${count.value} ${word}`);
  return new Map([
    [unit.part, unit.size === 1 ? count : call(place, "mul", [count, literal(place, unit.size)])],
  ]);
}

function mapCounts(interval: Interval, change: (count: Term) => Term): Interval {
  return new Map([...interval].map(([part, count]) => [part, change(count)]));
}

export function negated(interval: Interval): Interval {
  return mapCounts(interval, (count) => call(count.place, "neg", [count]));
}

/** Unset for any other expression. */
export async function intervalOf(names: Names, node: Node | undefined): Promise<Interval | undefined> {
  if (node === undefined) return undefined;
  if ("FuncCall" in node) return intervalOfCall(names, node.FuncCall);
  if ("TypeCast" in node) {
    const { arg, typeName } = node.TypeCast;
    if (
      !arg ||
      !typeName ||
      parsedTypeName(typeName) !== "interval" ||
      typeName.typmods ||
      typeName.arrayBounds
    )
      return undefined;
    return intervalOfText(
      names,
      placeOf(node),
      String(knownValue(names.context, arg, "The text of an interval")),
    );
  }
  if (!("A_Expr" in node) || node.A_Expr.kind !== "AEXPR_OP") return undefined;
  const { lexpr, rexpr, name, location: place = 0 } = node.A_Expr;
  const [operator] = namesIn(name);
  if (operator !== "*" && !(operator === "-" && lexpr === undefined)) return undefined;
  const right = await intervalOf(names, rexpr);
  if (operator === "-") return right && negated(right);
  const [interval, factor] = right ? [right, lexpr] : [await intervalOf(names, lexpr), rexpr];
  const times = interval && factor && (await termOf(names, factor));
  return interval && times && mapCounts(interval, (count) => call(place, "mul", [count, times]));
}

/** Months first, as DuckDB does. The result is a timestamp even for a date. */
export function shifted(place: number, moment: Term, interval: Interval): Term {
  return INTERVAL_PARTS.reduce(
    (result, part) => {
      const count = interval.get(part);
      return count ? call(place, "addInterval", [result, count, literal(place, part)]) : result;
    },
    call(place, "asTimestamp", [moment]),
  );
}
