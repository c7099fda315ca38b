import { expressionsOf, partsOf, shapeOf } from "../shape.ts";
import { differenceBetween } from "./compare.ts";
import { fromSpillway } from "./values.ts";

const VALUE_ERRORS = ["OVERFLOW", "INVALID_INPUT"];
const MAY_SKIP_AN_INPUT = ["and", "or", "between", "isIn", "when", "coalesce"];

const isEager = ({ op, args, value }) =>
  value !== null && !MAY_SKIP_AN_INPUT.includes(op) && args.every(isEager);

/** Most errors can be avoided by not computing what is not needed, but not one in a column of the result. */
const isUnavoidable = ({ step }, plan) =>
  step === plan &&
  (plan.columns?.every(({ expression }) => isEager(expression)) ?? plan.aggregates?.every(isEager));

const testsForNull = (plan) =>
  expressionsOf(plan)
    .flatMap(partsOf)
    .some(({ op }) => op === "isNull" || op === "isNotNull") || plan.inputs.some(testsForNull);

/** An exact quantile has more digits after the point, and so fewer before it. DuckDB's rounds. */
const OUTGROWS_38_DIGITS = /^The (median|quantile) of .* does not fit decimal\(38,/;

/** Whether some quantile in the plan is of a decimal that leaves no room for two more digits. */
function hasFullQuantile(part) {
  if (typeof part !== "object" || part === null) return false;
  const isQuantile = part.op === "median" || part.op === "quantile";
  return (
    (isQuantile && /^decimal\(3[78],/.test(part.args[0].type)) || Object.values(part).some(hasFullQuantile)
  );
}

/** Faults of one `kind` are taken for the same while a plan shrinks. */
export function faultOfError({ code = "crash", message, stack }) {
  return {
    kind: code === "hang" ? code : `${code} ${message.split("\n")[0].replaceAll(/\d+/g, "")}`,
    text: `${code}: ${code === "crash" || code === "INTERNAL" ? stack : message}`,
  };
}

/** What is wrong with Spillway's outcome, as `{ kind, text }`, if anything is. */
export function judge(plan, outcome, answer) {
  const { error } = outcome;
  if (error) {
    if (VALUE_ERRORS.includes(error.code) && answer.failures.length > 0) return undefined;
    if (OUTGROWS_38_DIGITS.test(error.message) && hasFullQuantile(plan)) return undefined;
    return faultOfError(error);
  }
  const [failure] = answer.failures;
  if (failure && isUnavoidable(failure, plan)) {
    return { kind: "no error", text: `It ends well, where DuckDB says: ${failure.message}` };
  }
  // A file's statistics can show that what would fail is not null, where the answer takes it for null.
  if (failure && testsForNull(plan)) return undefined;
  return faultOfRows(shapeOf(plan), outcome, answer.rows, fromSpillway);
}

/** `converterOf` gives, for one of Spillway's types, what makes its values like those `expected`. */
export function faultOfRows(shape, { schema, rows }, expected, converterOf) {
  const [names, wanted] = [schema, shape.columns].map((columns) =>
    columns.map(({ name }) => name).join(", "),
  );
  if (names !== wanted) return { kind: "columns", text: `The columns are ${names}, not ${wanted}.` };
  const converters = schema.map(({ type }) => converterOf(type));
  const actual = rows.map((row) => schema.map(({ name }, at) => converters[at](row[name])));
  const difference = differenceBetween(actual, expected, shape);
  return (
    difference && {
      kind: "rows",
      text: `With columns ${schema.map(({ name, type }) => `${name} ${type}`).join(", ")}.\n${difference}`,
    }
  );
}
