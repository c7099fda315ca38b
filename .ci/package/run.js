import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const work = mkdtempSync(join(tmpdir(), "spillway-package-"));
process.on("exit", () => rmSync(work, { recursive: true }));

export function emptyFolder() {
  return mkdtempSync(join(work, "folder-"));
}

/** Gives both outputs of a command that must succeed. */
export function run(cwd, command, args, env = {}) {
  const options = { cwd, env: { ...process.env, ...env }, encoding: "utf8", timeout: 300_000 };
  const { status, error, stdout, stderr } = spawnSync(command, args, options);
  assert.equal(status, 0, `${command} ${args.join(" ")} failed: ${error ?? ""}\n${stdout}${stderr}`);
  return { stdout, stderr };
}

/** Runs one of this project's development tools. */
export function runTool(cwd, name, args) {
  return run(cwd, join(ROOT, "node_modules/.bin", name), args);
}
