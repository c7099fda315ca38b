import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { temporaryFolder } from "../../support/temporary-folder.ts";
import { childProcesses, onLinux } from "./child.ts";

const { run, runUntilKilled } = childProcesses();

const temporaries = (folder) => readdirSync(folder).filter((name) => name.endsWith(".tmp"));

onLinux.each(["sort", "aggregate", "join"])(
  "kill -9 in the middle of a %s's spill leaves no file",
  async (name) => {
    const cwd = temporaryFolder();
    await runUntilKilled(
      `setInterval(() => bytesInSpillFiles() > 500_000 && process.kill(process.pid, "SIGKILL"), 1).unref();
    await check(openEngine(), "${name}");`,
      { cwd },
    );

    expect(readdirSync(cwd, { recursive: true })).toEqual(["spill"]);
  },
);

onLinux.each([
  ["file", "out.csv", "out.csv", {}],
  ["folder", "out", "out/part=0/part-0.csv", { format: "csv", partitionBy: "part", existing: "replace" }],
])(
  "kill -9 leaves the old %s whole, and the next write removes the half-written one",
  async (_, path, oldFile, options) => {
    const cwd = temporaryFolder();
    mkdirSync(dirname(join(cwd, oldFile)), { recursive: true });
    writeFileSync(join(cwd, oldFile), "old");
    await runUntilKilled(
      `const hasBytes = (path) => fs.statSync(path).isFile() && fs.statSync(path).size > 0;
    const isHalfWritten = () => fs.readdirSync(".", { recursive: true }).some((path) => path.includes(".tmp") && hasBytes(path));
    setInterval(() => isHalfWritten() && process.kill(process.pid, "SIGKILL"), 1).unref();
    await openEngine().from([...inputRows()].map((row) => ({ ...row, part: row.id % 3 }))).write("${path}", ${JSON.stringify(options)});`,
      { cwd },
    );
    expect(readFileSync(join(cwd, oldFile), "utf8")).toBe("old");
    expect(temporaries(cwd)).toHaveLength(1);

    const [left] = temporaries(cwd);
    const [, host, owner] = left.split("-");
    const ofLivingProcess = left.replace(`${host}-${owner}`, `${host}-${process.pid}`);
    const ofOtherHost = left.replace(host, "abcdef");
    for (const name of [ofLivingProcess, ofOtherHost]) writeFileSync(join(cwd, name), "");
    await run(`return openEngine().from([{ a: 1 }]).write("another.csv");`, { cwd });
    expect(temporaries(cwd).sort()).toEqual([ofLivingProcess, ofOtherHost].sort());
  },
);
