import { parseArgs } from "node:util";
import { positiveInteger, runCommand, UsageError, withTemporaryFolder } from "../../../bench/support.ts";
import { KINDS, kindOf, openChecker, SEEDS_PER_BLOCK } from "./checker.ts";
import { Tally } from "./tally.ts";

const USAGE = `Usage: npm run test:plans -- [options]

Runs random plans and compares each result with DuckDB's. Prints the seed and a shrunk plan for each that is wrong.

  --only KIND   run only the seeds whose plan is of this kind: verbs or queries
  --rules-off   run each plan also without each optional rule of the optimizer in turn, and without them all
  --count N     how many seeds (default 1000)
  --seed N      the first of them (default 1)
  --shard I/N   run only the Ith of N parts of them, so that N processes can share the work
  --keep PATH   leave the last seed's tables in this folder, to try its plan by hand`;

const OPTIONS = {
  only: { type: "string" },
  "rules-off": { type: "boolean", default: false },
  count: { type: "string", default: "1000" },
  seed: { type: "string", default: "1" },
  shard: { type: "string", default: "1/1" },
  keep: { type: "string" },
};

function seedsOf(values) {
  const first = positiveInteger("--seed", values.seed);
  const [, shard, shards] = /^(\d+)\/(\d+)$/.exec(values.shard)?.map(Number) ?? [];
  if (!(shard >= 1 && shard <= shards))
    throw new UsageError(`--shard must be like 1/2, not "${values.shard}".`);
  const seeds = Array.from({ length: positiveInteger("--count", values.count) }, (_, index) => first + index);
  const { only } = values;
  if (only && !KINDS.includes(only))
    throw new UsageError(`--only must be ${KINDS.join(" or ")}, not "${only}".`);
  return seeds.filter(
    (seed) => Math.floor(seed / SEEDS_PER_BLOCK) % shards === shard - 1 && (!only || kindOf(seed) === only),
  );
}

async function checkAll(seeds, options, folder) {
  const checker = await openChecker(folder);
  const tally = new Tally();
  for (const seed of seeds) {
    const result = await checker.check(seed, options);
    tally.add(result);
    if (result.report) console.log(`${result.report}\n`);
    if (tally.plans % 500 === 0 && seed !== seeds.at(-1)) console.error(`Up to seed ${seed}: ${tally}`);
  }
  await checker.close();
  console.log(seeds.length > 0 ? String(tally) : "This shard has no seeds.");
  return tally.reports.length === 0;
}

await runCommand(USAGE, () => {
  const { values } = parseArgs({ options: OPTIONS });
  const seeds = seedsOf(values);
  const options = { turnsRulesOff: values["rules-off"] };
  return values.keep
    ? checkAll(seeds, options, values.keep)
    : withTemporaryFolder((folder) => checkAll(seeds, options, folder));
});
