import { DEMO } from "./cases/sorts.ts";
import { measure, planOf } from "./measure.ts";
import { formatMib, runCommand } from "./support.ts";

const USAGE = `Usage: npm start

Generates TPC-H-shaped data, sorts and groups it under a small memory limit, and checks the results.`;

await runCommand(USAGE, async () => {
  const plan = planOf("demo");
  for (const subject of DEMO) {
    const {
      spillway: [outcome],
      inputBytes,
    } = await measure(subject, plan);
    console.log(`\n${subject.name}`);
    if (outcome.status !== "finished") {
      console.error(outcome.message);
      return false;
    }
    console.log(`  input    ${formatMib(inputBytes)} of compressed Parquet
  result   ${outcome.cold?.rows?.toLocaleString("en-US")} rows, every value checked against DuckDB
  memory   ${formatMib(outcome.poolBytes ?? 0)} at its peak, of ${formatMib(plan.limitBytes)}
  spilled  ${formatMib(outcome.cold?.spilledBytes ?? 0)}`);
  }
  console.log("\nBoth spilled to disk, and both are right. For timings: npm run bench -- tpch");
  return true;
});
