import { DuckDBInstance } from "@duckdb/node-api";
import { expect } from "vitest";
import { selectRange } from "../../columns/selection.ts";
import { storagesOf } from "../../columns/types.ts";
import { castTo } from "../../functions/casts/cast.ts";
import { compile, ProgramData, placesOf } from "../../functions/evaluate/compile.ts";
import { Evaluator } from "../../functions/evaluate/evaluator.ts";
import { evaluatorRoom, readValue } from "../../functions/evaluate/program.ts";
import { referenceTo } from "../../functions/expression.ts";
import { foldConstants } from "../../functions/fold.ts";
import { functionNamed } from "../../functions/names.ts";
import { applyFunction } from "../../functions/registry.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { STRING } from "../../functions/types/exact-types.ts";
import { LAZY_FUNCTIONS } from "../../generated/function-index.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import { loadFamily } from "../../src/execution/families.ts";
import { createHarness } from "./harness.ts";
import { makeBatch } from "./values.ts";

// SQL's functions, bound and evaluated with no parser or plan.

for (const family of Object.keys(LAZY_FUNCTIONS)) await loadFamily(family);

export const NOW = new Date("2026-03-04T05:06:07.089Z");

const operand = (given) => (given?.kind ? given : literalOf(given));

export function call(name, ...inputs) {
  return applyFunction(functionNamed(name), `${name}()`, inputs.map(operand), { now: () => NOW });
}

export function struct(fields) {
  const setting = { now: () => NOW, names: Object.keys(fields) };
  return applyFunction(
    functionNamed("struct_pack"),
    "struct_pack()",
    Object.values(fields).map(operand),
    setting,
  );
}

export const cast = (input, type) => foldConstants(castTo(operand(input), type));

export const column = (name, type) => referenceTo({ name, type });

/** For each expression, its value in each row. `columns` maps each column that they read to its stored values. */
export async function evaluate(expressions, columns) {
  const { machine, admit } = await createHarness({ limit: 3 * MiB });
  const context = await admit(2 * MiB);
  const schema = [...columns.keys()].map((reference) => reference.column);
  const storages = storagesOf(schema);
  const { block, rows } = makeBatch(context, storages, [...columns.values()]);
  const data = new ProgramData();
  const program = compile(expressions, placesOf(schema), data);
  const { vectorRows, bytes } = evaluatorRoom([program], 256 * KiB);
  const stored = context.reservation.tryReserve(data.bytes + 1);
  data.store(machine, stored.address);
  const scratch = context.reservation.tryReserve(bytes).extent;
  const evaluator = new Evaluator(machine, program, { data: stored.address, vectorRows }, scratch);
  const selection = selectRange({ batch: block.address, start: 0, end: rows }, storages);
  const results = expressions.map(() => []);
  for (let from = 0; from < rows; from = results[0].length) {
    const count = evaluator.evaluate(selection, from);
    for (const [index, vector] of evaluator.results.entries())
      for (let row = 0; row < count; row++) results[index].push(readValue(machine, vector, row));
  }
  return results;
}

/**
 * Each case is an expression, and the SQL that must give the same text. `inputs` has a column, its type in SQL and
 * some texts for its values; the rows are every combination of those.
 */
export async function expectCallsAsDuckDb(inputs, cases) {
  const rows = inputs.reduce(
    (all, [, , texts]) => all.flatMap((row) => texts.map((text) => [...row, text])),
    [[]],
  );
  const sources = new Map(
    inputs.map((_, index) => [column(`text${index}`, STRING), rows.map((row) => row[index])]),
  );
  const texts = [...sources.keys()];
  const typed = Object.fromEntries(inputs.map(([name, [type]], index) => [name, castTo(texts[index], type)]));
  const built = cases(typed);
  const found = await evaluate(
    built.map(([expression]) => castTo(expression, STRING)),
    sources,
  );

  const instance = await DuckDBInstance.create(":memory:", { threads: "1" });
  const connection = await instance.connect();
  const quoted = (text) => (text === null ? "null" : `decode(unhex('${Buffer.from(text).toString("hex")}'))`);
  const values = rows.map(
    (row) => `(${row.map((text, index) => `${quoted(text)}::${inputs[index][1][1]}`)})`,
  );
  await connection.run(`create table t as from (values ${values}) t(${inputs.map(([name]) => name)})`);
  const wanted = await connection.runAndReadAll(
    `select ${built.map(([, sql]) => `(${sql})::varchar`)} from t`,
  );
  const differences = wanted.getColumns().flatMap((expected, index) => {
    const row = expected.findIndex((text, at) => text !== (found[index][at]?.toString() ?? null));
    return row < 0
      ? []
      : { sql: built[index][1], row: rows[row], found: `${found[index][row]}`, wanted: expected[row] };
  });
  connection.closeSync();
  instance.closeSync();
  expect(wanted.columnCount).toBe(built.length);
  expect(differences).toEqual([]);
}

export const INTEGER = [{ kind: "int", bits: 32, signed: true }, "integer"];
export const FLOAT = [{ kind: "float", bits: 32 }, "float"];
export const DOUBLE = [{ kind: "float", bits: 64 }, "double"];
export const TEXT = [STRING, "varchar"];
export const BOOLEAN = [{ kind: "bool" }, "boolean"];
export const DATE = [{ kind: "date" }, "date"];
export const decimal = (precision, scale) => [
  { kind: "decimal", precision, scale },
  `decimal(${precision},${scale})`,
];
