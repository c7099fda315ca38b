import { drawQuery } from "./queries/draw.ts";
import { rowsByNestedLoops } from "./queries/nested-loops.ts";
import { simplerQueries } from "./queries/simpler.ts";
import { drawQueryTables } from "./queries/tables.ts";
import { textOf } from "./queries/text.ts";
import { isOrdered, nodesIn, outputsOf } from "./queries/tree.ts";
import { differenceBetween } from "./run/compare.ts";
import { faultOfError, faultOfRows } from "./run/judge.ts";
import { MOST_ROWS } from "./run/oracle.ts";

// The engines may give a number in different types.
const fromDuckDb = (value) =>
  value === null || typeof value === "string" || typeof value === "boolean" ? value : Number(String(value));
const fromSpillway = (type) => (value) =>
  value === null || type === "string" || type === "bool" ? value : Number(value);

const shapeOf = (query) => ({ columns: outputsOf(query), ordered: isOrdered(query) });

/** SQL with subqueries, set operations and many joins, on few values. */
export function queries(oracle) {
  const rowsOf = async (sql) => (await oracle.rowsOf(sql)).map((row) => row.map(fromDuckDb));

  /** Gives nothing for a query that shrinking has left without a meaning. */
  async function byNestedLoops(query) {
    const tables = {};
    for (const { op, name } of nodesIn(query))
      if (op === "table" && name.startsWith("u"))
        tables[name] ??= (await rowsOf(`SELECT id, a, b, c, s FROM ${name}`)).map(([id, a, b, c, s]) => ({
          id,
          a,
          b,
          c,
          s,
        }));
    try {
      return rowsByNestedLoops(query, tables);
    } catch {
      return undefined;
    }
  }

  return {
    ways: ["sql"],
    drawTables: drawQueryTables,
    draw: drawQuery,
    shapeOf,
    simpler: simplerQueries,

    async answerTo(query) {
      const answer = await rowsOf(`FROM (${textOf(query)}) LIMIT ${MOST_ROWS + 1}`).then(
        (rows) => ({ rows }),
        async (refusal) => ({ rows: await byNestedLoops(query), duckDb: "refused", refusal }),
      );
      return answer.rows?.length <= MOST_ROWS ? answer : undefined;
    },

    sourceOf: (query) => `sql(\`${textOf(query)}\`)`,

    /** Where the engines differ and nested loops differ from DuckDB too, `answer` becomes theirs. */
    async faultOf(query, outcome, answer) {
      if (outcome.error) return faultOfError(outcome.error);
      const shape = shapeOf(query);
      const fault = faultOfRows(shape, outcome, answer.rows, fromSpillway);
      const rows = fault && !answer.duckDb && (await byNestedLoops(query));
      if (!rows || !differenceBetween(rows, answer.rows, shape)) return fault;
      Object.assign(answer, { rows, duckDb: "wrong" });
      return faultOfRows(shape, outcome, rows, fromSpillway);
    },

    noteOn: (_query, { duckDb, refusal }) =>
      duckDb
        ? `The rows are those of nested loops. DuckDB: ${refusal?.message.split("\n")[0] ?? "other rows"}`
        : "",
  };
}
