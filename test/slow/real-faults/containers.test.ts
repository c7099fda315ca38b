import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "vitest";
import { MiB } from "../../../memory/sizes.ts";
import { openOracle } from "../../support/random-tables.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";
import { onLinux } from "./child.ts";

const ROWS = "select i, md5(i::text) as s, repeat('x', (i % 40)::int) as t from range(1500000) t(i)";
const library = (query) => [
  "--input-type=module",
  "--eval",
  `import { Engine } from "${pathToFileURL("dist/index.js")}"; await new Engine().${query};`,
];
const PROGRAMS = [
  library(`read("in.parquet").sort("s").write("out.csv")`),
  library(`sql("select * from 'in.csv' order by s").write("out.parquet")`),
  [resolve("dist/cli.js"), "select * from 'in.parquet' order by s", "-o", "out.parquet"],
];

/** Stands in for a container on a host of many cores. A child's maxRSS starts at that of its parent, and VmHWM does not. */
const container = (bytes) => `
  process.constrainedMemory = () => ${bytes};
  require("node:os").availableParallelism = () => 64;
  require("node:module").syncBuiltinESMExports();
  process.on("exit", () => console.log(require("node:fs").readFileSync("/proc/self/status", "utf8")));`;

function peakMib(program, containerMib, cwd, input) {
  writeFileSync(join(cwd, "container.cjs"), container(containerMib * MiB));
  const child = spawnSync(process.execPath, ["--require", "./container.cjs", ...program], {
    cwd,
    input,
    encoding: "utf8",
  });
  expect([child.stderr, child.status]).toEqual(["", 0]);
  return Number(/VmHWM:\s+(\d+)/.exec(child.stdout)[1]) / 1024;
}

onLinux("with the defaults, a large sort stays inside its container", { timeout: 300_000 }, async () => {
  const [oracle, cwd] = [await openOracle(), temporaryFolder()];
  for (const name of ["in.parquet", "in.csv"]) await oracle.run(`copy (${ROWS}) to '${join(cwd, name)}'`);
  for (const size of [128, 192, 256])
    for (const program of PROGRAMS) expect(peakMib(program, size, cwd), program.at(-1)).toBeLessThan(size);
});

onLinux.each([
  ["in.csv", []],
  ["in.csv", ["--stdin-once"]],
  ["in.parquet", []],
])("%s through a pipe, with %j, takes little more memory than from its file", async (name, flags) => {
  const [oracle, cwd] = [await openOracle(), temporaryFolder()];
  await oracle.run(`copy (${ROWS}) to '${join(cwd, name)}'`);
  const sort = (path) => [resolve("dist/cli.js"), `select * from '${path}' order by s`, "-o", "out.parquet"];
  const piped = peakMib([...sort("-"), ...flags], 128, cwd, readFileSync(join(cwd, name)));
  expect(piped).toBeLessThan(Math.min(128, peakMib(sort(name), 128, cwd) + 18));
});
