import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { sqlString } from "../../../../bench/support.ts";
import { operandOf } from "../render/expression-sql.ts";
import { sqlSteps } from "../render/plan-sql.ts";
import { expressionsOf } from "../shape.ts";
import { fromDuckDb } from "./values.ts";

/** A plan with a larger step is given up for another. */
export const MOST_ROWS = 15_000;

const isValueError = (error) => /^(Conversion|Out of Range|Invalid Input) Error/.test(error.message);

/** The parts that an engine may compute for every row: all but those that `when` and `coalesce` guard. */
function unguardedParts(node) {
  const args = node.op === "when" || node.op === "coalesce" ? node.args.slice(0, 1) : node.args;
  return args.length === 0 ? [] : [node, ...args.flatMap(unguardedParts)];
}

async function openDatabase(statements) {
  const instance = await DuckDBInstance.create(":memory:", { threads: "1" });
  const connection = await instance.connect();
  for (const statement of ["PRAGMA disable_optimizer", ...statements]) await connection.run(statement);
  return { instance, connection };
}

/** DuckDB, which writes the drawn tables as Parquet and gives the right answers for them. */
export async function openOracle(folder) {
  /** The statement that makes each table. */
  const tables = new Map();
  let { instance, connection } = await openDatabase([]);

  const failureOf = (sql) =>
    connection.run(sql).then(
      () => undefined,
      (error) => {
        if (!isValueError(error)) throw error;
        return error.message.split("\n")[0];
      },
    );

  const pathOf = (table) => join(folder, `${table}.parquet`);

  return {
    pathOf,
    close: () => instance.closeSync(),

    /** Some subqueries break DuckDB, which must then start again. */
    async rowsOf(sql) {
      try {
        return (await connection.runAndReadAll(sql)).getRows();
      } catch (error) {
        if (/^(INTERNAL|FATAL) Error/.test(error.message)) {
          connection.closeSync();
          instance.closeSync();
          ({ instance, connection } = await openDatabase(tables.values()));
        }
        throw error;
      }
    },

    async write({ name, rows, columns, codec }) {
      const values = columns.map((column) => `${column.sql} AS ${column.name}`);
      tables.set(
        name,
        `CREATE OR REPLACE TABLE ${name} AS SELECT ${values}, i AS rn FROM range(${rows}) t(i)`,
      );
      await connection.run(tables.get(name));
      const options = `COMPRESSION ${codec}, ROW_GROUP_SIZE 2048`;
      await connection.run(
        `COPY (SELECT * EXCLUDE (rn) FROM ${name}) TO ${sqlString(pathOf(name))} (${options})`,
      );
    },

    /**
     * Every step is computed in full, so `failures` has errors that an engine might avoid. The rows are those
     * that follow if what fails is null: an engine that meets no error cannot have needed those values.
     */
    async answer(plan) {
      const { steps, result } = sqlSteps(plan);
      const failures = [];
      for (const step of steps) {
        const create = (lenient) =>
          `CREATE OR REPLACE TABLE ${step.name} AS FROM (${step.sql({ lenient, margins: true })}) LIMIT ${MOST_ROWS + 1}`;
        const message = await failureOf(create(false));
        // A total that overflows on the way leaves DuckDB with no answer, though Spillway may have one.
        if (message && (await failureOf(create(true)))) return undefined;
        if (message) failures.push({ step: step.plan, message });
        const [[rows]] = (await connection.runAndReadAll(`SELECT count(*) FROM ${step.name}`)).getRows();
        if (rows > MOST_ROWS) return undefined;
      }
      const rows = (await connection.runAndReadAll(result)).getRows();
      return { failures, rows: rows.map((row) => row.map(fromDuckDb)) };
    },

    /** After `answer`: errors in parts that DuckDB skipped, beside a constant null or in a condition it reordered. */
    async skippedFailures(plan) {
      const failures = [];
      for (const { plan: step, inputs } of sqlSteps(plan).steps) {
        for (const part of expressionsOf(step).flatMap(unguardedParts)) {
          const message = await failureOf(`SELECT count(${operandOf(part).sql}) FROM ${inputs[0].name}`);
          if (message) failures.push({ step, message });
        }
      }
      return failures;
    },
  };
}
