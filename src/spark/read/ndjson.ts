// Spark puts a token in place of each value, and sends the different lines that are left. Our own reader finds in those the
// types that it would in the files.

import { exactTypeName, typeName } from "../../../columns/type-names.ts";
import { nodesOf } from "../../../columns/type-tree.ts";
import type { DataType, Member } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { CsvSettings } from "../../../formats/csv/settings.ts";
import { quoteName } from "../../../functions/spark-spelling.ts";
import { LazyList } from "../../../io/compact-lists.ts";
import { KiB, total } from "../../../memory/sizes.ts";
import type { FormatReader } from "../../../operators/scan/hive/hive-source.ts";
import { ndjsonSource } from "../../../operators/scan/ndjson/source.ts";
import { type GivenTypes, type InputFiles, labelOf } from "../../../operators/scan/source.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { QueryRun } from "../../execution/query-run.ts";
import { collect, toRows } from "../../execution/results.ts";
import { sourceNode } from "../../logical/context.ts";
import { csvSettings } from "../../options/csv-read-options.ts";
import type { SparkRelation } from "../client/protocol.ts";
import { select } from "../sources.ts";
import { cannotMatch, cast, sparkTypeName, textLiteral } from "../types.ts";
import { type Cluster, type ClusterFile, type FileSource, filesAt, storeOf } from "./cluster.ts";
import { linesOf, matches, mayLoseDigits, textEstimates, textFilesAt } from "./text.ts";

const MOST_SHAPES = 20_000;
const LONGEST_SHAPE = 16 * KiB;
/** With more keys than this, an object may be a map, which depends on how often each one comes. */
const MOST_KEYS = 200;
const TEXT = "s";

const HEX = "[0-9a-fA-F]";
const ANY_STRING = String.raw`"(?:[^"\\]++|\\.)*+"`;
const SOUND_STRING = String.raw`"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u(?![dD][89a-fA-F])${HEX}{4}|\\u[dD][89abAB]${HEX}{2}\\u[dD][c-fC-F]${HEX}{2})*+"`;
const NON_FINITE = "NaN|-?Infinity";
const WHOLE = String.raw`(?:0|[1-9]\d*+)`;
const FLOAT = String.raw`-?${WHOLE}(?:\.\d++(?:[eE][-+]?\d++)?|[eE][-+]?\d++)`;

/** Replaces each such number that is not within a key. */
function replacing(line: string, number: string, token: string): string {
  const whole = String.raw`(?:${number})(?![\w.+-])`;
  const pattern = String.raw`\G((?:${ANY_STRING}|(?!${whole})(?:[\w.+-]++|[^"]))*+)${whole}`;
  return `regexp_replace(${line}, ${textLiteral(pattern)}, ${textLiteral(`$1${token}`)})`;
}

