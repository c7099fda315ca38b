// Files are found, chosen and given their keys as for `Engine`. Only the reader of each format is Spark's.

import type { DataType } from "../../../columns/types.ts";
import { decimalText } from "../../../columns/value-text.ts";
import { isMoment } from "../../../functions/types/exact-types.ts";
import type { FileListing, SourceOpener } from "../../../operators/scan/source.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { csvSettings } from "../../options/csv-read-options.ts";
import { fileSource, type Location, type ReadOptions, readerOf } from "../../read/sources.ts";
import { project, type SparkSource, type SparkTable, select } from "../sources.ts";
import { cannotMatch, carrierOf, cast, ofTicks, textLiteral } from "../types.ts";
import { type Cluster, type FileSource, filesAt, findOnCluster, pathsOf, readFiles } from "./cluster.ts";
import { csvOnCluster } from "./csv.ts";
import { ndjsonOnCluster } from "./ndjson.ts";
import { parquetOnCluster } from "./parquet.ts";
import { checkTextSettings } from "./text.ts";

function keyText(type: DataType, value: Uint8Array): string {
  const bytes = Buffer.from(value);
  if (type.kind === "string") return bytes.toString();
  if (carrierOf(type).kind === "binary") return bytes.toString("hex");
  if (type.kind === "float") {
    const number = type.bits === 32 ? bytes.readFloatLE() : bytes.readDoubleLE();
    return Object.is(number, -0) ? "-0.0" : String(number);
  }
  const stored = BigInt(`0x${bytes.reverse().toString("hex")}`);
  const whole = type.kind === "int" && !type.signed ? stored : BigInt.asIntN(8 * bytes.length, stored);
  return decimalText(whole, type.kind === "decimal" ? type.scale : 0);
}

function keyOfText(type: DataType, text: string): string {
  if (type.kind === "null") return "NULL";
  if (carrierOf(type).kind === "binary") return `unhex(${text})`;
  return isMoment(type) ? ofTicks(text, type) : cast(text, type);
}

/** Each row is joined to what is known of its file: its place among the others, and its keys. */
function tableOf(source: FileSource, names: readonly string[], isOrderSeen: boolean): SparkTable {
  const { files, pathColumns = [], keyed = { keys: [], numbers: [...files.keys()] } } = source;
  const own = names.filter((name) => !pathColumns.includes(name));
  const keys = keyed.keys.filter(({ name }) => names.includes(name));
  const rows = source.rows(own, isOrderSeen);
  const isOne = files.length === 1 && keyed.numbers.length === 1;
  const areDistinct = new Set(pathsOf(files)).size === keyed.numbers.length;
  if (keys.length === 0 && (isOne || (areDistinct && !isOrderSeen)))
    return { ...rows, values: own.map((_, place) => `v${place}`), isInOrder: isOne && rows.isInOrder };

  const facts = Array.from(keyed.numbers, (file, place) => {
    const values = keys.map((key) => key.valueAt(file));
    const texts = values.map((value, at) => (value ? keyText(keys[at].type, value) : null));
    return { uri: files[place].uri, texts, has: values.map((value) => value !== undefined) };
  });
  const shape = textLiteral("ARRAY<STRUCT<uri STRING, texts ARRAY<STRING>, has ARRAY<BOOLEAN>>>");
  const selected = keys.map(
    ({ type }, at) => `, ${keyOfText(type, `col.texts[${at}]`)} AS k${at}, col.has[${at}] AS h${at}`,
  );
  const known = `SELECT col.uri, pos${selected.join("")} FROM posexplode(from_json(${textLiteral(JSON.stringify(facts))}, ${shape}))`;
  return {
    relation: select(
      [rows.relation],
      (input) => `SELECT /*+ BROADCAST(known) */ * FROM ${input} JOIN (${known}) known USING (uri)`,
    ),
    values: names.map((name) => {
      const [key, column] = [keys.findIndex((found) => found.name === name), own.indexOf(name)];
      return key < 0 ? `v${column}` : column < 0 ? `k${key}` : `IF(h${key}, k${key}, v${column})`;
    }),
    order: isOrderSeen ? ["pos", ...rows.order] : [],
    isInOrder: isOne && rows.isInOrder,
  };
}

export function clusterFiles(
  cluster: Cluster,
  locations: Location | readonly Location[],
  options: ReadOptions,
): SourceOpener {
  const opener = fileSource(cluster.local.storeSettings, locations, options, {
    find: (scope, patterns, pick) => findOnCluster(cluster, scope, patterns, pick),
    async startOf(scope, path, bytes) {
      const file = readFiles("binaryFile", pathsOf(filesAt(scope, [path])));
      const start = project(file, [`substring(content, 1, ${bytes}) AS start`]);
      return Buffer.from((await cluster.rows<{ start: Uint8Array }>(start, scope.signal))[0].start);
    },
    readerOf(format, settings) {
      // It checks the options.
      readerOf(format, settings);
      if (format === "arrow") throw cannotMatch("Arrow files", "Write them as Parquet");
      if (format === "parquet")
        return {
          load: async (files, types) => parquetOnCluster(cluster, files, types),
          ownColumns: undefined,
        };
      const text = csvSettings(settings, format === "tsv" ? "\t" : ",");
      checkTextSettings(text);
      return format === "ndjson" ? ndjsonOnCluster(cluster, text) : csvOnCluster(cluster, text);
    },
  });
  async function list(listing: TaskScope): Promise<FileListing> {
    const { choice, open } = await (opener as Required<SourceOpener>).list(listing);
    return {
      choice,
      async open(scope, memo): Promise<SparkSource> {
        const source = (await open(scope, memo)) as FileSource;
        return { ...source, table: (names, isOrderSeen) => tableOf(source, names, isOrderSeen) };
      },
    };
  }
  return {
    label: opener.label,
    isFiles: true,
    list,
    open: async (scope, memo) => (await list(scope)).open(scope, memo),
  };
}
