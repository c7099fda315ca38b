import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import zlib from "node:zlib";
import type { TableFile } from "../case.ts";
import { sqlString, withDuckDb, withTemporaryFolder } from "../support.ts";
import type { Dataset } from "./text.ts";
import type { ColumnType, Row, Table } from "./tpch.ts";

export const SEED = 1;
/** Two folders up both from this file and from its bundle in build/bench/. */
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const ROWS_PER_CHUNK = 2048;

export function dataFolder(): string {
  return resolve(process.env.SPILLWAY_DATA || join(ROOT, "data"));
}

async function unlessThere(path: string, generate: (staged: string) => Promise<unknown>): Promise<string> {
  if (existsSync(path)) return path;
  console.error(`Generating ${path}`);
  mkdirSync(dirname(path), { recursive: true });
  // Renamed into place once whole, so that an interrupted run leaves nothing to be mistaken for data.
  await withTemporaryFolder(async (staging) => {
    const staged = join(staging, basename(path));
    await generate(staged);
    renameSync(staged, path);
  }, dirname(path));
  return path;
}

/** Streams a table, in order, through DuckDB's Parquet writer with its default settings. */
export async function writeParquet(table: Table, dataset: Dataset, path: string): Promise<void> {
  const { DOUBLE, DuckDBTableFunction, INTEGER, VARCHAR } = await import("@duckdb/node-api");
  // Values cross as plain numbers and are cast in SQL, which spares a BigInt or an object for each.
  const crossing = { bigint: DOUBLE, integer: INTEGER, decimal: INTEGER, date: INTEGER, string: VARCHAR };
  const casts: Record<ColumnType, string> = {
    bigint: "$::BIGINT",
    integer: "$",
    decimal: "($ * 0.01)::DECIMAL(15, 2)",
    date: "DATE '1970-01-01' + $",
    string: "$",
  };
  const [columns, rows] = [Object.entries(table.columns), table.rows(dataset)];
  const generated = DuckDBTableFunction.create({
    name: "generated",
    bindFunction: (info) => {
      for (const [name, type] of columns) info.addResultColumn(name, crossing[type]);
    },
    initFunction: (info) => info.setMaxThreads(1),
    mainFunction: (_info, output) => {
      const chunk: Row[] = [];
      for (let next = rows.next(); !next.done; next = rows.next())
        if (chunk.push(next.value) === ROWS_PER_CHUNK) break;
      output.setRows(chunk);
    },
  });
  const select = columns.map(([name, type]) => `${casts[type].replace("$", name)} AS ${name}`);
  await withDuckDb(async (connection) => {
    connection.registerTableFunction(generated);
    await connection.run(`COPY (SELECT ${select} FROM generated()) TO ${sqlString(path)}`);
  });
}

export function tpchTable(table: Table): TableFile {
  return (scale, folder) =>
    unlessThere(join(folder, `${table.name}-sf${scale}.parquet`), (staged) =>
      writeParquet(table, { scale, seed: SEED }, staged),
    );
}

function copy(path: string, sql: string, options: string): Promise<string> {
  return unlessThere(path, (staged) =>
    withDuckDb((connection) => connection.run(`COPY (${sql}) TO ${sqlString(staged)} ${options}`)),
  );
}

/** Turns a number of rows at scale 1 into that at the chosen scale. */
export type Scaled = (rows: number) => number;

export function scaledBy(scale: number): Scaled {
  return (rows) => Math.ceil(rows * scale);
}

/** A table that DuckDB writes as Parquet. */
export function sqlTable(name: string, sql: (scaled: Scaled) => string, options = ""): TableFile {
  return (scale, folder) => copy(join(folder, `${name}-sf${scale}.parquet`), sql(scaledBy(scale)), options);
}

/** The rows of another table, in a file whose name has this ending and so this format. */
export function copyOf(table: TableFile, ending: string, clause = "", options = ""): TableFile {
  return async (scale, folder) => {
    const parquet = await table(scale, folder);
    const sql = `FROM read_parquet(${sqlString(parquet)}) ${clause}`;
    return copy(parquet.replace(/\.parquet$/, ending), sql, options);
  };
}

