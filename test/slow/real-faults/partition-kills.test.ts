import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { Engine } from "spillway";
import { describe, expect, onTestFinished, vi } from "vitest";
import { folderWith } from "../../support/folders.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";
import { childProcesses, onLinux } from "./child.ts";

const { run, runUntilKilled, start } = childProcesses();

const OLD = { "out/k=a/part-0.csv": "id\n1\n", "out/k=b/part-0.csv": "id\n2\n" };
const OLD_ROWS = ["1a", "2b"];
const CSV = { format: "csv", partitionBy: "k" };

/** Has `step(name, path)` called before each call that changes a name on the disk. */
const WATCH = `const { promises } = fs.default;
  for (const name of ["mkdir", "open", "link", "rename", "rm", "rmdir"]) {
    const call = promises[name];
    promises[name] = async (path, ...rest) => (await step(name, String(path), ...rest), call(path, ...rest));
  }
  (await import("node:module")).syncBuiltinESMExports();`;
const DIE = `process.kill(process.pid, "SIGKILL")`;
/** Root may read and write anywhere. */
const WITHOUT_PRIVILEGES = "if (process.getuid() === 0) process.setuid(65534);";
const BETWEEN_RENAMES = `name === "rename" && path.endsWith("/new")`;

const writing = (
  existing,
  rows = [
    { id: 3, k: "b" },
    { id: 4, k: "c" },
  ],
) =>
  `openEngine({ threads: 0 }).from(${JSON.stringify(rows)}).write("out", ${JSON.stringify({ ...CSV, existing })})`;
const dyingAt = (nth, work) =>
  `let steps = 0; const step = (name, path, flags) => flags !== "r" && ++steps === ${nth} && ${DIE}; ${WATCH} await ${work}; return "done";`;

function setUp() {
  const engine = new Engine({ memoryLimit: "4MiB", threads: 0 });
  onTestFinished(() => engine.close());
  return {
    read: async (...path) =>
      (
        await engine
          .read(join(...path))
          .sort("id")
          .toArray()
      ).map(({ id, k }) => id + k),
    append: (cwd) => engine.from([{ id: 9, k: "z" }]).write(join(cwd, "out"), { ...CSV, existing: "append" }),
  };
}

function laterBy(milliseconds) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + milliseconds });
  onTestFinished(() => void vi.useRealTimers());
}

async function killedInSwap() {
  const cwd = realpathSync(folderWith(OLD));
  await runUntilKilled(
    `const step = (name, path) => ${BETWEEN_RENAMES} && ${DIE}; ${WATCH} await ${writing("replace")};`,
    { cwd },
  );
  expect(existsSync(join(cwd, "out"))).toBe(false);
  return cwd;
}

onLinux.each([
  ["error", ["3b", "4c"]],
  ["replace", ["3b", "4c"]],
  ["replacePartitions", ["1a", "3b", "4c"]],
  ["append", ["1a", "2b", "3b", "4c"]],
])(
  "a kill at each step of %s leaves the old result or the new, to the next read and the next write",
  { timeout: 600_000 },
  async (existing, newRows) => {
    const { read, append } = setUp();
    const outcomes = [];
    for (let nth = 1, isDone = false; !isDone; nth++) {
      const cwd = folderWith(existing === "error" ? {} : OLD);
      const { status, stderr } = await start(dyingAt(nth, writing(existing)), { cwd });
      isDone = status === 0;
      expect([stderr, status]).toEqual(["", isDone ? 0 : "SIGKILL"]);
      const copy = temporaryFolder();
      cpSync(cwd, copy, { recursive: true });

      const rows = existing === "error" && !existsSync(join(cwd, "out")) ? [] : await read(copy, "out");
      expect([existing === "error" ? [] : OLD_ROWS, newRows], `at step ${nth}`).toContainEqual(rows);
      await append(cwd);
      expect([await read(cwd, "out"), readdirSync(cwd)], `at step ${nth}`).toEqual([
        [...rows, "9z"],
        ["out"],
      ]);
      outcomes.push(rows.includes("4c") ? "new" : "old");
    }
    expect(outcomes.join()).toMatch(/^(old,){5,}(new,){2,}new$/);
  },
);

