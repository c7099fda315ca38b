import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { emptyFolder, ROOT, run } from "./run.js";

const ROWS = 600_000;
/** Shares no factor with the number of rows, so its multiples visit each id once. */
const STRIDE = 370_373;

function csvOf(idAt) {
  const lines = Array.from(
    { length: ROWS },
    (_, row) => `${idAt(row)},this is the text of row ${idAt(row)}\n`,
  );
  return `id,text\n${lines.join("")}`;
}

const SHUFFLED = csvOf((row) => (row * STRIDE) % ROWS);
const SORTED = csvOf((row) => row);

/** The command must turn shuffled.csv into sorted.csv, with the help of workers. */
function runSort(command, args) {
  const folder = emptyFolder();
  writeFileSync(join(folder, "shuffled.csv"), SHUFFLED);
  const preload = JSON.stringify(join(ROOT, ".ci/package/count-replies.cjs"));
  const output = run(folder, command, args, { NODE_OPTIONS: `--require ${preload}` });
  const read = (name) => readFileSync(join(folder, name), "utf8");
  assert.ok(read("sorted.csv") === SORTED, "The result is not the rows in their order.");
  assert.ok(Number(read("replies.txt")) > 0, "No worker did a job.");
  return output;
}

/** @param path of consumer/program.cjs in any of its forms */
export function checkProgram(path) {
  const { stdout, stderr } = runSort(process.execPath, [path]);
  assert.equal(stderr, "");
  assert.deepEqual(JSON.parse(stdout), { spilled: true, total: 3, parts: [1, 2], mistake: "INVALID_QUERY" });
}

export function checkCommand(path) {
  const sql = "select * from 'shuffled.csv' order by id";
  const { stderr } = runSort(path, ["-m", "16MiB", "--threads", "2", "--stats", "-o", "sorted.csv", sql]);
  assert.match(stderr, /^whole query .* MiB +[\d.]+ MiB$/m, "Its last figure is the bytes spilled.");
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  assert.equal(run(emptyFolder(), path, ["--version"]).stdout, `${version}\n`);
}
