import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Engine, SpillwayError } from "spillway";
import { runCommand, UsageError } from "../bench/support.ts";

const USAGE = `Usage: node build/ci/convert-samples.js <samples folder> <output folder>

Converts each file under arrow/ and parquet/ to <output folder>/<arrow or parquet>/<its name>.arrow.`;

const FORMATS = ["arrow", "parquet"] as const;

/** The files that must be refused, and what the error must say. */
const REFUSALS = [
  { name: /corrupt.*checksum/, reason: /checksum/i },
  { name: /\.encrypted$/, reason: /encrypt/i },
];

/** What is wrong with the outcome, if anything. */
async function convert(
  engine: Engine,
  format: (typeof FORMATS)[number],
  input: string,
  output: string,
): Promise<string | undefined> {
  const refusal = REFUSALS.find(({ name }) => name.test(input));
  try {
    await engine.read(input, { format }).write(output);
    return refusal && "it was read, and should have been refused";
  } catch (error) {
    const isRefused = error instanceof SpillwayError && error.code === "INVALID_INPUT";
    // The message names the file, whose name would pass for the reason.
    return isRefused && refusal?.reason.test(error.message.replaceAll(input, "")) ? undefined : String(error);
  }
}

await runCommand(USAGE, async () => {
  const [samples, outputs] = process.argv.slice(2);
  if (outputs === undefined) throw new UsageError("Name both folders.");
  const engine = new Engine({ memoryLimit: "64MiB" });
  const problems: string[] = [];
  let files = 0;
  for (const format of FORMATS) {
    mkdirSync(join(outputs, format), { recursive: true });
    for (const name of readdirSync(join(samples, format))) {
      const problem = await convert(
        engine,
        format,
        join(samples, format, name),
        join(outputs, format, `${name}.arrow`),
      );
      if (problem !== undefined) problems.push(`${format}/${name}: ${problem}`);
      files++;
    }
  }
  await engine.close();
  console.log(
    [...problems, `${files - problems.length} of ${files} samples were converted or rightly refused.`].join(
      "\n",
    ),
  );
  return problems.length === 0;
});
