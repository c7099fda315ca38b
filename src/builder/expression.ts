// The methods of an expression, after the types that they are declared with. A method only builds an unbound call: its
// types are checked when a verb binds it.

import { isUint8Array } from "node:util/types";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { functionNamed } from "../../functions/names.ts";
import { applyFunction, bindCall, checkArity, type FunctionName } from "../../functions/registry.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { checkColumnName, checkText, toType } from "../options/check.ts";
import { type MapOptions, mappedFunction } from "../options/function-options.ts";
import type {
  Between,
  FieldOf,
  IfNumber,
  ItemOf,
  ListOf,
  NullIf,
  NumberLike,
  OneOf,
} from "../typing/formulas.ts";
import type {
  Alike,
  Needs,
  Operand,
  OperandFormula,
  OperandNames,
  OperandNeeds,
  Requirement,
  Written,
} from "../typing/needs.ts";
import type { Int64, NullFrom, Unchecked, ValueOfType } from "../typing/values.ts";
import { checkSome, misplaced, operandNode } from "./arguments.ts";
import { Computed } from "./parts.ts";
import { type Unbound, unboundCall, unboundCast, unboundMap, unboundMethod } from "./unbound.ts";

/** A call that gives a `Value`, or null if its subject or one of its `Operands` is null. */
type Strict<Value, Formula, Names extends string, Operands = never> = Expression<
  Value | NullIf<Formula | OperandFormula<Operands>>,
  Names | OperandNames<Operands>
>;

/** As `Strict`, where the subject and the operands must be what is `Wanted`. */
type Taking<Wanted extends Requirement, Value, Formula, Names extends string, Operands = never> = Strict<
  Value,
  Formula,
  Names | Needs<Formula, Wanted> | OperandNeeds<Operands, Wanted>,
  Operands
>;

type Compared<Formula, Names extends string, Other, Further = never> = Strict<
  boolean,
  Formula,
  Names | Alike<Formula, Written<Other>>,
  Other | Further
>;

function notNull(method: string, remedy: string, other: unknown): unknown {
  const value = other instanceof Computed ? other.node.parts.literal : other;
  if (value !== null) return other;
  throw new SpillwayError("INVALID_QUERY", `${method}(null) is never true. Use ${remedy}().`);
}

/** Strings and bytes can be iterated too, but each is one value. */
function isCollection(value: unknown): value is Iterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.iterator in value && !isUint8Array(value);
}

type Exact<Formula, Names extends string, Other> = Expression<
  NumberLike<Formula, OperandFormula<Other>>,
  Names | OperandNames<Other> | Needs<Formula, "a number"> | OperandNeeds<Other, "a number">
>;

type Kept<Formula, Names extends string> = Expression<
  NumberLike<Formula>,
  Names | Needs<Formula, "a number">
>;

type DateUnit = "millennium" | "century" | "decade" | "year" | "quarter" | "month" | "week" | "day";
type ClockUnit = "hour" | "minute" | "second" | "millisecond" | "microsecond" | "nanosecond";

/** An editor offers these. Their plurals and SQL's short names work too. */
type Unit = DateUnit | ClockUnit | (string & {});
type Part = Unit | "dayOfWeek" | "dayOfYear" | "isodow" | "isoyear" | "epoch";

/** A unit finer than a day makes a timestamp of a date. A string literal is read as a timestamp. */
type Moved<Formula, By> = [Formula] extends [string]
  ? Between<Formula>
  : By extends `${DateUnit}${"" | "s"}`
    ? OneOf<Formula>
    : Between<Formula>;

type EachNeeds<Given extends unknown[], Takes> = {
  [Place in keyof Given]: Takes[Place & keyof Takes] extends infer Wanted extends Requirement | undefined
    ? OperandNeeds<Given[Place], Wanted & Requirement>
    : never;
}[number] &
  string;

/** `Wanted` is demanded of the subject, and `Takes` of the arguments. `unknown` demands nothing. */
type Method<Formula, Names extends string, Wanted, Value, Takes extends unknown[] = []> = <
  Given extends { [Place in keyof Takes]: Operand },
>(
  ...operands: Given
) => Strict<
  Value,
  Formula,
  Names | (Wanted extends Requirement ? Needs<Formula, Wanted> : never) | EachNeeds<Given, Takes>,
  Given[number]
>;

