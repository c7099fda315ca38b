import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { reportProblems } from "./measure/measure-all.ts";
import { existingFile, runCommand } from "./support/command.ts";
import { drawChart } from "./sweep/chart.ts";
import { OPTIONS, readRequest, USAGE } from "./sweep/options.ts";
import { sweepReport } from "./sweep/report.ts";
import { measureSweep, type Sweep, unwantedSpills } from "./sweep/sweep.ts";

async function runSweep(): Promise<boolean> {
  const { values } = parseArgs({ options: OPTIONS });
  const sweep: Sweep =
    values.load === undefined
      ? await measureSweep(await readRequest(values))
      : JSON.parse(readFileSync(existingFile(values.load), "utf8"));
  // The report comes first, so that a path that cannot be written does not cost the measurements.
  console.log(`\n${sweepReport(sweep, values.detail)}`);
  if (values.save !== undefined) writeFileSync(values.save, JSON.stringify(sweep));
  if (values.chart !== undefined) writeFileSync(values.chart, drawChart(sweep));
  return reportProblems(
    sweep.limits.flatMap(({ measurements }) => measurements),
    unwantedSpills(sweep),
  );
}

if (process.argv.includes("--tpcds")) await import("./queries.ts");
else await runCommand(USAGE, runSweep);