describe("after a kill between the two renames", () => {
  onLinux.each([
    ["out"],
    ["out/*/*.csv"],
    ["**/*.csv"],
    ["o*/*/*"],
    ["link"],
    ["out/k=b/part-0.csv", ["2b"]],
  ])("%s has the old rows, also for a reader that may not write", async (path, rows = OLD_ROWS) => {
    const cwd = await killedInSwap();
    symlinkSync("out", join(cwd, "link"));
    chmodSync(cwd, 0o555);
    chmodSync(join(cwd, ".out.spillway-swap"), 0o555);
    const seen = await run(
      `const engine = openEngine({ threads: 0 });
        ${WITHOUT_PRIVILEGES}
        return (await engine.read("${path}").toArray()).map(({ id, k }) => id + k);`,
      { cwd },
    );
    for (const folder of [".", ".out.spillway-swap"]) chmodSync(join(cwd, folder), 0o755);

    expect([seen, existsSync(join(cwd, "out"))]).toEqual([rows, false]);
    expect(await setUp().read(cwd, path)).toEqual(rows);
    expect(readdirSync(cwd).sort()).toEqual(["link", "out"]);
  });

  onLinux("a folder that a script has made anew does not hide the old rows", async () => {
    const cwd = await killedInSwap();
    mkdirSync(join(cwd, "out"));

    expect(await setUp().read(cwd, "out")).toEqual(OLD_ROWS);
  });

  onLinux("a write with the default is still refused", async () => {
    const cwd = await killedInSwap();

    expect(await run(`return outcome(${writing()});`, { cwd })).toMatch(/^OUTPUT_IO: .*already holds data/);
  });

  onLinux("a kill at each step of putting it back loses nothing", { timeout: 600_000 }, async () => {
    const { read } = setUp();
    const killed = await killedInSwap();
    let nth = 1;
    for (let isDone = false; !isDone; nth++) {
      const cwd = temporaryFolder();
      cpSync(killed, cwd, { recursive: true });
      isDone =
        (await start(dyingAt(nth, `openEngine({ threads: 0 }).read("out").toArray()`), { cwd })).status === 0;
      expect(await read(cwd, "out"), `at step ${nth}`).toEqual(OLD_ROWS);
    }
    expect(nth).toBeGreaterThan(4);
  });

  onLinux("on another machine, a reader goes on and a writer waits until it gives that one up", async () => {
    const { read, append } = setUp();
    const cwd = await killedInSwap();
    const swap = join(cwd, ".out.spillway-swap");
    const [holder] = readdirSync(swap);
    renameSync(join(swap, holder), join(swap, holder.replace(/-[0-9a-f]+-/, "-abcdef-")));

    expect(await read(cwd, "out")).toEqual(OLD_ROWS);
    expect(existsSync(join(cwd, "out"))).toBe(false);
    laterBy(31_000);
    await append(cwd);
    expect(await read(cwd, "out")).toEqual([...OLD_ROWS, "9z"]);
  });
});

onLinux(
  "a writer that stalls until it is given up on fails, and what was written meanwhile stays",
  async () => {
    const { read, append } = setUp();
    const cwd = folderWith(OLD);
    const stalled = run(
      `async function step(name, path) {
      while (${BETWEEN_RENAMES} && !fs.existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 10));
    }
    ${WATCH} return outcome(${writing("replace")});`,
      { cwd },
    );
    await vi.waitUntil(() => !existsSync(join(cwd, "out")), { timeout: 50_000 });
    laterBy(31_000);
    await append(cwd);
    writeFileSync(join(cwd, "go"), "");

    expect(await stalled).toMatch(/^OUTPUT_IO: Could not write out/);
    expect([await read(cwd, "out"), readdirSync(cwd).sort()]).toEqual([
      [...OLD_ROWS, "9z"],
      ["go", "out"],
    ]);
  },
);

onLinux("processes that append at once lose no row", async () => {
  const cwd = temporaryFolder();
  const appending = (first) =>
    `const engine = openEngine({ threads: 0 });
    for (let id = ${first}; id < ${first + 20}; id++)
      await engine.from([{ id, k: "k" + (id % 3) }]).write("out", ${JSON.stringify({ ...CSV, existing: "append" })});
    return "done";`;
  await Promise.all([0, 20, 40].map((first) => run(appending(first), { cwd })));

  expect(await setUp().read(cwd, "out")).toEqual(Array.from({ length: 60 }, (_, id) => `${id}k${id % 3}`));
  expect(readdirSync(cwd)).toEqual(["out"]);
});

onLinux("a folder that the user may not read is an error, never missing rows", async () => {
  const cwd = folderWith(OLD);
  chmodSync(cwd, 0o755);
  chmodSync(join(cwd, "out/k=b"), 0);
  const outcomes = await run(
    `const engine = openEngine({ threads: 0 });
    ${WITHOUT_PRIVILEGES}
    return Promise.all(["out", "out/*/*.csv", "**/*.csv", "out/k=b/*.csv"].map((path) => outcome(engine.read(path).toArray())));`,
    { cwd },
  );
  chmodSync(join(cwd, "out/k=b"), 0o755);

  expect(outcomes).toEqual(
    Array(4).fill(expect.stringMatching(/^INVALID_INPUT: Could not list the files in out\/k=b \(EACCES/)),
  );
});
