// What SQL means by an operator or a name where that depends on the types, as it does in DuckDB.
import { literalOf } from "../types/constants.ts";
import { widen } from "../types/widen.ts";
import { ARITHMETIC_FUNCTIONS } from "./arithmetic.ts";
import type { Binder } from "./binder.ts";
import { field } from "./field.ts";
import { ROUNDING_FUNCTIONS } from "./rounding.ts";
import { constantText } from "./text-inputs.ts";
import { TIME_FUNCTIONS } from "./time.ts";
import { asPointInTime, TIMESTAMP, timeUnitOption } from "./time-units.ts";

const { add, sub, div, intDiv } = ARITHMETIC_FUNCTIONS;
const { addInterval, diff } = TIME_FUNCTIONS;
const DAYS = literalOf("day");

/** A number beside a date counts days. */
const plus: Binder = (_, inputs) => {
  const [date, days] = inputs[1].type.kind === "date" ? inputs.toReversed() : inputs;
  return date.type.kind === "date" ? addInterval("+", [date, days, DAYS]) : add("+", inputs);
};

const minus: Binder = (_, [a, b]) => {
  if (a.type.kind !== "date") return sub("-", [a, b]);
  if (b.type.kind === "date") return diff("-", [a, b, DAYS]);
  return addInterval("-", [a, ROUNDING_FUNCTIONS.neg("-", [b]), DAYS]);
};

/** `//` drops the fraction only of integers. */
const quotient: Binder = (_, inputs) =>
  (inputs.every(({ type }) => type.kind === "int" || type.kind === "null") ? intDiv : div)("//", inputs);

/** Intervals and `date_trunc` make a timestamp of a date. */
const asTimestamp: Binder = (_, [given]) => {
  const what = "Arithmetic on times";
  const input = asPointInTime(
    what,
    given,
    timeUnitOption(what, "unit", literalOf("second"), () => true),
  );
  return input.type.kind === "date" ? widen(input, TIMESTAMP) : input;
};

/** As `field`, without regard to case. */
const member: Binder = (_, [struct, given]) => {
  const name = constantText(given);
  const members = struct.type.kind === "struct" ? struct.type.members.map((known) => known.name) : [];
  const alike =
    members.find((known) => known === name) ??
    members.find((known) => known.toLowerCase() === name?.toLowerCase());
  return field("A field", [struct, alike === undefined ? given : literalOf(alike)]);
};

export const SQL_FUNCTIONS = { plus, minus, quotient, asTimestamp, member } satisfies Record<string, Binder>;
