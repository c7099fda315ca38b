import type { FuncCall } from "libpg-query";
import { suggestName } from "../../../errors/nearest-name.ts";
import type { FunctionName } from "../../../functions/registry.ts";
import { expectOnly, namesIn } from "../syntax/tree.ts";
import { AGGREGATE_NAMES, aggregateTerm } from "./aggregates.ts";
import { termsOf } from "./expressions.ts";
import { intervalOf, shifted } from "./intervals.ts";
import type { Names } from "./names.ts";
import { call, cast, literal, type Term } from "./term.ts";

interface SqlFunction {
  readonly least: number;
  readonly most: number;
  build(place: number, inputs: readonly Term[], now: Date): Term;
}

function calling(name: FunctionName, least: number, most = least): SqlFunction {
  return { least, most, build: (place, inputs) => call(place, name, inputs) };
}

/** DuckDB has the unit first and the start before the end, which is the builder's order backwards. */
function reversing(name: FunctionName, count: number): SqlFunction {
  return { least: count, most: count, build: (place, inputs) => call(place, name, inputs.toReversed()) };
}

function extracting(part: string): SqlFunction {
  return {
    least: 1,
    most: 1,
    build: (place, [input]) => call(place, "extract", [input, literal(place, part)]),
  };
}

/** The first value that no later one beats. Nulls are passed over. */
function extreme(beats: "gt" | "lt"): SqlFunction {
  const build: SqlFunction["build"] = (place, inputs) => {
    const isBeaten = (term: Term, by: Term): Term =>
      call(place, "coalesce", [call(place, beats, [by, term]), call(place, "isNull", [term])]);
    const branches = inputs.slice(0, -1).flatMap((term, index) => {
      const rivals = inputs.slice(index + 1).map((rival) => isBeaten(term, rival));
      return [call(place, "not", [call(place, "or", rivals)]), term];
    });
    return branches.length === 0 ? inputs[0] : call(place, "when", [...branches, inputs[inputs.length - 1]]);
  };
  return { least: 1, most: Infinity, build };
}

const PARTS =
  "year quarter month week day dayofweek isodow dayofyear isoyear hour minute second millisecond microsecond nanosecond decade century millennium epoch";

/** Under each of DuckDB's names for it. */
const SPELLINGS: Readonly<Record<string, SqlFunction>> = {
  abs: calling("abs", 1),
  round: calling("round", 1, 2),
  floor: calling("floor", 1),
  "ceil ceiling": calling("ceil", 1),
  add: calling("plus", 2),
  subtract: calling("minus", 2),
  multiply: calling("mul", 2),
  divide: calling("quotient", 2),
  mod: calling("mod", 2),
  greatest: extreme("gt"),
  least: extreme("lt"),
  "lower lcase": calling("lower", 1),
  "upper ucase": calling("upper", 1),
  "trim btrim": calling("trim", 1, 2),
  ltrim: calling("ltrim", 1, 2),
  rtrim: calling("rtrim", 1, 2),
  "length len char_length character_length": calling("length", 1),
  "substring substr": calling("substring", 2, 3),
  replace: calling("replace", 3),
  concat: calling("concat", 1, Infinity),
  contains: calling("contains", 2),
  "starts_with prefix": calling("startsWith", 2),
  "ends_with suffix": calling("endsWith", 2),
  like_escape: calling("like", 3),
  ilike_escape: calling("ilike", 3),
  ifnull: calling("coalesce", 2),
  if: calling("when", 3),
  struct_extract: calling("member", 2),
  "extract date_part datepart": reversing("extract", 2),
  "date_diff datediff": reversing("diff", 3),
  "date_trunc datetrunc": {
    least: 2,
    most: 2,
    build: (place, [unit, moment]) => call(place, "truncate", [call(place, "asTimestamp", [moment]), unit]),
  },
  "now get_current_timestamp": { least: 0, most: 0, build: (place, _, now) => literal(place, now) },
  current_localtimestamp: {
    least: 0,
    most: 0,
    build: (place, _, now) => cast(place, literal(place, now), { kind: "timestamp", unit: "us" }),
  },
  today: { least: 0, most: 0, build: (place, _, now) => cast(place, literal(place, now), { kind: "date" }) },
  ...Object.fromEntries(PARTS.split(" ").map((part) => [part, extracting(part)])),
  dayofmonth: extracting("day"),
  weekday: extracting("dayofweek"),
  weekofyear: extracting("week"),
};

const FUNCTIONS = new Map(
  Object.entries(SPELLINGS).flatMap(([names, definition]) =>
    names.split(" ").map((name) => [name, definition] as const),
  ),
);

export function checkArgumentCount(
  { context }: Names,
  place: number,
  name: string,
  given: number,
  { least, most }: Omit<SqlFunction, "build">,
): void {
  if (given >= least && given <= most) return;
  const wanted = least === most ? least : most === Infinity ? `at least ${least}` : `${least} or ${most}`;
  throw context.sql.error(
    place,
    `${name}() takes ${wanted} argument${/\b1$/.test(`${wanted}`) ? "" : "s"}, not ${given}.`,
  );
}

export function namedFunction(names: Names, place: number, name: string, inputs: readonly Term[]): Term {
  const definition = FUNCTIONS.get(name);
  if (definition === undefined) {
    const suggestion = suggestName(name, [...FUNCTIONS.keys(), ...AGGREGATE_NAMES]).trim();
    throw names.context.sql.unsupported(place, `The function ${name}()`, suggestion);
  }
  checkArgumentCount(names, place, name, inputs.length, definition);
  return definition.build(place, inputs, names.context.now);
}

export async function functionTerm(names: Names, node: FuncCall): Promise<Term> {
  const { sql } = names.context;
  const { args = [], location: place = 0 } = node;
  const name = namesIn(node.funcname).join(".").replace("pg_catalog.", "").toLowerCase();
  if (node.over) throw sql.unsupported(place, "A window function");
  if (AGGREGATE_NAMES.includes(name)) return aggregateTerm(names, name, node);
  const interval = name === "date_add" && args.length === 2 ? await intervalOf(names, args[1]) : undefined;
  const inputs = await termsOf(names, interval ? [args[0]] : args);
  const term = interval
    ? shifted(place, inputs[0], interval)
    : namedFunction(names, place, name === "date_add" ? "add" : name, inputs);
  if (node.agg_distinct || node.agg_filter || node.agg_order || node.agg_star)
    throw sql.error(place, `${name}() is not an aggregate.`);
  expectOnly(sql, node, ["funcname", "args", "funcformat"]);
  return term;
}
