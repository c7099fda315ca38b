import { parseArgs } from "node:util";
import { Bench } from "tinybench";
import { exportArrays } from "../columns/arrow-layout.ts";
import { bytesOf } from "../columns/batch.ts";
import { gather } from "../columns/gather.ts";
import type { Selection } from "../columns/selection.ts";
import { toRecordBatch } from "../columns/to-arrow.ts";
import type { Schema } from "../columns/types.ts";
import { alignUp, VECTOR_BYTES } from "../memory/sizes.ts";
import type { SpillStore } from "../spill/spill-writer.ts";
import { roundTripWithArrow } from "./spill/arrow-peer.ts";
import { SETTINGS, SpillRig } from "./spill/rig.ts";
import { SHAPES } from "./spill/shapes.ts";
import { oneOf, positiveInteger, runCommand } from "./support/command.ts";
import { markdownTable } from "./support/markdown.ts";
import { withTemporaryFolder } from "./support/temporary-folder.ts";

const USAGE = `Usage: node build/bench/spill-io.js [--shapes mixed,q2,q16,q20,wide] [--rows 8192,256,128,64]

Writes 100 batches to a file and reads them back, under each spill setting and with apache-arrow.
Prints the median time and the bytes a row. Rows marked "offsets" keep each string's offset, where
the others store lengths, codes or shared prefixes.`;

const BATCHES = 100;

/** One round trip, which gives the bytes written. */
type Trial = () => number | Promise<number>;

function spillTrial(rig: SpillRig, store: SpillStore, batches: readonly Selection[]): Trial {
  return async () => {
    const before = rig.counters.spilledBytes;
    const run = await rig.write(store, batches);
    rig.read(store, run);
    run.release();
    return rig.counters.spilledBytes - before;
  };
}

function trialsFor(rig: SpillRig, schema: Schema, rows: number, folder: string): Map<string, Trial> {
  const batches = rig.batches(BATCHES, rows);
  const recordBatches = batches.map((batch) => {
    gather(rig.machine, batch, 0, rows, rig.window);
    const { address, size } = rig.window;
    const used = alignUp(bytesOf(rig.machine, address), VECTOR_BYTES);
    const arrays = exportArrays(rig.machine, schema, address, { address: address + used, size: size - used });
    if (typeof arrays === "number") throw new Error("The window has no room to convert a batch.");
    return toRecordBatch(schema, rows, arrays);
  });
  const trials = new Map<string, Trial>([["apache-arrow", () => roundTripWithArrow(recordBatches, folder)]]);
  for (const setting of SETTINGS) {
    trials.set(setting, spillTrial(rig, rig.createStore(setting, { leastRowsForLengths: 0 }), batches));
    if (setting === "none" || !schema.some(({ type }) => type.kind === "string")) continue;
    const withOffsets = rig.createStore(setting, { leastRowsForLengths: Infinity });
    trials.set(`${setting}, offsets`, spillTrial(rig, withOffsets, batches));
  }
  return trials;
}

/** Two cells for each trial: milliseconds, and bytes a row. */
async function measure(trials: Map<string, Trial>, rows: number): Promise<Map<string, string[]>> {
  const bench = new Bench({ time: 100, iterations: 5, warmupTime: 50, warmupIterations: 1, throws: true });
  const bytes = new Map<string, number>();
  for (const [name, trial] of trials) bench.add(name, async () => void bytes.set(name, await trial()));
  await bench.run();
  return new Map(
    bench.tasks.map(({ name, result }) => {
      const milliseconds = result.state === "completed" ? result.latency.p50 : Number.NaN;
      return [name, [milliseconds.toFixed(1), ((bytes.get(name) ?? 0) / (BATCHES * rows)).toFixed(1)]];
    }),
  );
}

async function reportShape(rig: SpillRig, shape: string, sizes: number[], folder: string): Promise<void> {
  const sample = SHAPES[shape](BATCHES * Math.max(...sizes));
  rig.load(sample);
  const lines = new Map<string, string[]>();
  for (const rows of sizes) {
    for (const [name, cells] of await measure(trialsFor(rig, sample.schema, rows, folder), rows)) {
      lines.set(name, [...(lines.get(name) ?? [name]), ...cells]);
    }
  }
  const header = [shape, ...sizes.flatMap((rows) => [`${rows} rows: ms`, "B/row"])];
  console.log(`${markdownTable(header, [...lines.values()])}\n`);
}

await runCommand(USAGE, async () => {
  const { values } = parseArgs({
    options: {
      shapes: { type: "string", default: Object.keys(SHAPES).join() },
      rows: { type: "string", default: "8192,256,128,64" },
    },
  });
  const shapes = values.shapes.split(",").map((shape) => oneOf("--shapes", shape, Object.keys(SHAPES)));
  const sizes = values.rows.split(",").map((rows) => positiveInteger("--rows", rows));
  const rig = new SpillRig();
  await withTemporaryFolder(async (folder) => {
    for (const shape of shapes) await reportShape(rig, shape, sizes, folder);
  });
  await rig.close();
  return true;
});
