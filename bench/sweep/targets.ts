import type { EngineName } from "../measure/trial.ts";
import { geometricMean, largestBy } from "../report/statistics.ts";
import { ENGINE_TITLES, successes, summarize } from "../report/summarize.ts";
import { countFinished, timeRatios } from "../report/totals.ts";
import { markdownTable } from "../support/markdown.ts";
import { formatMib, MIB } from "../support/units.ts";
import { finishedUnspilled, type Sweep, type SweptLimit, type SweptWorkload } from "./sweep.ts";

const MOST_RSS_ABOVE_LIMIT = 90 * MIB;
/** By limit, where the target is lower. */
const MOST_RSS = new Map([[16 * MIB, 100 * MIB]]);
const MOST_RATIOS = new Map([
  [64 * MIB, { mean: 0.7, worst: 2 }],
  [200 * MIB, { mean: 0.6, worst: 1.5 }],
]);
const MOST_SPILL_COST = 1.5;

interface Line extends Partial<Record<EngineName, string>> {
  figure: string;
  target?: string;
}

/** The figures across all workloads, each beside its target. */
export function targetsTable({ plan: { engines }, limits }: Sweep): string {
  const lines = [finishedLines, rssLines, ratioLines, spillCostLines].flatMap((linesOf) =>
    limits.flatMap((limit) => linesOf(limit)),
  );
  const hasTargets = engines.includes("spillway");
  return markdownTable(
    ["figure", ...engines.map((engine) => ENGINE_TITLES[engine]), ...(hasTargets ? ["target"] : [])],
    lines.map((line) => [
      line.figure,
      ...engines.map((engine) => line[engine] ?? "-"),
      ...(hasTargets ? [line.target ?? "-"] : []),
    ]),
  );
}

function verdict(target: string | number, isMet: boolean): string {
  return `${target}: ${isMet ? "met" : "missed"}`;
}

function finishedLines({ limitBytes, measurements }: SweptLimit): Line[] {
  const finished = countFinished(measurements, "spillway");
  return [
    {
      figure: `finished under ${formatMib(limitBytes)}`,
      spillway: `${finished}`,
      duckdb: `${countFinished(measurements, "duckdb")}`,
      target: verdict(measurements.length, finished === measurements.length),
    },
  ];
}

function rssLines({ limitBytes, measurements }: SweptLimit): Line[] {
  const [ours, theirs] = (["spillway", "duckdb"] as const).map((engine) => {
    const peak = summarize(measurements.flatMap((measurement) => measurement[engine]))?.peakRssBytes;
    return peak === undefined ? undefined : peak - limitBytes;
  });
  const most = (MOST_RSS.get(limitBytes) ?? limitBytes + MOST_RSS_ABOVE_LIMIT) - limitBytes;
  return [
    {
      figure: `highest peak RSS above ${formatMib(limitBytes)}`,
      spillway: ours === undefined ? undefined : formatMib(ours),
      duckdb: theirs === undefined ? undefined : formatMib(theirs),
      target: verdict(formatMib(most), ours !== undefined && ours <= most),
    },
  ];
}

function ratioLines({ limitBytes, measurements }: SweptLimit): Line[] {
  const compared = timeRatios(measurements);
  if (compared.length === 0) return [];
  const mean = geometricMean(compared.map(({ ratio }) => ratio));
  const worst = largestBy(compared, ({ ratio }) => ratio);
  const most = MOST_RATIOS.get(limitBytes);
  const time = `time under ${formatMib(limitBytes)}`;
  return [
    {
      figure: `${time}, geometric mean of the ${compared.length} that both finish`,
      spillway: mean.toFixed(2),
      duckdb: "1",
      target: most && verdict(most.mean, mean <= most.mean),
    },
    {
      figure: `${time}, worst (${worst.workload})`,
      spillway: worst.ratio.toFixed(2),
      duckdb: "1",
      target: most && verdict(most.worst, worst.ratio <= most.worst),
    },
  ];
}

function spillCostLines({ limitBytes, measurements }: SweptLimit): Line[] {
  return measurements
    .filter(({ roomy }) => roomy?.length)
    .map((measurement) => {
      const cost = spillCost(measurement);
      const { workload, duckdb } = measurement;
      return {
        figure: `${workload} under ${formatMib(limitBytes)}, over its own time with no spill`,
        spillway: cost?.toFixed(2),
        duckdb: successes(duckdb).length === 0 ? duckdb[0]?.status : undefined,
        target: verdict(MOST_SPILL_COST, cost !== undefined && cost <= MOST_SPILL_COST),
      };
    });
}

/** There is none unless the runs under the limit spilled, and those with room did not. */
function spillCost({ spillway, roomy = [] }: SweptWorkload): number | undefined {
  const [limited, unlimited] = [spillway, roomy].map(summarize);
  if (!limited?.spilledBytes || !unlimited || !finishedUnspilled(roomy)) return undefined;
  return limited.elapsedMs / unlimited.elapsedMs;
}
