// Our survey of each file's first lines gives its dialect and names. One pass on the cluster then checks every row.

import { asNamed } from "../../../columns/column-names.ts";
import { changedWhileRead, formatBytes } from "../../../errors/messages.ts";
import { isSurelyText, neededSigns } from "../../../formats/csv/evidence.ts";
import { firstRows } from "../../../formats/csv/header.ts";
import type { CsvDialect, CsvSettings } from "../../../formats/csv/settings.ts";
import { findEnding } from "../../../formats/csv/totals.ts";
import { evidenceOf } from "../../../formats/hive/infer-key.ts";
import { LazyList } from "../../../io/compact-lists.ts";
import { MiB, total } from "../../../memory/sizes.ts";
import { Inference } from "../../../operators/scan/csv/inference.ts";
import { checkNames, givenTypes } from "../../../operators/scan/csv/source.ts";
import { type Survey, surveyInputs } from "../../../operators/scan/csv/survey.ts";
import type { FormatReader } from "../../../operators/scan/hive/hive-source.ts";
import { type GivenTypes, type InputFiles, labelOf } from "../../../operators/scan/source.ts";
import { openTextInputs } from "../../../operators/scan/text/inputs.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { SparkRelation } from "../client/protocol.ts";
import { fail, project, select, unionOf } from "../sources.ts";
import { cannotMatch, cast, textLiteral } from "../types.ts";
import {
  type Cluster,
  type ClusterFile,
  type FileSource,
  filesAt,
  pathsOf,
  readFiles,
  storeOf,
} from "./cluster.ts";
import { converted, problemWith, type ShapeSummary, shapeOf, textsOf } from "./csv-values.ts";
import { linesOf, matches, patternOf, textEstimates, textFilesAt } from "./text.ts";

/** Of each file: its first, fewer where there are many files, and its last. */
const LINES = { first: 256, ofMany: 40, last: 12 };
const MANY_FILES = 100;
/** A file with a line break in a field cannot be split, and Spark holds it whole. */
const MOST_WHOLE_BYTES = 64 * MiB;
const MOST_SUMMARIES = 200_000;
const LONGEST_VALUE = 100;
/** In place of a column's number, for a line that is not a row. */
const [HEADER, BAD] = [-1, -2];
/** More than our own reader allows a row of totals. */
const SUM_ERROR = 0.03;

interface Ends {
  readonly uri: string;
  readonly head: readonly string[];
  readonly tail: readonly string[];
}

/** Files whose lines are taken apart in the same way. */
interface Group {
  readonly dialect: CsvDialect;
  /** The lines of the title and the header. */
  readonly skipped: readonly string[];
  readonly files: ClusterFile[];
  isWhole: boolean;
}

type Found = ShapeSummary & { readonly uri: string; readonly field: number };

function endsOf(
  cluster: Cluster,
  files: readonly ClusterFile[],
  skipRows: number,
  signal: AbortSignal,
): Promise<Ends[]> {
  const first = skipRows + (files.length > MANY_FILES ? LINES.ofMany : LINES.first);
  const ends = select([linesOf(files)], (name) => {
    const some = (isHead: boolean, where: string, order: string, count: number): string =>
      `SELECT uri, ${isHead} AS isHead, make_valid_utf8(line) AS line, row_number() OVER (PARTITION BY uri ORDER BY ${order}) AS at FROM ${name} WHERE ${where}) WHERE at <= ${count}`;
    const listed = (which: string): string =>
      `transform(array_sort(collect_list(IF(${which}, struct(at, line), NULL))), one -> one.line)`;
    return `SELECT uri, ${listed("isHead")} AS head, ${listed("NOT isHead")} AS tail FROM (
      SELECT * FROM (${some(true, "split = 0", "place", first)} UNION ALL SELECT * FROM (${some(false, "isLast", "split DESC, place DESC", LINES.last)}
    ) GROUP BY uri`;
  });
  return cluster.study<Ends>(`ends ${first}`, files, ends, signal);
}

async function surveyOf(
  cluster: Cluster,
  scope: TaskScope,
  paths: readonly string[],
  settings: CsvSettings,
  types: GivenTypes,
): Promise<{ survey: Survey; ends: Map<string, Ends> }> {
  const found = await endsOf(cluster, textFilesAt(scope, paths), settings.skipRows ?? 0, scope.signal);
  const ends = new Map(found.map((own) => [own.uri, own]));
  const store = storeOf((path) => {
    const bytes = Buffer.from(
      (ends.get(filesAt(scope, [path])[0].uri)?.head ?? []).map((line) => `${line}\n`).join(""),
    );
    if (bytes.includes("\ufffd") && bytes.includes(0))
      throw cannotMatch(`the encoding or the compression of ${path}`, "Use UTF-8, and name gzip .gz");
    return { bytes, size: bytes.length };
  });
  const inputs = await openTextInputs(scope, { store, paths: LazyList.of([...new Set(paths)]) }, undefined);
  return { survey: await surveyInputs(inputs, settings, types), ends };
}

