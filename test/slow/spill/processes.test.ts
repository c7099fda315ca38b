import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../support/temporary-folder.ts";

const ROWS = 4_000_000;

/** Runs `script` against the built package, with an `engine` and a `query` that spills many runs. */
function runSort(directory, script, setUp = ":") {
  const source = `
    import { createRequire } from "node:module";
    import { Engine } from "spillway";
    // An import would open more of Arrow's files at once than a low limit allows.
    const { tableFromArrays } = createRequire(import.meta.url)("apache-arrow");
    const engine = new Engine({ memoryLimit: "2MiB", threads: 1, spill: { directory: process.argv[1] } });
    const key = Int32Array.from({ length: ${ROWS} }, (_, row) => (row * 7919) % ${ROWS});
    const query = engine.from(tableFromArrays({ key })).sort("key");
    ${script}`;
  const node = [process.execPath, "--input-type=module", "--eval", source, directory];
  return spawnSync("sh", ["-c", `${setUp} && exec "$@"`, "sh", ...node], { encoding: "utf8" });
}

const onUnix = test.skipIf(process.platform === "win32");

onUnix("a process that is killed with spills on disk leaves nothing behind", () => {
  const directory = temporaryFolder();
  const { signal } = runSort(
    directory,
    `for await (const _ of query.rows()) {
      if (engine.stats().spillBytesOnDisk > 0) process.kill(process.pid, "SIGKILL");
    }`,
  );

  expect([signal, readdirSync(directory)]).toEqual(["SIGKILL", []]);
});

onUnix("a sort spills more runs than the process may open files", () => {
  const { stdout, stderr } = runSort(
    temporaryFolder(),
    `const rows = query.rows();
    let inPlace = 0;
    for await (const { key } of rows) if (key === inPlace) inPlace++;
    console.log(JSON.stringify({ inPlace, runs: rows.stats.spillCount }));`,
    "ulimit -n 64",
  );

  expect(stderr).toBe("");
  expect(JSON.parse(stdout).inPlace).toBe(ROWS);
  expect(JSON.parse(stdout).runs).toBeGreaterThan(64);
});
