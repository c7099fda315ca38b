import { familyOf, NUMERIC, TEMPORAL, TYPES_OF_FAMILY } from "../types.ts";
import { call, cast, literal } from "./literals.ts";
import { withoutMinusZero } from "./numbers.ts";

/** Spillway spells NaN, the infinities and floats that need an exponent as JavaScript does, and DuckDB otherwise. */
function asText(input) {
  // A `Date` is a time in UTC, whose text says so.
  if (input.type === "timestamp") return cast(cast(input, "timestamp"), "string");
  if (familyOf(input.type) !== "float") return cast(input, "string");
  const float = withoutMinusZero(input);
  const bounds = [2 ** -10, 2 ** 49].map((bound) => literal(bound, "float64"));
  const isPlain = call("between", "bool", [call("abs", "float64", [float]), ...bounds]);
  return cast(call("when", "float64", [isPlain, float]), "string");
}

/** Any text would nearly always fail to be read, so most of it is made from a value. */
const castFrom = (families) => (scope, family) => {
  const { draws } = scope;
  const type = draws.pick(TYPES_OF_FAMILY[family] ?? [family]);
  if (draws.chance(75)) return cast(scope.ofAny(families), type);
  return cast(draws.chance(90) ? asText(scope.of(family)) : scope.of("string"), type);
};

/** A function of the caller's, as its source and as SQL of `$`. */
const mapping = (from, type, source, sql) => (scope) => call("map", type, [scope.of(from)], { source, sql });

const toNumber = castFrom([...NUMERIC, "bool"]);

export const CASTS = {
  bool: [toNumber],
  int: [toNumber, toNumber, mapping("bool", "int32", "(is) => (is ? 7 : null)", "CASE WHEN $ THEN 7 END")],
  decimal: [toNumber, toNumber],
  float: [toNumber, mapping("float", "float64", "(x) => x / 2", "$::DOUBLE / 2")],
  date: [castFrom(TEMPORAL)],
  timestamp: [castFrom(TEMPORAL)],
  string: [
    (scope) => asText(scope.ofAny([...NUMERIC, ...TEMPORAL, "bool"])),
    (scope) => asText(scope.ofAny([...NUMERIC, ...TEMPORAL, "bool"])),
    mapping("string", "string", '(text) => text + "!"', "$ || '!'"),
  ],
};