/** `cells` has a row's fields with their quotes. `kind` is 0 for a row. */
function rowsOf({ dialect, skipped, files, isWhole }: Group): SparkRelation {
  const { fieldCount, spareFields, keepEmptyRows, comment } = dialect;
  const [mark, quote] = [dialect.delimiter, dialect.quote].map(patternOf);
  const delimiter = textLiteral(dialect.delimiter);
  const field = String.raw`${quote}(?:[^${quote}]++|${quote}${quote})*+${quote}|(?! *${quote})[^${mark}\r\n]*+`;
  const split = `split(line, ${textLiteral(mark)})`;
  const cells = quote
    ? `IF(contains(line, ${textLiteral(dialect.quote)}), regexp_extract_all(line || ${delimiter}, ${textLiteral(String.raw`\G(${field})${mark}`)}), ${split})`
    : split;
  const isBlank = matches("line", String.raw`[\x00- ${mark}]*+`);
  const [hasMark, isLone] = [`contains(line, ${delimiter})`, fieldCount === 1];
  const passedOver = [
    keepEmptyRows
      ? `${!isLone} AND ${isBlank} AND NOT ${hasMark}`
      : isLone
        ? `${isBlank} AND ${hasMark}`
        : isBlank,
    ...(comment === undefined ? [] : [`startswith(line, ${textLiteral(comment)})`]),
  ];
  const spare =
    spareFields > 0 ? ` AND array_join(slice(cells, ${fieldCount + 1}, ${spareFields}), '') = ''` : "";
  // Quotes around lines that would each be a whole row may be two strays.
  const whole = String.raw`(?:[^${mark}\r\n]*+${mark}){${fieldCount - 1}}[^${mark}\r\n]*+`;
  const twoRows = matches("line", String.raw`${whole}[\r\n]++${whole}(?:[\r\n](?s:.*))?`);
  const strays = isWhole && dialect.mayNeverQuote ? ` AND NOT ${twoRows}` : "";
  const fits = `size(cells) BETWEEN ${fieldCount} AND ${fieldCount + spareFields} AND octet_length(array_join(cells, ${delimiter})) = octet_length(line)${spare}${strays}`;
  const headers = isWhole ? [] : skipped.filter(Boolean).map(textLiteral);
  const isHeader = headers.length > 0 ? `split = 0 AND line IN (${headers})` : "false";

  const lineEnd = String.raw`(?:\r\n?|\n|\z)`;
  const body = `regexp_replace(value, ${textLiteral(String.raw`\A\ufeff?(?:[^\r\n]*+${lineEnd}){${skipped.length}}`)}, '')`;
  const row = String.raw`\G(?!\z)((?:${quote && `${quote}[^${quote}]*+${quote}?|`}[^${quote}\r\n]++)*+)${lineEnd}`;
  const lines = isWhole
    ? project(readFiles("text", pathsOf(files), { wholetext: "true" }), [
        `posexplode(IF(is_valid_utf8(value), regexp_extract_all(${body}, ${textLiteral(row)}), array(value))) AS (place, line)`,
        "_metadata.file_path AS uri",
        "0L AS split",
      ])
    : linesOf(files);
  return select(
    [lines],
    (
      name,
    ) => `SELECT *, CASE WHEN ${isHeader} THEN ${HEADER} WHEN is_valid_utf8(line) AND ${fits} THEN 0 ELSE ${BAD} END AS kind
      FROM (SELECT *, ${cells} AS cells FROM ${name} WHERE ${isHeader} OR NOT (${passedOver.join(" OR ")}))`,
  );
}

function fieldValue(cell: string, { quote, nullValues }: CsvDialect): string {
  const plain = `IF(${cell} IN (${["", ...nullValues].map(textLiteral)}), NULL, ${cell})`;
  if (quote === "") return plain;
  const [one, two] = [quote, quote + quote].map(textLiteral);
  return `IF(startswith(${cell}, ${one}), replace(substr(${cell}, 2, length(${cell}) - 2), ${two}, ${one}), ${plain})`;
}

