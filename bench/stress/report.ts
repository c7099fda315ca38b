import { measureAll, reportProblems } from "../measure/measure-all.ts";
import { withTemporaryFolder } from "../support/temporary-folder.ts";
import type { StressRun } from "./case.ts";
import { findCases, stressCases } from "./cases.ts";
import { checkCase } from "./check.ts";
import type { PartSettings } from "./part.ts";
import { prepareRun } from "./prepare.ts";

/** Checks and times the cases. Gives whether Spillway finished each with the right result. */
export function reportCases({ words, scale, ...settings }: PartSettings): Promise<boolean> {
  const cases = findCases(stressCases(scale), words);
  const plan = { ...settings, file: `Stress inputs at scale ${scale}` };
  const isChecked = plan.engines.includes("spillway");

  return withTemporaryFolder(async (folder) => {
    const runs: StressRun[] = [];
    const wrong: string[] = [];
    for (const stress of cases) {
      const run = await prepareRun(stress, scale, folder);
      runs.push(run);
      if (!isChecked) continue;
      const found = await checkCase(stress, run, plan);
      console.error(`${stress.name}: ${found.join(" ") || "exact"}`);
      if (found.length > 0) wrong.push(stress.name);
    }
    const finished = reportProblems(await measureAll(runs, plan));
    const exact = `Spillway's results are exact in ${cases.length - wrong.length} of ${cases.length} cases`;
    if (isChecked) console.log(`\n${exact}${wrong.length > 0 ? `: not in ${wrong.join(", ")}` : ""}.`);
    return finished && wrong.length === 0;
  });
}
