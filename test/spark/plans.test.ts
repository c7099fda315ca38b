import { expect, test } from "vitest";
import { withTemporaryFolder } from "../../bench/support.ts";
import { checkOnSpark } from "../support/plans/on-spark.ts";
import { bothEngines } from "../support/spark.ts";

const [FIRST, LAST] = (process.env.SPARK_SEEDS ?? (process.env.SPARK_ALL ? "1-1000" : "1-24"))
  .split("-")
  .map(Number);
const SEEDS = Array.from({ length: (LAST ?? FIRST) - FIRST + 1 }, (_, place) => FIRST + place);
/** So that refusing is no way to pass. */
const MOST_REFUSED = 0.15;

const engines = bothEngines();

test("random plans give the embedded engine's answer or are refused", { timeout: 0 }, async () => {
  const [refusals, reports] = [[], []];
  await withTemporaryFolder(async (folder) => {
    for await (const { seed, refusal, report } of checkOnSpark(engines, SEEDS, folder)) {
      if (refusal) refusals.push(`Seed ${seed}: ${refusal}`);
      if (report) reports.push(report);
    }
  });
  console.log(
    [...refusals, `${SEEDS.length} plans: ${refusals.length} refused, ${reports.length} differ.`].join("\n"),
  );
  expect(reports).toEqual([]);
  expect(refusals.length).toBeLessThanOrEqual(Math.ceil(MOST_REFUSED * SEEDS.length));
});
