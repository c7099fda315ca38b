import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as arrow from "apache-arrow";
import { parquetMetadata } from "hyparquet";
import { expect, test } from "vitest";
import { ConvertedType, PhysicalType } from "../../../formats/parquet/metadata.ts";
import { coalesce, col, lit } from "../../../src/index.ts";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { expectedColumns, writeParquet } from "../../support/parquet.ts";
import { dataPage, plainStrings, writePages } from "../../support/parquet-pages.ts";

const open = () => guardedEngine({ memoryLimit: "8MiB", threads: 0 });
const JSON_ROWS = `select i id, ('{"n":' || i || '}')::json x, [x] xs, {inside: x} s from range(3) t(i)`;

async function written(query, name = "out.parquet") {
  const path = join(temporaryFolder(), name);
  await query.write(path);
  return path;
}

const footerOf = (path) => parquetMetadata(new Uint8Array(readFileSync(path)).buffer);

async function annotationsOf(query) {
  const { schema } = footerOf(await written(query));
  return Object.fromEntries(schema.map(({ name, logical_type }) => [name, logical_type?.type]));
}

test("JSON is kept at any depth, wherever its values are only passed on", async () => {
  const engine = await open();
  const paths = [
    await writeParquet(JSON_ROWS),
    await writeParquet(JSON_ROWS),
    await writeParquet("select 1 id, {other: 1} s"),
  ];
  const query = engine.read(paths[0]);
  const ids = engine.from([{ id: 1n }]);

  for (const passed of [
    query,
    query.filter(col("x").ne("{}")).sort("x"),
    query.rename({ x: "y" }).rename({ y: "x" }),
    ids.join(query, { on: "id", how: "full" }),
    query.unionAll(query).unionAll(ids),
    engine.read(paths),
    engine.read(await written(query, "between.arrow")),
  ])
    expect(await annotationsOf(passed)).toMatchObject({ x: "JSON", element: "JSON", inside: "JSON" });
});

test("JSON is plain text once it is changed, or meets other text", async () => {
  const engine = await open();
  const paths = [await writeParquet(JSON_ROWS), await writeParquet("select 'a' x")];
  const [json, text] = paths.map((path) => engine.read(path).select("x"));

  for (const changed of [
    json.withColumns({ x: col("x").upper() }),
    json.withColumns({ x: col("x").cast("string") }),
    json.withColumns({ x: coalesce(col("x"), lit("none")) }),
    json.unionAll(text),
    engine.read(paths),
  ])
    expect((await annotationsOf(changed)).x).toBe("STRING");
  expect(
    await json
      .select({ x: col("x").cast("string") })
      .limit(1)
      .toArray(),
  ).toEqual([{ x: '{"n":0}' }]);
});

test("JSON is Arrow's extension of that name", async () => {
  const path = await written((await open()).read(await writeParquet(JSON_ROWS)), "out.arrow");

  expect(arrow.tableFromIPC(readFileSync(path)).schema.fields[1].metadata.get("ARROW:extension:name")).toBe(
    "arrow.json",
  );
});

test.each([
  [{ 6: ConvertedType.enum }, { type: "ENUM" }, true],
  [{ 6: ConvertedType.bson }, { type: "BSON" }, true],
  [{ 10: { 17: { 1: "srid:5070" } } }, { type: "GEOMETRY", crs: "srid:5070" }, false],
  [{ 10: { 18: { 2: 4 } } }, { type: "GEOGRAPHY", algorithm: "KARNEY" }, false],
])(
  "the annotation %j is kept, with bounds only if it has an order",
  async (annotation, logical, hasBounds) => {
    const pages = [dataPage({ rows: 1, values: plainStrings(["a"]) })];
    const source = writePages({ 1: PhysicalType.byteArray, 3: 0, ...annotation }, 1, pages);
    const { schema, row_groups } = footerOf(await written((await open()).read(source)));

    expect(schema[1].logical_type).toMatchObject(logical);
    expect(row_groups[0].columns[0].meta_data.statistics.min_value !== undefined).toBe(hasBounds);
  },
);

test.each([
  ["shredded objects", "{a: i, b: [i, null]}::variant"],
  [
    "values of several kinds",
    "case i when 0 then 'x'::variant when 1 then {a: 1}::variant else [i]::variant end",
  ],
])("a VARIANT of %s is one to DuckDB again", async (_, value) => {
  const source = await writeParquet(`select i, ${value} v from range(4) t(i)`);
  const path = await written((await open()).read(source).sort("i"));
  const shown = "typeof(v), v::json::text";

  expect(await expectedColumns(path, shown)).toEqual(await expectedColumns(source, shown));
  expect(footerOf(path).schema.find(({ name }) => name === "metadata").repetition_type).toBe("REQUIRED");
});

test("annotated bytes are plain once they are cast or joined", async () => {
  const pages = [dataPage({ rows: 1, values: plainStrings(["a"]) })];
  const source = writePages({ 1: PhysicalType.byteArray, 3: 0, 6: ConvertedType.bson }, 1, pages);
  const query = (await open()).sql(`select x, x::blob as cast_x, x || x as twice from '${source}'`);

  expect(await annotationsOf(query)).toEqual({ x: "BSON" });
  expect((await query.toArray())[0].twice).toEqual(Uint8Array.of(97, 97));
});
