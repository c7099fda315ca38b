import { castTo } from "../../../functions/casts/cast.ts";
import type { Column } from "../../../functions/expression.ts";
import { type Expression, newColumn, referenceTo } from "../../../functions/expression.ts";
import { foldConstants, knownValue } from "../../../functions/fold.ts";
import { bindCall, checkArity, type FunctionName } from "../../../functions/registry.ts";
import { failure } from "../../../functions/scalar/logic.ts";
import { asTimestamp } from "../../../functions/scalar/time-inputs.ts";
import { TIMESTAMP } from "../../../functions/scalar/time-units.ts";
import { type Literal, literalOf } from "../../../functions/types/constants.ts";
import { decimalOf, INT64 } from "../../../functions/types/exact-types.ts";
import { partsBeside } from "../../../functions/types/intervals.ts";
import { compute, filter, ONE_ROW, type Relation } from "../../logical/relation.ts";
import type { Table } from "../../logical/table.ts";
import type { CallSyntax, Syntax } from "../parser/tree.ts";
import type { Expressions } from "./expressions.ts";

import { Stage } from "./stage.ts";
import type { Binding } from "./statement.ts";
import { applyAt, atPlace } from "./statement.ts";

// `range` and `generate_series` repeat one row as often as they have values, and compute each from its number.

const MICROSECONDS_PER_DAY = 86_400_000_000;
const DAYS_OF_EVERY_MONTH = 28;
/** Holds the difference of any two integers. */
const WIDE = decimalOf(38, 0);

interface Series {
  /** The distance to its end and its step, in one unit. */
  readonly distance: Expression;
  readonly step: Expression;
  valueAt(ordinal: Expression): Expression;
  /** For a distance that is only roughly known: whether a value is within it. */
  isWithin?(value: Expression): Expression;
}

function call(name: FunctionName, ...inputs: (Expression | Exclude<Literal, object> | null)[]): Expression {
  return foldConstants(
    bindCall(
      name,
      inputs.map((input) => (typeof input === "object" && input ? input : literalOf(input))),
    ),
  );
}

function ofIntegers(inputs: readonly Expression[]): Series {
  const [start, stop, step = literalOf(1)] = inputs.length === 1 ? [literalOf(0), ...inputs] : inputs;
  const isCount = knownValue(start) === 0 && knownValue(step) === 1;
  return {
    distance: call("sub", castTo(stop, WIDE), start),
    step,
    valueAt: (ordinal) =>
      isCount
        ? ordinal
        : castTo(call("add", start, call("mul", castTo(ordinal, decimalOf(19, 0)), step)), INT64),
  };
}

function ofMoments(
  binding: Binding,
  { at, name, inputs }: Syntax & CallSyntax,
  given: readonly Expression[],
): Series {
  const [start, stop] = given
    .slice(0, 2)
    .map((end) => applyAt(binding, at, [end], () => foldConstants(asTimestamp(`${name}()`, end))));
  const interval = partsBeside(TIMESTAMP, given[2]);
  if (interval.has("nanosecond"))
    throw binding.sql.unsupported(inputs[2].at, "A step with digits below the microsecond");
  const months = interval.size === 1 ? interval.get("month") : undefined;
  const mixed = binding.sql.unsupported(
    inputs[2].at,
    "A step of both months and days, or of months from a column of intervals,",
  );
  const micros = call(
    "add",
    call("mul", interval.get("day") ?? 0, MICROSECONDS_PER_DAY),
    interval.get("microsecond") ?? 0,
  );
  const unit = months ? "month" : "microsecond";
  const step =
    months ??
    call("when", call("ne", interval.get("month") ?? 0, 0), failure(mixed.message, INT64, micros), micros);
  const valueAt = (ordinal: Expression): Expression =>
    call("addInterval", start, call("mul", ordinal, step), unit);
  if (months === undefined) return { distance: call("diff", stop, start, unit), step, valueAt };
  // DuckDB adds each step to the last value, so that after February the 31st would be the 28th for good.
  const { message } = binding.sql.unsupported(
    at,
    `${name}() by months from a day after the ${DAYS_OF_EVERY_MONTH}th`,
  );
  const isLate = call("gt", call("extract", start, "day"), DAYS_OF_EVERY_MONTH);
  const distance = call(
    "when",
    isLate,
    failure(message, INT64, start),
    call("add", call("diff", stop, start, unit), step),
  );
  const [before, after] = name === "range" ? (["lt", "gt"] as const) : (["le", "ge"] as const);
  return {
    distance,
    step,
    valueAt,
    isWithin: (value) =>
      call("when", call("gt", step, 0), call(before, value, stop), call(after, value, stop)),
  };
}

/** Where the count is known, the rows can be made on all threads. */
function countedUpTo(binding: Binding, count: Expression, ordinal: Column): Relation {
  if (count.kind === "constant") {
    const rows = Math.max(Number(count.value), 0);
    return { kind: "number", input: { kind: "values", rows, columns: new Map() }, ordinal };
  }
  const stage = new Stage(binding, ONE_ROW);
  const column = stage.columnFor(count, "count");
  return { kind: "repeat", input: stage.finish(), count: column, ordinal };
}

export async function bindRange(
  expressions: Expressions,
  syntax: Syntax & CallSyntax,
): Promise<Table & { readonly ordinal: Column }> {
  const { binding } = expressions.scope;
  const { at, name, inputs } = syntax;
  atPlace(binding, at, () =>
    checkArity({ names: [name], arity: [1, 3], doc: "" }, `${name}()`, inputs.length),
  );
  const given = await expressions.all(inputs);
  const isOfMoments = given.length === 3 && given[2].type.kind === "interval";
  const odd = isOfMoments ? -1 : given.findIndex(({ type }) => type.kind !== "int" && type.kind !== "null");
  if (odd >= 0)
    throw binding.sql.error(inputs[odd].at, `${name}() needs integers, or two timestamps and an interval.`);
  const series = isOfMoments ? ofMoments(binding, syntax, given) : ofIntegers(given);

  const { distance, step } = series;
  const { message } = binding.sql.error(at, `The step of ${name}() cannot be 0.`);
  // `range` stops short of its end, and `generate_series` takes it in.
  const reach = name === "range" ? call("sub", distance, call("when", call("gt", step, 0), 1, -1)) : distance;
  const steps = call("intDiv", call("add", castTo(reach, WIDE), step), step);
  const count = foldConstants(
    call("when", call("eq", step, 0), failure(message, INT64, step), castTo(steps, INT64)),
  );
  const ordinal = newColumn(name, INT64);
  const repeated = countedUpTo(binding, count, ordinal);
  const value = series.valueAt(referenceTo(ordinal));
  const column = newColumn(name, value.type);
  const relation = filter(
    compute(repeated, new Map([[column, value]])),
    series.isWithin ? [series.isWithin(referenceTo(column))] : [],
  );
  return { relation, columns: new Map([[name, { column }]]), openEnded: [], ordinal };
}