// biome-ignore format: a table
const SQL_METHODS = [
  "left", "right", "instr", "splitPart", "stringSplit", "lpad", "rpad", "ltrim", "rtrim", "repeat", "reverse",
  "translate", "stripAccents", "nfcNormalize", "levenshtein", "jaroWinklerSimilarity", "urlEncode",
  "urlDecode", "hex", "toBase64", "fromBase64", "md5", "sha1", "sha256",
  "regexpMatches", "regexpFullMatch", "regexpExtract", "regexpExtractAll", "regexpReplace",
  "regexpSplitToArray",
  "strftime", "strptime", "tryStrptime", "timeBucket", "epochMs", "toTimestamp", "lastDay", "dayname",
  "monthname",
  "pow", "sqrt", "cbrt", "exp", "ln", "log2", "log10", "sin", "cos", "tan", "sign", "trunc", "isnan", "isinf",
  "isfinite",
  "jsonExtract", "jsonExtractString", "jsonArrayLength", "jsonKeys", "jsonValid", "toJson",
  "listExtract", "listContains", "listPosition", "listHasAny", "listHasAll", "listSlice", "listSort",
  "listDistinct", "listReverse", "listSum", "listAvg", "listMin", "listMax", "arrayToString", "flatten",
  "mapKeys", "mapValues", "mapContains",
] satisfies (keyof Expression)[];

