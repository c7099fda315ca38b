// Files in FROM: quoted paths, and read_csv() and its kin with their options, under our names and DuckDB's.

import { basename } from "node:path";
import { exactTypeName } from "../../../columns/type-names.ts";
import { type DataType, isNested } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/messages.ts";
import { castTo } from "../../../functions/casts/cast.ts";
import type { Column } from "../../../functions/expression.ts";
import { knownValue } from "../../../functions/fold.ts";
import { STRING } from "../../../functions/types/exact-types.ts";
import { isWebAddress } from "../../../io/addresses.ts";
import type { Table } from "../../logical/table.ts";
import { ALL_TEXT } from "../../options/csv-read-options.ts";
import { INPUT_FORMATS } from "../../read/input-formats.ts";
import type { ReadOptions } from "../../read/sources.ts";
import { parseTypeName } from "../parser/parse.ts";
import { SqlText } from "../parser/tokens.ts";
import type { CallSyntax, Name, Syntax } from "../parser/tree.ts";
import { atPlace, type Binding, passedFor } from "./binding.ts";
import type { ExpressionBinder } from "./scope.ts";
import { typeOf } from "./types.ts";

/** One thing that FROM names, and what it is called if it has no alias. */
export interface NamedTable {
  /** Some count their rows from 0 as they make them. */
  readonly table: Table & { readonly ordinal?: Column };
  readonly name: string;
}

type Format = "parquet" | "csv" | "ndjson";
/** A struct is a map, which keeps the order of names such as "2026". */
type Given = null | boolean | number | string | Given[] | Map<string, Given>;

interface Argument {
  readonly name: Name;
  readonly value: Given;
}

export const READERS = new Map<string, Format>([
  ["read_parquet", "parquet"],
  ["parquet_scan", "parquet"],
  ["read_csv", "csv"],
  ["read_csv_auto", "csv"],
  ["read_json", "ndjson"],
  ["read_json_auto", "ndjson"],
  ["read_ndjson", "ndjson"],
  ["read_ndjson_auto", "ndjson"],
]);

/** DuckDB's names, by the option that they set. */
const SYNONYMS = {
  delimiter: "delim sep separator",
  skipRows: "skip",
  nullValues: "nullstr",
  columns: "names column_names",
  padRows: "null_padding",
  onBadRow: "ignore_errors",
  types: "dtypes column_types",
};
const EITHER = [true, false];
/** Beside `engine.read`'s, those that are turned into them. */
const TRANSLATED = {
  parquet: [],
  csv: ["types", "all_varchar", "auto_detect", "timestampformat"],
  ndjson: ["columns"],
};
const FLAGS = "header keepEmptyRows escapeFormulas padRows hivePartitioning all_varchar auto_detect".split(
  " ",
);
/** These change nothing: with these values they ask for what is done anyway, and with none listed they only tune DuckDB. */
const IDLE: Readonly<Record<string, readonly Given[]>> = {
  union_by_name: EITHER,
  auto_detect: EITHER,
  parallel: EITHER,
  strict_mode: [true],
  hive_types_autocast: [true],
  normalize_names: [false],
  allow_quoted_nulls: [false],
  binary_as_string: [false],
  file_row_number: [false],
  store_rejects: [false],
  records: [true, "auto"],
  compression: ["auto", "auto_detect", "gzip", "zstd", "none", "uncompressed"],
  new_line: ["\\n", "\\r\\n", "\n", "\r\n"],
  sample_size: [],
  files_to_sniff: [],
  maximum_sample_files: [],
  buffer_size: [],
  max_line_size: [],
  maximum_line_size: [],
  maximum_object_size: [],
};
/** The reader tells these apart by itself. */
const JSON_LAYOUTS = ["auto", "array", "newline_delimited", "nd", "unstructured"];

/** `skipRows` is also `skip_rows`. */
function keyOf(name: string): string {
  return name.toLowerCase().replaceAll("_", "");
}

/** As DuckDB casts it. Any other value is left for its option to refuse. */
function asFlag(value: Given): Given {
  if (typeof value === "object") return value;
  return /^(true|1)$/i.test(String(value)) || (/^(false|0)$/i.test(String(value)) ? false : value);
}