/** Where the stored bytes of a Parquet file's one page lie, and what it holds. */
export async function onlyPage(path: string) {
  const { deserializeTCompactProtocol } = await import("hyparquet/src/thrift.js");
  const file = await open(path);
  const { buffer } = await file.read().finally(() => file.close());
  const reader = { view: new DataView(buffer.buffer), offset: "PAR1".length };
  const { field_2: size, field_3: stored, field_5: data } = deserializeTCompactProtocol(reader);
  // A footer is far shorter than this.
  if (statSync(path).size - stored > 4096) throw new Error(`${path} has several pages. Lower the scale.`);
  return { path, start: reader.offset, end: reader.offset + stored, size, rows: data.field_1 };
}

/** A page of required text in gzip, compressed anew. DuckDB writes only Brotli's slowest level, which takes minutes. */
export function inBrotli(table: TableFile): TableFile {
  return async (scale, folder) => {
    const source = await table(scale, folder);
    return unlessThere(source.replace(/gzip\.parquet$/, "brotli.parquet"), async (staged) => {
      const { binary, i32, i64, list, struct } = await import("../../formats/parquet/write/thrift.ts");
      const format = await import("../../formats/parquet/metadata.ts");
      const { start, end, size, rows } = await onlyPage(source);
      const body = zlib.brotliCompressSync(zlib.gunzipSync(readFileSync(source).subarray(start, end)), {
        params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 4 },
      });
      const [encoding, rle] = [i32(format.Encoding.plain), i32(format.Encoding.rle)];
      const [physicalType, name, magic] = [
        i32(format.PhysicalType.byteArray),
        binary("text"),
        Buffer.from("PAR1"),
      ];
      const { bytes: header } = struct(format.PAGE_HEADER, {
        ...{ type: i32(format.PageType.data), uncompressedBytes: i32(size), storedBytes: i32(body.length) },
        data: struct(format.DATA_PAGE, {
          count: i32(rows),
          encoding,
          definitionEncoding: rle,
          repetitionEncoding: rle,
        }),
      });
      const uncompressedBytes = i64(header.length + size);
      const metadata = struct(format.COLUMN_METADATA, {
        ...{ physicalType, encodings: list([encoding]), path: list([name]), codec: i32(format.Codec.brotli) },
        ...{ count: i64(rows), uncompressedBytes, storedBytes: i64(header.length + body.length) },
        dataStart: i64(magic.length),
      });
      const chunks = list([struct(format.COLUMN_CHUNK, { fileOffset: i64(0), metadata })]);
      const [repetition, convertedType] = [i32(format.Repetition.required), i32(format.ConvertedType.utf8)];
      const elements = [
        { name, childCount: i32(1) },
        { physicalType, repetition, name, convertedType },
      ];
      const { bytes: footer } = struct(format.FILE_METADATA, {
        version: i32(1),
        schema: list(elements.map((fields) => struct(format.SCHEMA_ELEMENT, fields))),
        rows: i64(rows),
        rowGroups: list([struct(format.ROW_GROUP, { chunks, uncompressedBytes, rows: i64(rows) })]),
      });
      await writeFile(staged, [
        magic,
        header,
        body,
        footer,
        new Uint8Array(Uint32Array.of(footer.length).buffer),
        magic,
      ]);
    });
  };
}

/** Files of seven rows. Beyond the first `different` they are hard links, which are quicker to make. */
export function manyFiles(name: string, extension: string, count: number, different = count): TableFile {
  return async (scale, folder) => {
    const path = await unlessThere(join(folder, `${name}-sf${scale}`), (staged) =>
      withDuckDb(async (connection) => {
        const pathOf = (file: number): string => join(staged, `${file}${extension}`);
        mkdirSync(staged);
        for (let file = 0; file < count * scale; file++) {
          const rows = `select ${7 * file} + i as id, 'name ' || i as name from range(7) t(i)`;
          if (file < different) await connection.run(`copy (${rows}) to ${sqlString(pathOf(file))}`);
          else linkSync(pathOf(file % different), pathOf(file));
        }
      }),
    );
    return join(path, `*${extension}`);
  };
}
