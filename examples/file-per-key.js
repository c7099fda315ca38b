// Writes one file for each state, as by-state/state=MA/part-0.csv. The state is in the folder's name alone.
//   node examples/file-per-key.js addresses.csv by-state
import { Engine } from "spillway";

const [input, folder] = process.argv.slice(2);
const engine = new Engine({ memoryLimit: "64MiB" });

// Without `existing`, a folder that already holds partitions is refused.
const options = { format: "csv", partitionBy: "state", existing: "replace" };
const { rows } = await engine.read(input).write(folder, options);

console.log(`Wrote ${rows} addresses.`);
await engine.close();