/** Tries lines first, and whole files if those are not the rows. */
async function summariesOf(cluster: Cluster, group: Group, signal: AbortSignal): Promise<Found[]> {
  const { dialect, skipped, files, isWhole } = group;
  const label = labelOf(pathsOf(files));
  if (isWhole && files.some(({ size }) => size > MOST_WHOLE_BYTES))
    throw cannotMatch(
      `${label}: over ${formatBytes(MOST_WHOLE_BYTES)}, each line of a file must be one whole row`,
      "Split it, or write it as Parquet",
    );
  const query = select([rowsOf(group)], (name) => {
    const cells = `SELECT uri, kind, posexplode(IF(kind = 0, slice(cells, 1, ${dialect.fieldCount}), array(''))) FROM ${name}`;
    const texts = `SELECT uri, IF(kind = 0, pos, kind) AS field, trim(${fieldValue("col", dialect)}) AS text FROM (${cells})`;
    const shaped = `SELECT uri, field, substr(text, 1, ${LONGEST_VALUE}) AS text, IF(text IS NULL, 'null', ${shapeOf("text")}) AS shape FROM (${texts})`;
    return `SELECT uri, field, shape, min(text) AS least, max(text) AS greatest, count(1) AS count,
      sum(IF(shape RLIKE '^(number|unsure)', try_cast(text AS DOUBLE), NULL)) AS sum
      FROM (${shaped}) GROUP BY uri, field, shape LIMIT ${MOST_SUMMARIES}`;
  });
  const found = await cluster.study<Found>(JSON.stringify([dialect, skipped, isWhole]), files, query, signal);
  if (found.length === MOST_SUMMARIES)
    throw cannotMatch(
      `the types of ${label}, whose values have too many shapes`,
      "Read fewer files at a time",
    );
  const headers = found.filter(({ field }) => field === HEADER);
  const hasOtherHeaders = headers.some(({ count }) => count !== skipped.filter(Boolean).length);
  const bad = found.find(({ field }) => field === BAD);
  if (!bad && !hasOtherHeaders) return found;
  if (isWhole) {
    const path = files.find(({ uri }) => uri === bad?.uri)?.path;
    throw cannotMatch(
      `${path}, which has a row that is ragged, oddly quoted or not UTF-8`,
      "Engine can show or skip it",
    );
  }
  group.isWhole = true;
  return summariesOf(cluster, group, signal);
}

/** We refuse such a row, since a sum would count it twice. */
function mayEndInTotals(
  { tail }: Ends,
  dialect: CsvDialect,
  byField: readonly (readonly ShapeSummary[])[],
): boolean {
  const rows = tail.flatMap((line) => firstRows(Buffer.from(line).toString("latin1"), 0, dialect, true));
  const { cells = [], label, notes } = findEnding(rows.map((row) => row.cells));
  const isSum = (cell: string, field: number): boolean => {
    const sum = total(byField[field] ?? [], (summary) => summary.sum ?? 0);
    return (
      /^[-+]?[\d.]*,[\d.,]+$/.test(cell) ||
      (cell !== "" && Math.abs(2 * Number(cell) - sum) <= SUM_ERROR * Math.abs(Number(cell)))
    );
  };
  return label !== undefined && (notes > 0 || cells.length === 1 || cells.some(isSum));
}