/** What is malformed stays, and so does a number that only we can judge. */
function shapesOf(lines: string): string {
  const strings = String.raw`\G((?:[^"]++|${ANY_STRING}(?=\s*:)|"(?:${NON_FINITE})")*+)${SOUND_STRING}`;
  const bare = `SELECT uri, split, place, IF(is_valid_utf8(line), regexp_replace(line, ${textLiteral(strings)}, ${textLiteral(`$1"${TEXT}"`)}), '?') AS line FROM ${lines}`;
  const long = textLiteral(String.raw`\d[\d.]*+[eE][-+]?\d+|(?=[\d.]{17})\d++\.\d++`);
  const isUnsure = `exists(regexp_extract_all(line, ${long}, 0), number -> ${mayLoseDigits("number")})`;
  let line = `IF(${isUnsure}, line, ${replacing("line", FLOAT, "0.5")})`;
  for (const sign of ["", "-"]) {
    line = replacing(line, String.raw`${sign}[1-9]\d{0,14}${sign ? "" : "|0"}`, `${sign}1`);
    // An int64 that no float holds.
    line = replacing(
      line,
      String.raw`${sign}(?:[1-9]\d{15,17}|[1-8]\d{18}|9[01]\d{17})`,
      `${sign}9007199254740993`,
    );
  }
  const repeats = String.raw`([\[,]\s*("${TEXT}"|-?1|0\.5|true|false|null))(?:\s*,\s*\2(?=\s*[,\]]))++`;
  const short = `regexp_replace(${line}, ${textLiteral(`(?:${repeats})(?=(?:[^"]*+${ANY_STRING})*+[^"]*+\\z)`)}, ${textLiteral("$1")})`;
  return `SELECT uri, split, place, substr(${short}, 1, ${LONGEST_SHAPE}) AS shape FROM (${bare})`;
}

/** Text that is not the token was a value of another kind, whose JSON Spark would print anew. */
function hasOnlyTokens(value: unknown): boolean {
  if (typeof value === "string") return value === TEXT || new RegExp(`^(${NON_FINITE})$`).test(value);
  return typeof value !== "object" || value === null || Object.values(value).every(hasOnlyTokens);
}

function problemWith(
  type: DataType,
  given: DataType | undefined,
  values: readonly unknown[],
): string | undefined {
  const types = nodesOf({ name: "", type }).map((node) => node.type);
  if (types.some((own) => own.kind === "map" || (own.kind === "struct" && own.members.length > MOST_KEYS)))
    return "its objects have so many keys";
  if (types.some((own) => own.kind === "decimal" && own.scale > 0))
    return "it has numbers that no float holds";
  if (!values.every(hasOnlyTokens)) return "it has values of different kinds";
  const isWidened =
    given &&
    typeName(given) === "float64" &&
    type.kind === "int" &&
    values.every((value) => value === null || Math.abs(Number(value)) === 1);
  if (given && type.kind !== "null" && !isWidened && exactTypeName(given) !== exactTypeName(type))
    return `it does not convert ${typeName(type)} to the ${typeName(given)} of schema`;
  return undefined;
}

function rowsOf(files: readonly ClusterFile[], { comment }: CsvSettings): SparkRelation {
  const isComment = comment === undefined ? "false" : `startswith(line, ${textLiteral(comment)})`;
  return select(
    [linesOf(files)],
    (name) => `SELECT * FROM ${name} WHERE NOT (${matches("line", String.raw`[ \t]*`)} OR ${isComment})`,
  );
}

async function open(
  cluster: Cluster,
  scope: TaskScope,
  input: InputFiles,
  types: GivenTypes,
  settings: CsvSettings,
): Promise<FileSource> {
  const { signal } = scope;
  const paths = [...input.paths];
  const label = labelOf(paths);
  const files = textFilesAt(scope, paths);
  const query = select([rowsOf(files, settings)], (name) => {
    const byFile = `SELECT uri, shape, min(struct(split, place)) AS first, count(1) AS count FROM (${shapesOf(name)}) GROUP BY uri, shape`;
    const first = `min(struct(array_position(array(${files.map(({ uri }) => textLiteral(uri))}), uri), first))`;
    return `SELECT shape, sum(count) AS count FROM (${byFile}) GROUP BY shape ORDER BY ${first} LIMIT ${MOST_SHAPES}`;
  });
  const shapes = await cluster.study<{ shape: string; count: number }>(
    `shapes ${settings.comment}`,
    files,
    query,
    signal,
  );
  if (shapes.length === MOST_SHAPES || shapes.some(({ shape }) => shape.length >= LONGEST_SHAPE))
    throw cannotMatch(
      `the types of ${label}, whose rows have too many shapes or keys`,
      "Write it as Parquet",
    );
  const notLines = cannotMatch(
    `${label}, in which not every line is one sound object of JSON in UTF-8`,
    "Engine can read it, or show the fault",
  );
  // Spark reads -0 as 0.
  if (shapes.some(({ shape }) => !/^\s*\{.*\}\s*$/s.test(shape) || /[:,[]\s*-0\s*[,\]}]/.test(shape)))
    throw notLines;

  const bytes = Buffer.from(shapes.map(({ shape }) => `${shape}\n`).join(""));
  const reader = ndjsonSource(
    { store: storeOf(() => ({ bytes, size: bytes.length })), paths: LazyList.of([label]) },
    new Map(),
    csvSettings({}, ","),
  );
  const { schema, items } = await collect(
    new QueryRun(cluster.local, sourceNode(reader), { signal }),
    toRows({ int64: "bigint" }),
  ).catch((error: unknown) =>
    Promise.reject(error instanceof SpillwayError && error.code === "INVALID_INPUT" ? notLines : error),
  );
  if (items.length !== shapes.length) throw notLines;
  const own = schema.map(({ name }) => name);
  const spellings = new Set([...own, ...types.keys()]);
  if (
    new Set([...spellings].map((name) => name.toLowerCase())).size < (files.length > 1 ? spellings.size : 0)
  )
    throw cannotMatch(`${label}, which have keys that differ only in case`);
  const columns = [...spellings].map((name) => ({
    name,
    type: types.get(name) ?? schema[own.indexOf(name)].type,
  }));

  return {
    columns,
    files: filesAt(scope, paths),
    scan: textEstimates(
      paths,
      columns,
      total(shapes, ({ count }) => count),
    ),
    rows(names, isOrderSeen) {
      const members: Member[] = [];
      const values = names.map((name, at) => {
        const column = columns.find((found) => found.name === name) as Member;
        const type = schema[own.indexOf(name)]?.type;
        if (type === undefined || type.kind === "null") return `${cast("NULL", column.type)} AS v${at}`;
        const problem = problemWith(
          type,
          types.get(name),
          items.map((row) => row[name]),
        );
        if (problem) throw cannotMatch(`the column "${name}" of ${label}, as ${problem}`);
        members.push(column);
        return `parsed.${quoteName(name)} AS v${at}`;
      });
      const parsed =
        members.length > 0
          ? `from_json(line, ${textLiteral(sparkTypeName({ kind: "struct", members }))}, map('mode', 'FAILFAST'))`
          : "NULL";
      return {
        relation: select(
          [rowsOf(files, settings)],
          (name) =>
            `SELECT ${[...values, "uri, split, place"]} FROM (SELECT *, ${parsed} AS parsed FROM ${name})`,
        ),
        order: isOrderSeen ? ["split", "place"] : [],
        isInOrder: true,
      };
    },
  };
}

export function ndjsonOnCluster(cluster: Cluster, settings: CsvSettings): FormatReader {
  if (settings.skipRows) throw cannotMatch("the option skipRows for NDJSON");
  return {
    load: async (input, types) => ({
      label: labelOf(input.paths),
      open: (scope) => open(cluster, scope, input, types, settings),
    }),
    ownColumns: () =>
      Promise.reject(
        cannotMatch(
          "NDJSON that has a key both in its rows and as a folder",
          "Pass { hivePartitioning: false }",
        ),
      ),
  };
}