async function constantIn(
  expressions: ExpressionBinder,
  syntax: Syntax,
  takesWords: boolean,
): Promise<Given> {
  const { binding } = expressions.scope;
  // As in DuckDB, a bare word stands for its text.
  if (syntax.kind === "name" && syntax.path.length === 1 && (takesWords || syntax.path[0].isQuoted))
    return syntax.path[0].text;
  const isList =
    syntax.kind === "parameter"
      ? passedFor(binding, syntax, "value", "list").kind === "list"
      : syntax.kind === "call" && syntax.name === "list_value";
  const items: Given[] = [];
  if (syntax.kind === "call" && (isList || syntax.name === "struct_pack")) {
    for (const input of syntax.inputs) items.push(await constantIn(expressions, input, takesWords));
    return isList ? items : new Map(items.map((item, place) => [syntax.names?.[place]?.text ?? "", item]));
  }
  for (const value of await expressions.all([syntax], true)) {
    const known = knownValue(isNested(value.type) ? castTo(value, STRING) : value);
    if (known === undefined)
      throw binding.sql.error(
        syntax.start,
        "A reader takes constants: text, numbers, booleans, lists and structs.",
      );
    const withMaps = (_: string, part: Given): Given =>
      part?.constructor === Object ? new Map(Object.entries(part)) : part;
    items.push(isNested(value.type) ? JSON.parse(String(known), withMaps) : known);
  }
  return isList ? items : items[0];
}

/** `name = value` is parsed as a comparison. */
function namedArgument(call: CallSyntax, place: number): [Name | undefined, Syntax] {
  const [name, input] = [call.names?.[place], call.inputs[place]];
  if (name || input.kind !== "call" || input.name !== "=") return [name, input];
  const [left, right] = input.inputs;
  return left.kind === "name" && left.path.length === 1 ? [left.path[0], right] : [undefined, input];
}

/** By the options that they set. */
async function argumentsOf(
  expressions: ExpressionBinder,
  call: CallSyntax,
  format: Format,
): Promise<Map<string, Argument>> {
  const { sql } = expressions.scope.binding;
  const options = [...INPUT_FORMATS[format].options, ...TRANSLATED[format]];
  const spellings = new Map([
    ...[
      ...options,
      ..."format schema hivePartitioning hive_types filename".split(" "),
      ...Object.keys(IDLE),
    ].map((option) => [option, option] as const),
    ...Object.entries(SYNONYMS).flatMap(([option, names]) =>
      options.includes(option) ? names.split(" ").map((name) => [name, option] as const) : [],
    ),
  ]);
  const found = new Map<string, Argument>();
  for (let place = 1; place < call.inputs.length; place++) {
    const [name, syntax] = namedArgument(call, place);
    if (name === undefined)
      throw sql.error(
        syntax.start,
        "An option needs a name, as in header = true. Several paths go in a list.",
      );
    const option = [...spellings].find(([spelling]) => keyOf(spelling) === keyOf(name.text))?.[1];
    if (option === undefined) {
      // Headers would let the text speak for the application to any server that it may name.
      const remedy =
        keyOf(name.text) === "headers"
          ? "Register engine.read(address, { headers }) as a table."
          : suggestName(name.text, [...spellings.keys()]).trim();
      throw sql.unsupported(name.at, `The option ${name.text} of ${call.name}()`, remedy);
    }
    const earlier = found.get(option)?.name.text;
    if (earlier) throw sql.error(name.at, `${name.text} sets what ${earlier} has set already.`);
    const value = await constantIn(expressions, syntax, true);
    if (value === null) throw sql.error(syntax.start, `${name.text} cannot be null.`);
    const allowed = IDLE[option] ?? [];
    if (
      allowed.length > 0 &&
      !allowed.includes(asFlag(typeof value === "string" ? value.toLowerCase() : value))
    )
      throw sql.unsupported(
        name.at,
        `This value of ${name.text}`,
        `It may be ${allowed.map((one) => JSON.stringify(one)).join(" or ")}.`,
      );
    if (FLAGS.includes(option) && typeof asFlag(value) !== "boolean")
      throw sql.error(syntax.start, `${name.text} must be true or false.`);
    if (options.includes(option) || !Object.hasOwn(IDLE, option))
      found.set(option, { name, value: FLAGS.includes(option) ? asFlag(value) : value });
  }
  return found;
}

/** As `engine.read` spells it. Unset for DuckDB's way to say that there is none. */
function optionValue(option: string, { name, value }: Argument): unknown {
  if (value instanceof Map) return Object.fromEntries(value);
  if (option === "nullValues") return [value].flat();
  if (option === "delimiter" && value === "\\t") return "\t";
  if (option === "comment" && value === "") return undefined;
  if (option === "encoding" && /^latin-1$/i.test(String(value))) return "latin1";
  if (option === "filename" && typeof value === "number") return asFlag(value);
  const skips = keyOf(name.text) === "ignoreerrors" ? asFlag(value) : undefined;
  return typeof skips === "boolean" ? (skips ? "skip" : "error") : value;
}