function unboundByName(method: string, subject: Unbound, operands: readonly unknown[]): Unbound {
  const what = `${method}()`;
  const definition = functionNamed(method.replaceAll(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`));
  if (!definition || "plan" in definition || "define" in definition)
    throw new SpillwayError("INTERNAL", `${what} has no function.`);
  const given = operands.slice(0, operands.findLastIndex((operand) => operand !== undefined) + 1);
  const [least, most] = definition.arity;
  checkArity({ ...definition, arity: [Math.max(least - 1, 0), most - 1] }, what, given.length);
  const inputs = given.map((operand) => operandNode(`Each argument of ${what}`, operand));
  // SQL has the width first.
  const place = method === "timeBucket" ? 1 : 0;
  return unboundCall(method, inputs.toSpliced(place, 0, subject), (bound, setting) =>
    applyFunction(definition, what, bound, setting),
  );
}

/**
 * A value for each row. It is immutable, and belongs to no query. In its methods, a bare string is a literal.
 *
 * A part that is used twice is computed once. An expression may be nested 1,000 deep. One that calls your own
 * function, or that is named by its text, may have 100,000 calls when written out.
 *
 * @example
 * const net = col("price").mul(lit(1).sub(col("discount")));
 * orders.filter(net.gt(100)).aggregate({ revenue: sum(net) });
 */
export class Expression<Formula = unknown, Names extends string = Unchecked> extends Computed<
  Formula,
  Names
> {
  /**
   * The value as another type. One that does not fit fails the query.
   *
   * NaN and the infinities fit only floats, and as text are `nan`, `inf` and `-inf`. Text may spell a date as
   * `2026 3 4`, `0044-03-15 (BC)` or `epoch` too, and a duration as `-100:30:00.25`. Text becomes binary as its UTF-8,
   * and a uuid as its 16 bytes, or back. A date becomes its midnight. Nested values are cast part by part.
   *
   * @example
   * orders.withColumns({ price: col("price").cast("decimal(12,2)") });
   */
  cast<Type extends string>(type: Type): Strict<ValueOfType<Type>, Formula, Names> {
    return new Expression(unboundCast(this.node, toType("The type of cast()", type)));
  }

  /**
   * A field of a struct, or the value that a map has for this key. Null where there is none.
   *
   * @example
   * events.groupBy({ country: col("user").field("address").field("country") });
   */
  field<Name extends string>(
    name: Name,
  ): Expression<FieldOf<Formula, Name>, Names | Needs<Formula, "a struct or a map">> {
    checkColumnName("The argument of field()", name);
    return this.#call("field", [name]);
  }

  /**
   * Runs a function on each value that is not null, on the calling thread. It returns or promises a value of `type`, or null.
   *
   * - It gets values as `rows()` gives them, but a 64-bit integer beyond 2^53 as a bigint, and SQL's `1.5` as a
   *   number. `undefined` gives null, and a timestamp that it returns is in UTC.
   * - It is not called for a row that an earlier condition, branch or input of `coalesce` has decided, nor for a
   *   column that nothing uses. Calls of it on the same columns may share a result.
   * - It may see rows beyond a `limit`, and in a subquery those that a `CASE` around that passes over. It may see a
   *   row again when a query restarts with corrected types.
   * - In a join's key, or in a condition of a join that is not inner, it must read just one side, and may see any row
   *   of that. It cannot take the items of a lambda.
   * - What it throws comes through unchanged. An abort or `close()` does not wait for its promises.
   *
   * @example
   * visits.withColumns({ host: col("url").map((url) => new URL(url).host, "string") });
   */
  map<Type extends string, Result>(
    fn: (value: Unchecked) => Result,
    type: Type,
    options: MapOptions = {},
  ): Strict<ValueOfType<Type> | NullFrom<Result>, Formula, Names> {
    return new Expression(
      unboundMap([this.node], { ...mappedFunction(fn, type, options), skipsNulls: true }),
    );
  }

  // Comparisons.

  /**
   * Whether the two are equal. A comparison with null is null, so test for that with `isNull`.
   *
   * @example
   * orders.filter(col("status").eq("open"));
   */
  eq<Other extends NonNullable<Operand>>(other: Other): Compared<Formula, Names, Other> {
    return this.#call("eq", [notNull("eq", "isNull", other)]);
  }

  /**
   * Whether the two differ. It is null where either is, so a filter drops those rows.
   *
   * @example
   * orders.filter(col("billedTo").ne(col("shippedTo")));
   */
  ne<Other extends NonNullable<Operand>>(other: Other): Compared<Formula, Names, Other> {
    return this.#call("ne", [notNull("ne", "isNotNull", other)]);
  }

  /**
   * Less than, in the order that `sort` uses.
   *
   * @example
   * orders.filter(col("orderDate").lt("2026-01-01"));
   */
  lt<Other extends Operand>(other: Other): Compared<Formula, Names, Other> {
    return this.#call("lt", [other]);
  }

  /**
   * Less than or equal to.
   *
   * @example
   * orders.filter(col("quantity").le(24));
   */
  le<Other extends Operand>(other: Other): Compared<Formula, Names, Other> {
    return this.#call("le", [other]);
  }

  /**
   * Greater than.
   *
   * @example
   * orders.filter(col("price").gt(100));
   */
  gt<Other extends Operand>(other: Other): Compared<Formula, Names, Other> {
    return this.#call("gt", [other]);
  }

  /**
   * Greater than or equal to.
   *
   * @example
   * events.filter(col("at").ge(new Date("2026-01-01")));
   */
  ge<Other extends Operand>(other: Other): Compared<Formula, Names, Other> {
    return this.#call("ge", [other]);
  }

  /**
   * Whether it is from `low` to `high`, both included.
   *
   * @example
   * orders.filter(col("discount").between(0.05, 0.07));
   */
  between<Low extends Operand, High extends Operand>(
    low: Low,
    high: High,
  ): Compared<Formula, Names | Alike<Formula, Written<Low>>, High, Low> {
    return this.#call("between", [low, high]);
  }

  /**
   * Whether it equals one of the values, given as an array or any other iterable. There may be very many.
   *
   * They are sorted once and stay in memory while the query runs, so for more than fit, use a semi join. If none is
   * equal and one is null, the result is null. With no values it is false.
   *
   * @example
   * orders.filter(col("country").isIn(["NO", "SE", "DK"]));
   */
  isIn<Value extends Operand>(values: Iterable<Value> & object): Compared<Formula, Names, Value>;
  /**
   * Whether it equals one of the values.
   *
   * @example
   * orders.filter(col("status").isIn("open", "held"));
   */
  isIn<Values extends Operand[]>(...values: Values): Compared<Formula, Names, Values[number]>;
  isIn(...values: unknown[]): Expression {
    const [first] = values;
    return this.#call("isIn", values.length === 1 && isCollection(first) ? Array.from(first) : values);
  }

  /**
   * Whether it is null. NaN is not.
   *
   * @example
   * orders.filter(col("shipDate").isNull());
   */
  isNull(): Expression<boolean, Names> {
    return this.#call("isNull");
  }

  /**
   * Whether it has a value.
   *
   * @example
   * orders.filter(col("shipDate").isNotNull());
   */
  isNotNull(): Expression<boolean, Names> {
    return this.#call("isNotNull");
  }

  // Logic.

  /**
   * False if any is false, and otherwise null if any is null.
   *
   * @example
   * orders.filter(col("paid").and(col("price").gt(100)));
   */
  and<Others extends Operand[]>(
    ...others: Others
  ): Taking<"a boolean", boolean, Formula, Names, Others[number]> {
    return this.#connect("and", others);
  }

  /**
   * True if any is true, and otherwise null if any is null.
   *
   * @example
   * orders.filter(col("urgent").or(col("price").gt(100)));
   */
  or<Others extends Operand[]>(
    ...others: Others
  ): Taking<"a boolean", boolean, Formula, Names, Others[number]> {
    return this.#connect("or", others);
  }

  /**
   * The opposite. That of null is null.
   *
   * @example
   * orders.filter(col("country").isIn(["NO", "SE"]).not());
   */
  not(): Taking<"a boolean", boolean, Formula, Names> {
    return this.#call("not");
  }

  #connect(name: "and" | "or", others: readonly Operand[]): Expression<never, never> {
    checkSome(name, "condition", others);
    return this.#call(name, others);
  }

  // Numbers.

  /**
   * The sum. On integers and decimals it is exact, or fails with `OVERFLOW`. Decimals keep the greater of their
   * scales. uint64 stays so beside what cannot be negative, and is otherwise a decimal.
   *
   * @example
   * orders.withColumns({ total: col("price").add(col("shipping")) });
   */
  add<Other extends Operand>(other: Other): Exact<Formula, Names, Other> {
    return this.#call("add", [other]);
  }

  /**
   * The difference. On integers and decimals it is exact, or fails with `OVERFLOW`.
   *
   * @example
   * orders.withColumns({ share: lit(1).sub(col("discount")) });
   */
  sub<Other extends Operand>(other: Other): Exact<Formula, Names, Other> {
    return this.#call("sub", [other]);
  }

  /**
   * The product. On integers and decimals it is exact, or fails with `OVERFLOW`. The scales of decimals add up, and
   * may not pass 38.
   *
   * @example
   * orders.withColumns({ total: col("price").mul(col("quantity")) });
   */
  mul<Other extends Operand>(other: Other): Exact<Formula, Names, Other> {
    return this.#call("mul", [other]);
  }

  /**
   * The quotient, as float64. By 0, it is infinite or NaN.
   *
   * @example
   * orders.withColumns({ each: col("total").div(col("quantity")) });
   */
  div<Other extends Operand>(other: Other): Taking<"a number", number, Formula, Names, Other> {
    return this.#call("div", [other]);
  }

  /**
   * The quotient without its fraction. By 0, it fails with `OVERFLOW`.
   *
   * @example
   * people.groupBy({ decade: col("age").intDiv(10) });
   */
  intDiv<Other extends Operand>(other: Other): Exact<Formula, Names, Other> {
    return this.#call("intDiv", [other]);
  }

  /**
   * The remainder, which has the sign of this number. By 0, it fails with `OVERFLOW`, or is NaN for floats.
   *
   * @example
   * orders.filter(col("id").mod(100).eq(0));
   */
  mod<Other extends Operand>(other: Other): Exact<Formula, Names, Other> {
    return this.#call("mod", [other]);
  }

  /**
   * The number with its sign turned.
   *
   * @example
   * refunds.withColumns({ amount: col("amount").neg() });
   */
  neg(): Kept<Formula, Names> {
    return this.#call("neg");
  }

  /**
   * The number without its sign.
   *
   * @example
   * readings.sort(desc(col("error").abs()));
   */
  abs(): Kept<Formula, Names> {
    return this.#call("abs");
  }

  /**
   * Rounds to `digits` after the point, by default none. A half goes away from zero. `round(-2)` gives hundreds. A
   * decimal's scale shrinks to `digits`.
   *
   * @example
   * orders.withColumns({ price: col("price").round(1) });
   */
  round(digits?: number): Kept<Formula, Names> {
    if (digits !== undefined && !Number.isSafeInteger(digits))
      throw misplaced("The digits of round()", "a whole number", digits);
    return this.#call("round", digits === undefined ? [] : [digits]);
  }

  /**
   * The nearest whole number that is not greater.
   *
   * @example
   * readings.groupBy({ degree: col("celsius").floor() });
   */
  floor(): Kept<Formula, Names> {
    return this.#call("floor");
  }

  /**
   * The nearest whole number that is not less.
   *
   * @example
   * parcels.withColumns({ billedKilos: col("kilos").ceil() });
   */
  ceil(): Kept<Formula, Names> {
    return this.#call("ceil");
  }

  // Text.

  /**
   * Whether the whole text fits a pattern, in which `%` is any run of characters and `_` is one. There is no escape
   * character.
   *
   * @example
   * parts.filter(col("name").like("%green%"));
   */
  like<Other extends Operand>(pattern: Other): Taking<"text", boolean, Formula, Names, Other> {
    return this.#call("like", [pattern]);
  }

  /**
   * As `like`, whatever the case of the letters.
   *
   * @example
   * people.filter(col("name").ilike("émile%"));
   */
  ilike<Other extends Operand>(pattern: Other): Taking<"text", boolean, Formula, Names, Other> {
    return this.#call("ilike", [pattern]);
  }

  /**
   * Whether `part` occurs in the text. No character of it is special.
   *
   * @example
   * logs.filter(col("message").contains("timed out"));
   */
  contains<Other extends Operand>(
    part: Other,
  ): Strict<boolean, Formula, Names | Needs<Formula, "text, bytes, a list or a map">, Other> {
    return this.#call("contains", [part]);
  }

  /**
   * Whether the text begins with `prefix`.
   *
   * @example
   * requests.filter(col("path").startsWith("/api/"));
   */
  startsWith<Other extends Operand>(prefix: Other): Taking<"text", boolean, Formula, Names, Other> {
    return this.#call("startsWith", [prefix]);
  }

  /**
   * Whether the text ends with `suffix`.
   *
   * @example
   * people.filter(col("email").endsWith(".org"));
   */
  endsWith<Other extends Operand>(suffix: Other): Taking<"text", boolean, Formula, Names, Other> {
    return this.#call("endsWith", [suffix]);
  }

  /**
   * The text in lower case, in any script.
   *
   * @example
   * people.groupBy({ email: col("email").lower() });
   */
  lower(): Taking<"text", string, Formula, Names> {
    return this.#call("lower");
  }

  /**
   * The text in upper case, in any script. Each character maps to one, whatever the locale: `ß` becomes `ẞ`, and `ﬁ`
   * stays.
   *
   * @example
   * orders.withColumns({ country: col("country").upper() });
   */
  upper(): Taking<"text", string, Formula, Names> {
    return this.#call("upper");
  }

  /**
   * The text without spaces, or else without any of `characters`, at either end. Spaces may be of any width, but tabs
   * and line ends stay.
   *
   * @example
   * people.withColumns({ name: col("name").trim(), code: col("code").trim("0") });
   */
  trim<Characters extends Operand = never>(
    characters?: Characters,
  ): Taking<"text", string, Formula, Names, Characters> {
    return this.#call("trim", characters === undefined ? [] : [characters]);
  }

  /**
   * The number of characters, counted as Unicode code points. Of bytes or a list, it is their number.
   *
   * @example
   * posts.filter(col("title").length().gt(80));
   */
  length(): Taking<"text, bytes, a list or a map", Int64, Formula, Names> {
    return this.#call("length");
  }

  /**
   * `length` characters, or all the rest, from position `start`. As in SQL, the first is at 1. The last is at -1, and
   * a negative `length` takes what lies before `start`.
   *
   * @example
   * people.groupBy({ area: col("zip").substring(1, 3) });
   */
  substring<Start extends Operand, Length extends Operand = never>(
    start: Start,
    length?: Length,
  ): Strict<
    string,
    Formula,
    Names | Needs<Formula, "text"> | OperandNeeds<Start | Length, "a number">,
    Start | Length
  > {
    return this.#call("substring", length === undefined ? [start] : [start, length]);
  }

  /**
   * The text with every `from` changed to `to`.
   *
   * @example
   * people.withColumns({ phone: col("phone").replace("-", "") });
   */
  replace<From extends Operand, To extends Operand>(
    from: From,
    to: To,
  ): Taking<"text", string, Formula, Names, From | To> {
    return this.#call("replace", [from, to]);
  }

  // Dates and times.

  /**
   * A part of a date, timestamp or time, in its own zone or UTC. It is an int64, but `"epoch"` gives seconds as
   * float64. Weeks are ISO's, and the parts below a second include the minute's seconds. `"dayOfWeek"` is 0 for Sunday
   * to 6, and `"isodow"` 1 for Monday to 7.
   *
   * @example
   * orders.groupBy({ year: col("orderDate").extract("year") });
   */
  extract<Of extends Part>(part: Of): Taking<"a time", Of extends "epoch" ? number : Int64, Formula, Names> {
    return this.#inUnits("extract", [], part);
  }

  /**
   * The start of the `unit` that a date, timestamp or time is in, in its own zone or UTC. Weeks start on Monday. A
   * unit finer than a day makes a timestamp of a date. The two hours that a change of clocks repeats are kept apart.
   *
   * @example
   * events.groupBy({ hour: col("at").truncate("hour") });
   */
  truncate<By extends Unit>(unit: By): Expression<Moved<Formula, By>, Names | Needs<Formula, "a time">> {
    return this.#inUnits("truncate", [], unit);
  }

  /**
   * A whole number of units later, or earlier if it is negative. A day that the month lacks becomes its last. A time
   * of day wraps around midnight, and a unit finer than a day makes a timestamp of a date.
   *
   * @example
   * invoices.withColumns({ due: col("sent").addInterval(30, "day") });
   */
  addInterval<Count extends Operand, By extends Unit>(
    count: Count,
    unit: By,
  ): Expression<
    Moved<Formula, By> | NullIf<OperandFormula<Count>>,
    Names | OperandNames<Count> | Needs<Formula, "a time"> | OperandNeeds<Count, "a number">
  > {
    return this.#inUnits("addInterval", [count], unit);
  }

  /**
   * This minus `other`, as the number of the unit's boundaries between them: 1 January is a year after 31 December.
   * Weeks alone are whole multiples of seven days.
   *
   * @example
   * orders.withColumns({ wait: col("shipDate").diff(col("orderDate"), "day") });
   */
  diff<Other extends Operand>(other: Other, unit: Unit): Taking<"a time", Int64, Formula, Names, Other> {
    return this.#inUnits("diff", [other], unit);
  }

  /**
   * For a timestamp with a zone, or ISO text, what the clocks show in `zone`, an IANA name. For a timestamp without
   * one, the instant at which they show it.
   *
   * @example
   * visits.groupBy({ day: col("at").atTimeZone("Europe/Berlin").cast("date") });
   */
  atTimeZone(zone: string): Expression<Between<Formula>, Names | Needs<Formula, "a time">> {
    checkText("The zone of atTimeZone()", zone);
    return this.#call("atTimeZone", [zone]);
  }

  #inUnits(name: FunctionName, operands: readonly unknown[], unit: string): Expression<never, never> {
    checkText(`The unit of ${name}()`, unit);
    // Nulls fit any type, so only the unit can be refused: here at the call, and not when the query runs.
    bindCall(name, [null, ...operands.map(() => null), unit].map(literalOf));
    return this.#call(name, [...operands, unit]);
  }

  // Each of the rest is the function that SQL has by that name in snake case.

  /** The first characters. A negative count leaves out as many at the end. */
  declare readonly left: Method<Formula, Names, "text", string, [count: "a number"]>;
  /** The last characters. A negative count leaves out as many at the start. */
  declare readonly right: Method<Formula, Names, "text", string, [count: "a number"]>;
  /** Where the part first is, from 1, or else 0. */
  declare readonly instr: Method<Formula, Names, "text", Int64, [part: "text"]>;
  /** One of the parts between separators, from 1, or from -1 at the end. */
  declare readonly splitPart: Method<Formula, Names, "text", string, [separator: "text", place: "a number"]>;
  /** The parts between separators. */
  declare readonly stringSplit: Method<Formula, Names, "text", string[], [separator: "text"]>;
  /** Cut to a length, or filled up to it at the start. */
  declare readonly lpad: Method<Formula, Names, "text", string, [length: "a number", fill?: "text"]>;
  /** Cut to a length, or filled up to it at the end. */
  declare readonly rpad: Method<Formula, Names, "text", string, [length: "a number", fill?: "text"]>;
  /** As `trim`, at the start. */
  declare readonly ltrim: Method<Formula, Names, "text", string, [characters?: "text"]>;
  /** As `trim`, at the end. */
  declare readonly rtrim: Method<Formula, Names, "text", string, [characters?: "text"]>;
  /** So many times over. */
  declare readonly repeat: Method<Formula, Names, "text or bytes", OneOf<Formula>, [count: "a number"]>;
  /** The graphemes, last first. */
  declare readonly reverse: Method<Formula, Names, "text", string>;
  /** With each character of `from` changed to the one at its place in `to`. */
  declare readonly translate: Method<Formula, Names, "text", string, [from: "text", to: "text"]>;
  /** Without accents. */
  declare readonly stripAccents: Method<Formula, Names, "text", string>;
  /** In Unicode's composed form. */
  declare readonly nfcNormalize: Method<Formula, Names, "text", string>;
  /** The fewest edits of bytes that make the other of it. */
  declare readonly levenshtein: Method<Formula, Names, "text", Int64, [other: "text"]>;
  /** How alike the two are, from 0 to 1. */
  declare readonly jaroWinklerSimilarity: Method<Formula, Names, "text", number, [other: "text"]>;
  /** With `%` escapes. */
  declare readonly urlEncode: Method<Formula, Names, "text", string>;
  /** With its `%` escapes read. */
  declare readonly urlDecode: Method<Formula, Names, "text", string>;
  /** Text, bytes or an integer in hexadecimal. */
  declare readonly hex: Method<Formula, Names, unknown, string>;
  /** In Base64. */
  declare readonly toBase64: Method<Formula, Names, "text or bytes", string>;
  /** The bytes that Base64 spells. */
  declare readonly fromBase64: Method<Formula, Names, "text", Uint8Array>;
  /** The MD5 digest, in hexadecimal. */
  declare readonly md5: Method<Formula, Names, "text or bytes", string>;
  /** The SHA-1 digest, in hexadecimal. */
  declare readonly sha1: Method<Formula, Names, "text or bytes", string>;
  /** The SHA-256 digest, in hexadecimal. */
  declare readonly sha256: Method<Formula, Names, "text or bytes", string>;

  /**
   * Whether a pattern, in RE2's syntax, matches anywhere. The options are `i`, `s` and `l`; `c` undoes `i`, and `m`,
   * `n` or `p` undoes `s`.
   */
  declare readonly regexpMatches: Method<
    Formula,
    Names,
    "text",
    boolean,
    [pattern: "text", options?: "text"]
  >;
  /** Whether it matches the whole text. */
  declare readonly regexpFullMatch: Method<
    Formula,
    Names,
    "text",
    boolean,
    [pattern: "text", options?: "text"]
  >;
  /** The first match, or a group of it, or else the empty string. */
  declare readonly regexpExtract: Method<
    Formula,
    Names,
    "text",
    string,
    [pattern: "text", group?: unknown, options?: "text"]
  >;
  /** Every match, or a group of each. */
  declare readonly regexpExtractAll: Method<
    Formula,
    Names,
    "text",
    (string | null)[],
    [pattern: "text", group?: "a number", options?: "text"]
  >;
  /** With the first match replaced, or with the option `"g"` all. */
  declare readonly regexpReplace: Method<
    Formula,
    Names,
    "text",
    string,
    [pattern: "text", replacement: "text", options?: "text"]
  >;
  /** The parts between matches. */
  declare readonly regexpSplitToArray: Method<
    Formula,
    Names,
    "text",
    string[],
    [pattern: "text", options?: "text"]
  >;

  /** As text, in a format such as `"%Y-%m"`. */
  declare readonly strftime: Method<Formula, Names, "a time", string, [format: "text"]>;
  /** The timestamp that it spells in a format. */
  declare readonly strptime: Method<Formula, Names, "text", Date, [format: "text"]>;
  /** The same, or null where it spells none. */
  declare readonly tryStrptime: Method<Formula, Names, "text", Date | null, [format: "text"]>;
  /** The start of its bucket, of a width such as `"15 minutes"`. */
  declare readonly timeBucket: Method<
    Formula,
    Names,
    "a time",
    Between<Formula>,
    [width: "a time", origin?: unknown]
  >;
  /** The milliseconds of a time since 1970, or the timestamp of so many. */
  declare readonly epochMs: Method<Formula, Names, "a number or a time", IfNumber<Formula, Date, Int64>>;
  /** The instant so many seconds after 1970. */
  declare readonly toTimestamp: Method<Formula, Names, "a number", Date>;
  /** The last date of its month. */
  declare readonly lastDay: Method<Formula, Names, "a time", string>;
  /** The weekday, in English. */
  declare readonly dayname: Method<Formula, Names, "a time", string>;
  /** The month, in English. */
  declare readonly monthname: Method<Formula, Names, "a time", string>;

  /** To a power. */
  declare readonly pow: Method<Formula, Names, "a number", number, [exponent: "a number"]>;
  /** The square root. */
  declare readonly sqrt: Method<Formula, Names, "a number", number>;
  /** The cube root. */
  declare readonly cbrt: Method<Formula, Names, "a number", number>;
  /** e to this power. */
  declare readonly exp: Method<Formula, Names, "a number", number>;
  /** The natural logarithm. */
  declare readonly ln: Method<Formula, Names, "a number", number>;
  /** The logarithm to base 2. */
  declare readonly log2: Method<Formula, Names, "a number", number>;
  /** The logarithm to base 10. */
  declare readonly log10: Method<Formula, Names, "a number", number>;
  /** The sine of radians. */
  declare readonly sin: Method<Formula, Names, "a number", number>;
  /** The cosine of radians. */
  declare readonly cos: Method<Formula, Names, "a number", number>;
  /** The tangent of radians. */
  declare readonly tan: Method<Formula, Names, "a number", number>;
  /** -1, 0 or 1. */
  declare readonly sign: Method<Formula, Names, "a number", number>;
  /** Cut towards zero. */
  declare readonly trunc: Method<Formula, Names, "a number", NumberLike<Formula>, [digits?: "a number"]>;
  /** Whether it is NaN. */
  declare readonly isnan: Method<Formula, Names, "a number", boolean>;
  /** Whether it is infinite. */
  declare readonly isinf: Method<Formula, Names, "a number or a time", boolean>;
  /** Whether it is neither NaN nor infinite. */
  declare readonly isfinite: Method<Formula, Names, "a number or a time", boolean>;

  /** The JSON at a path such as `"$.user.tags[0]"`. */
  declare readonly jsonExtract: Method<Formula, Names, unknown, string | null, [path: unknown]>;
  /** The same as text: a string loses its quotes. */
  declare readonly jsonExtractString: Method<Formula, Names, unknown, string | null, [path: unknown]>;
  /** The number of items of a JSON array. */
  declare readonly jsonArrayLength: Method<Formula, Names, unknown, Int64 | null, [path?: "text"]>;
  /** The keys of a JSON object. */
  declare readonly jsonKeys: Method<Formula, Names, unknown, string[] | null, [path?: "text"]>;
  /** Whether it is JSON. */
  declare readonly jsonValid: Method<Formula, Names, unknown, boolean>;
  /** Any value as JSON. */
  declare readonly toJson: Method<Formula, Names, unknown, string>;

  /** An item, from 1, or from -1 at the end. */
  declare readonly listExtract: Method<Formula, Names, "a list", ItemOf<Formula> | null, [place: "a number"]>;
  /** Whether it has the item. */
  declare readonly listContains: Method<Formula, Names, "a list", boolean, [item: unknown]>;
  /** The first place of the item, from 1. */
  declare readonly listPosition: Method<Formula, Names, "a list", Int64 | null, [item: unknown]>;
  /** Whether the two share an item. */
  declare readonly listHasAny: Method<Formula, Names, "a list", boolean, [other: "a list"]>;
  /** Whether it has each item of the other. */
  declare readonly listHasAll: Method<Formula, Names, "a list", boolean, [other: "a list"]>;
  /** The items from one place to another, both included. */
  declare readonly listSlice: Method<
    Formula,
    Names,
    "a list",
    OneOf<Formula>,
    [from: "a number", to: "a number", step?: "a number"]
  >;
  /** The items in order, or with `"desc"` greatest first. */
  declare readonly listSort: Method<
    Formula,
    Names,
    "a list",
    OneOf<Formula>,
    [order?: "text", nulls?: "text"]
  >;
  /** The first of each item, without nulls. */
  declare readonly listDistinct: Method<Formula, Names, "a list", OneOf<Formula>>;
  /** The items, last first. */
  declare readonly listReverse: Method<Formula, Names, "a list", OneOf<Formula>>;
  /** The sum of the items. */
  declare readonly listSum: Method<Formula, Names, "a list", NumberLike<ItemOf<Formula>> | null>;
  /** Their mean. */
  declare readonly listAvg: Method<Formula, Names, "a list", number | null>;
  /** The least item. */
  declare readonly listMin: Method<Formula, Names, "a list", ItemOf<Formula> | null>;
  /** The greatest item. */
  declare readonly listMax: Method<Formula, Names, "a list", ItemOf<Formula> | null>;
  /** The items as text, with a separator between them. */
  declare readonly arrayToString: Method<Formula, Names, "a list", string | null, [separator: "text"]>;
  /** The items of each list in it. */
  declare readonly flatten: Method<Formula, Names, "a list", ListOf<ItemOf<ItemOf<Formula>>>>;
  /** The keys of a map. */
  declare readonly mapKeys: Method<Formula, Names, "a map", ListOf<FieldOf<ItemOf<Formula>, "key">>>;
  /** The values of a map. */
  declare readonly mapValues: Method<Formula, Names, "a map", ListOf<FieldOf<ItemOf<Formula>, "value">>>;
  /** Whether a map has the key. */
  declare readonly mapContains: Method<Formula, Names, "a map", boolean, [key: unknown]>;

  static {
    for (const name of SQL_METHODS)
      Object.defineProperty(Expression.prototype, name, {
        configurable: true,
        writable: true,
        value(this: Expression, ...operands: unknown[]) {
          return new Expression(unboundByName(name, this.node, operands));
        },
      });
  }

  /** `never` fits the type that each method declares. */
  #call(name: FunctionName, operands: readonly unknown[] = []): Expression<never, never> {
    const what = `${operands.length === 1 ? "The" : "Each"} argument of ${name}()`;
    return new Expression(
      unboundMethod(name, [this.node, ...operands.map((operand) => operandNode(what, operand))]),
    );
  }
}