async function open(
  cluster: Cluster,
  scope: TaskScope,
  { paths: listed, keys = [] }: InputFiles,
  types: GivenTypes,
  settings: CsvSettings,
): Promise<FileSource> {
  const paths = [...listed];
  const label = labelOf(paths);
  const { survey, ends } = await surveyOf(cluster, scope, paths, settings, types);
  const [parts, names] = [[...survey.parts], survey.names];
  checkNames(
    "dateFormat",
    [...settings.dateStyles.keys()].filter((name) => !keys.includes(name.toLowerCase())),
    names,
    label,
  );
  const given = givenTypes(types, names, label);
  const files = filesAt(
    scope,
    parts.map(({ input }) => input.label),
  );

  const groups = new Map<string, Group>();
  const groupOf: Group[] = [];
  for (const [index, { dialect, skippedBytes, head }] of parts.entries()) {
    if (dialect.isSpaced && dialect.fieldCount > 1)
      throw cannotMatch(`${label}, which has a space after each delimiter`);
    const skipped = (await head()).text.toString("utf8", 0, skippedBytes).split("\n").slice(0, -1);
    const key = JSON.stringify([dialect, skipped]);
    // Where a blank line is a null, only its place tells it from one above the header.
    const group = groups.get(key) ?? {
      dialect,
      skipped,
      files: [],
      isWhole: dialect.fieldCount === 1 && skipped.includes(""),
    };
    groups.set(key, group);
    groupOf.push(group);
    group.files.push(files[index]);
  }
  const summaries = new Map(
    parts.map((part, index) => [files[index].uri, part.names.map((): ShapeSummary[] => [])]),
  );
  let rows = 0;
  for (const group of groups.values()) {
    for (const found of await summariesOf(cluster, group, scope.signal)) {
      if (found.field === 0) rows += found.count;
      if (found.field >= 0 && found.shape !== "null") summaries.get(found.uri)?.[found.field].push(found);
    }
  }
  const summariesAt = (part: number): ShapeSummary[][] => summaries.get(files[part].uri) as ShapeSummary[][];
  for (const [index, part] of parts.entries()) {
    const { dateStyles, dialect, input } = part;
    const findings = summariesAt(index).map((own, field) => ({
      evidence: evidenceOf(textsOf(own), dateStyles[field]),
      culprit: undefined,
    }));
    survey.set(index, { ...part, findings });
    if (
      settings.footerRows !== 0 &&
      mayEndInTotals(ends.get(files[index].uri) as Ends, dialect, summariesAt(index))
    )
      throw cannotMatch(
        `${input.label}, which may end in a row of totals`,
        "Pass { footerRows: 0 } to read it as data",
      );
  }

  const inference = new Inference(survey, settings, given, true);
  const columns = inference.columns.map(({ name, type }) => ({ name, type }));
  function problemOf(column: number): string | undefined {
    const fields = [...parts.keys()]
      .map((part) => ({ part, field: inference.placeOf(part, column) }))
      .filter(({ field }) => field >= 0);
    const evidence = fields.map(({ part, field }) => survey.kindAt(part).findings[field].evidence);
    const text = evidence.find(isSurelyText);
    return fields
      .map(({ part, field }, at) =>
        problemWith(
          summariesAt(part)[field],
          inference.columnIn(part, column, true),
          given[column] !== undefined,
          text ?? evidence[at],
        ),
      )
      .find(Boolean);
  }
  function check(column: number): void {
    // What 03/04/2026 or 1.250 means may show in any other column.
    const isOpen = [...parts.keys()].some((part) => {
      const { evidence, conventions } = inference.basisAt(part, inference.placeOf(part, column));
      return given[column]?.kind !== "string" && neededSigns(evidence, conventions) !== 0;
    });
    for (const other of isOpen ? columns.keys() : [column]) {
      const problem = problemOf(other);
      if (problem)
        throw cannotMatch(
          `the column "${names[other]}" of ${label}, as ${problem}`,
          'Give it as "string" in schema',
        );
    }
  }

  return {
    columns,
    files: filesAt(scope, paths),
    scan: textEstimates(paths, columns, rows),
    rows(wanted, isOrderSeen) {
      const indexes = wanted.map((name) => names.indexOf(name));
      for (const column of indexes) check(column);
      const reads = new Map<string, { group: Group; values: string[] }>();
      for (const [part, group] of groupOf.entries()) {
        const values = indexes.map((column, at) => {
          const field = inference.placeOf(part, column);
          const value =
            field < 0
              ? cast("NULL", columns[column].type)
              : converted(
                  fieldValue(`cells[${field}]`, group.dialect),
                  inference.columnIn(part, column, true),
                  group.dialect,
                );
          return `${value} AS v${at}`;
        });
        const key = JSON.stringify([group.dialect, group.skipped, values]);
        const read = reads.get(key) ?? { group: { ...group, files: [] }, values };
        reads.set(key, read);
        read.group.files.push(files[part]);
      }
      const changed = fail("INVALID_INPUT", changedWhileRead(label).message);
      const relations = [...reads.values()].map(({ group, values }) =>
        select(
          [rowsOf(group)],
          (name) =>
            `SELECT ${[...values, "uri, split, BIGINT(place) AS place"]} FROM ${name} WHERE IF(kind = ${BAD}, ${changed}, kind = 0)`,
        ),
      );
      if (relations.length === 0) throw cannotMatch(`${label}, which has no rows and no header`);
      return { relation: unionOf(relations), order: isOrderSeen ? ["split", "place"] : [], isInOrder: true };
    },
  };
}

export function csvOnCluster(cluster: Cluster, settings: CsvSettings): FormatReader {
  if (settings.escape !== settings.quote) throw cannotMatch("the option escape");
  return {
    load: async (input, types) => ({
      label: labelOf(input.paths),
      open: (scope) => open(cluster, scope, input, types, settings),
    }),
    async ownColumns(scope, { paths, watch }) {
      const { survey } = await surveyOf(cluster, scope, [...paths], settings, new Map());
      const byPath = new Map(survey.parts.map(({ input, names }) => [input.label, asNamed(names)] as const));
      for (const [number, columns] of paths.map((path) => byPath.get(path)).entries())
        if (columns) watch?.(number, { columns });
    },
  };
}
