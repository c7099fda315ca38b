import { Draws } from "./draw/draws.ts";
import { drawPlan } from "./draw/plans.ts";
import { drawTables } from "./draw/tables.ts";
import { builderSource } from "./render/builder.ts";
import { toSql } from "./render/plan-sql.ts";
import { sqlSource } from "./render/user-sql/steps.ts";
import { judge } from "./run/judge.ts";
import { simplerPlans } from "./run/shrink.ts";
import { shapeOf } from "./shape.ts";

/** Plans of the builder's verbs, on values of every type. */
export const verbs = (oracle) => ({
  ways: ["builder", "sql"],
  drawTables,
  draw: drawPlan,
  shapeOf,
  simpler: simplerPlans,
  answerTo: (plan) => oracle.answer(plan).catch((error) => ({ error })),

  sourceOf: (plan, { way, seed }) =>
    way === "sql" ? sqlSource(plan, new Draws(seed, "sql"), oracle.pathOf) : builderSource(plan),

  async faultOf(plan, outcome, answer) {
    if (answer.error) return { kind: "oracle", text: `DuckDB: ${answer.error.message}` };
    const wantsSkipped = outcome.error && answer.failures.length === 0;
    const failures = wantsSkipped ? await oracle.skippedFailures(plan) : answer.failures;
    return judge(plan, outcome, { ...answer, failures });
  },

  noteOn: (plan) => `For DuckDB: ${toSql(plan)}`,
});
