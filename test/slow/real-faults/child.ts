import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { temporaryFolder } from "../../support/temporary-folder.ts";
import * as workloads from "./workloads.js";

export const onLinux = test.runIf(process.platform === "linux");

const PRELUDE = `import * as fs from "node:fs";
  import { ${Object.keys(workloads)} } from "${new URL("./workloads.js", import.meta.url)}";`;

/** Writes the input once for the tests of a file, and gives the ways to run a child on it. */
export function childProcesses() {
  let folder = "";
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "spillway-test-"));
    const engine = workloads.openEngine({ memoryLimit: "32MiB" });
    await engine.from(workloads.inputRows).write(join(folder, "input.parquet"));
    await engine.close();
  }, 60_000);
  afterAll(() => rmSync(folder, { recursive: true }));

  /** `body` is that of an async function, and sees `fs` and all that workloads.js exports. */
  async function start(body, { cwd = temporaryFolder(), ulimit = "-c 0", flags = [] } = {}) {
    const source = `${PRELUDE} console.log(JSON.stringify(await (async () => { ${body} })()));`;
    const node = [process.execPath, ...flags, "--input-type=module", "--eval", source];
    const env = { PATH: process.env.PATH, INPUT: join(folder, "input.parquet") };
    const child = spawn("sh", ["-c", `ulimit ${ulimit} && exec "$@"`, "sh", ...node], { cwd, env });
    onTestFinished(() => void child.kill("SIGKILL"));
    const [stdout, stderr, status] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      new Promise((resolve) => child.on("exit", (code, signal) => resolve(code ?? signal))),
    ]);
    return { stdout, stderr, status };
  }

  return {
    start,
    /** Gives what `body` returns. The child must end by itself, and in silence. */
    async run(body, options) {
      const { stdout, ...end } = await start(body, options);
      expect(end).toEqual({ stderr: "", status: 0 });
      return JSON.parse(stdout);
    },
    async runUntilKilled(body, options) {
      expect(await start(body, options)).toEqual({ stdout: "", stderr: "", status: "SIGKILL" });
    },
  };
}
