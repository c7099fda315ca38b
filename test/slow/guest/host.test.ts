import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../support/temporary-folder.ts";

const HOST = fileURLToPath(new URL("host.js", import.meta.url));
/** Only a process that is kept alive gets this far. */
const PATIENCE_MS = 200_000;

test.each([
  ["successes, failures and aborts leave no listener, output, rejection or changed flag", "quiet"],
  ["a forgotten engine with a stalled query lets the process end", "forget"],
  ["an engine in a worker thread has workers of its own, and lets that thread end", "threadEnds"],
  ["a worker thread may exit in mid-spill", "threadExits"],
  ["a worker thread may be terminated in mid-spill, and the host goes on", "threadIsTerminated"],
])("%s", (_, scene) => {
  const cwd = temporaryFolder();
  const args = ["--unhandled-rejections=strict", "--pending-deprecation", HOST, scene];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd,
    encoding: "utf8",
    timeout: PATIENCE_MS,
  });
  expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: "", stderr: "" });
  expect(existsSync(join(cwd, "finished"))).toBe(true);
});