async function typeIn({ context }: Binding, text: string): Promise<DataType> {
  const sql = new SqlText(text);
  return typeOf(sql, await parseTypeName(sql, context.pace));
}

export async function fileTable(
  binding: Binding,
  at: number,
  paths: readonly string[],
  options: ReadOptions = {},
): Promise<NamedTable> {
  const node = atPlace(binding, at, () => binding.catalog.file(paths, options));
  const path = isWebAddress(paths[0]) ? (URL.parse(paths[0])?.pathname ?? "") : paths[0];
  return { table: await binding.context.table(node), name: basename(path).split(".")[0] };
}

export async function bindReader(
  expressions: ExpressionBinder,
  call: Syntax & CallSyntax,
  format: Format,
): Promise<NamedTable> {
  const { binding } = expressions.scope;
  const { sql } = binding;
  const { at, name, inputs } = call;
  const hasPath = inputs.length > 0 && !namedArgument(call, 0)[0];
  const paths = hasPath ? [await constantIn(expressions, inputs[0], false)].flat() : [];
  if (paths.length === 0 || !paths.every((path) => typeof path === "string"))
    throw sql.error(at, `${name}() needs a path, or a list of paths.`);

  const given = await argumentsOf(expressions, call, format);
  const take = (option: string): Argument | undefined => {
    const argument = given.get(option);
    given.delete(option);
    return argument;
  };
  const [types, keyTypes, ownTypes, allText, detects, timeFormat] = [
    "types",
    "hive_types",
    "schema",
    "all_varchar",
    "auto_detect",
    "timestampformat",
  ].map(take);
  const columns =
    given.get("columns")?.value instanceof Map || format === "ndjson" ? take("columns") : undefined;
  if (format === "ndjson" && JSON_LAYOUTS.includes(String(given.get("format")?.value).toLowerCase()))
    take("format");
  // One order of day, month and year serves dates and timestamps.
  if (timeFormat && !String(timeFormat.value).startsWith(String(given.get("dateFormat")?.value ?? "")))
    throw sql.unsupported(timeFormat.name.at, "A timestampformat that does not begin with the dateformat");
  const names =
    columns &&
    (columns.value instanceof Map ? [...columns.value.keys()] : [columns.value].flat().map(String));
  const options: ReadOptions = {
    format,
    ...(detects?.value === false && { header: false, delimiter: ",", skipRows: 0 }),
    ...(allText?.value === true && { [ALL_TEXT]: true }),
    ...(timeFormat && { dateFormat: String(timeFormat.value) }),
    ...(format === "csv" && names && { columns: names }),
    ...Object.fromEntries([...given].map(([option, argument]) => [option, optionValue(option, argument)])),
  };

  const schema = new Map<string, string>();
  // Types that name no column need a first look at the header.
  const needsNames = Array.isArray(types?.value);
  const bare = { ...options, hivePartitioning: false, filename: undefined };
  const ownNames = needsNames ? [...(await fileTable(binding, at, paths, bare)).table.columns.keys()] : [];
  for (const argument of [columns?.value instanceof Map ? columns : undefined, types, keyTypes, ownTypes]) {
    if (argument === undefined) continue;
    const { name, value } = argument;
    const isByPlace = argument === types && Array.isArray(value) && value.length <= ownNames.length;
    if (!(value instanceof Map || isByPlace)) {
      binding.context.forgive(
        sql.error(name.at, `${name.text} must give types to columns that there are, as in {zip: 'VARCHAR'}.`),
      );
      continue;
    }
    for (const [key, type] of value.entries())
      schema.set(
        typeof key === "number" ? ownNames[key] : key,
        argument === ownTypes ? String(type) : exactTypeName(await typeIn(binding, String(type))),
      );
  }

  const file = await fileTable(binding, at, paths, { ...options, schema: Object.fromEntries(schema) });
  if (format !== "ndjson" || names === undefined) return file;
  // Of JSON, `columns` chooses keys. The columns that come of the paths stay.
  const { relation, columns: all, openEnded } = file.table;
  const missing = names.find((column) => !all.has(column));
  if (missing !== undefined) {
    binding.context.reliance.lacking = openEnded;
    binding.context.forgive(
      sql.error(at, `There is no key "${missing}".${suggestName(missing, [...all.keys()])}`),
    );
  }
  const ofPaths = openEnded.flatMap(({ opened }) => opened.pathColumns ?? []);
  const kept = [...names, ...ofPaths].flatMap((name) => {
    const column = all.get(name);
    return column ? [[name, column] as const] : [];
  });
  return { ...file, table: { relation, columns: new Map(kept), openEnded: [] } };
}
