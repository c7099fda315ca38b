import { execFileSync, spawnSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  closeSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { open, readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { interceptFileCalls, systemError } from "../support/faults/file-calls.ts";
import { keyedTable } from "../support/tables.ts";

const CSV = { format: "csv" };
const TEXT = "a\n1\n";
const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;
const textAt = (...parts) => readFileSync(join(...parts), "utf8");
const accessOf = (path) => (({ uid, gid, mode }) => [uid, gid, mode & 0o7777])(statSync(path));

async function setUp() {
  const engine = await guardedEngine({ memoryLimit: "2MiB", threads: 0 });
  return { engine, query: engine.from([{ a: 1 }]), folder: realpathSync(temporaryFolder()) };
}

/** `body` sees `engine` and `query`. */
function runChild(body, options) {
  const source = `import { Engine } from "${new URL("../../dist/index.js", import.meta.url)}";
    const engine = new Engine({ memoryLimit: "4MiB", threads: 0 });
    const query = engine.from([{ a: 1 }]);
    ${body}`;
  const child = spawnSync(process.execPath, ["--input-type=module", "-e", source], {
    encoding: "utf8",
    ...options,
  });
  expect([child.stderr, child.status]).toEqual(["", 0]);
  return child.stdout;
}

describe.skipIf(process.platform === "win32")("a path", () => {
  test("is followed through a chain of links to where nothing is yet", async () => {
    const { query, folder } = await setUp();
    mkdirSync(join(folder, "deep"));
    symlinkSync(join(folder, "deep", "second"), join(folder, "first.csv"));
    symlinkSync("../end", join(folder, "deep", "second"));
    await query.write(join(folder, "first.csv"));
    expect(textAt(folder, "end")).toBe(TEXT);
    expect(
      ["first.csv", "deep/second"].map((name) => lstatSync(join(folder, name)).isSymbolicLink()),
    ).toEqual([true, true]);
  });

  test("goes up from where a link leads, for results, sources and spills", async () => {
    const { engine, query, folder } = await setUp();
    mkdirSync(join(folder, "far", "inner"), { recursive: true });
    symlinkSync("far/inner", join(folder, "link"));
    const path = `${folder}/link/../x.csv`;
    await query.write(path);
    expect(textAt(folder, "far", "x.csv")).toBe(TEXT);
    expect(await engine.read(path).toArray()).toEqual([{ a: 1 }]);

    const spill = { directory: `${folder}/link/../spills` };
    runChild(`await new Engine({ memoryLimit: "1MiB", spill: ${JSON.stringify(spill)} })
      .from(Array.from({ length: 100_000 }, (_, n) => ({ n: -n }))).sort("n").write("${folder}/far/x.csv");`);
    expect([readdirSync(folder), readdirSync(join(folder, "far"))]).toEqual([
      ["far", "link"],
      ["inner", "spills", "x.csv"],
    ]);
  });

  test.each(["loop", "missing/../x", "new/", "."])("%s is refused, as by the shell", async (name) => {
    const { query, folder } = await setUp();
    symlinkSync("loop", join(folder, "loop"));
    await expect(query.write(`${folder}/${name}`, CSV)).rejects.toMatchObject({ code: "OUTPUT_IO" });
    expect(readdirSync(folder)).toEqual(["loop"]);
    expect(lstatSync(join(folder, "loop")).isSymbolicLink()).toBe(true);
  });

  test("is synced before it replaces anything, and its folder after", async () => {
    const { query, folder } = await setUp();
    mkdirSync(join(folder, "out"));
    const calls = [];
    const files = interceptFileCalls(folder, ({ kind, isFolder }) => {
      if (/^(write|sync|rename)$/.test(kind)) calls.push(isFolder ? `${kind} folder` : kind);
    });
    onTestFinished(files.restore);
    await query.write(join(folder, "out", "a.csv"));
    expect(calls.slice(-4)).toEqual(["write", "sync", "rename", "sync folder"]);
  });

  test("keeps its owner, group and mode, and what replaces it is private until then", async () => {
    const { query, folder } = await setUp();
    const path = join(folder, "a.csv");
    writeFileSync(path, "old");
    chownSync(path, isRoot ? NOBODY : -1, isRoot ? NOBODY : process.getgroups().at(-1));
    chmodSync(path, 0o664);
    const old = accessOf(path);
    const modes = new Set();
    const files = interceptFileCalls(folder, ({ kind, path }) => {
      if (kind === "write") modes.add(accessOf(path)[2]);
    });
    onTestFinished(files.restore);
    await query.write(path);
    expect([textAt(path), accessOf(path), [...modes]]).toEqual([TEXT, old, [0o600]]);
  });

  test("that is read-only is refused, and one in a read-only folder is overwritten once the result is whole", () => {
    const folder = temporaryFolder();
    const [fixed, shared] = ["fixed", "open"].map((name) => join(folder, name));
    for (const path of [fixed, shared]) mkdirSync(path);
    const modes = {
      "open/locked.csv": 0o444,
      "fixed/long.csv": 0o666,
      "fixed/empty.csv": 0o666,
      "fixed/kept.csv": 0o666,
    };
    for (const name of Object.keys(modes))
      writeFileSync(join(folder, name), name.includes("empty") ? "" : "the old text");
    for (const [name, mode] of Object.entries({ ...modes, ".": 0o755, fixed: 0o555, open: 0o777 }))
      chmodSync(join(folder, name), mode);
    const codes = runChild(
      `if (process.getuid() === 0) process.setuid(${NOBODY});
      const attempt = (query, path) => query.write(path).then(() => "written", (error) => error.cause?.code ?? error.code);
      for (const path of ["open/locked.csv", "fixed/new.csv", "fixed/long.csv", "fixed/empty.csv"])
        console.log(await attempt(query, path));
      console.log(await attempt(engine.from([{ a: 0.5 }], { schema: { a: "int8" } }), "fixed/kept.csv"));`,
      { cwd: folder },
    );
    chmodSync(fixed, 0o755);
    expect(codes).toBe("EACCES\nEACCES\nwritten\nwritten\nINVALID_INPUT\n");
    expect(Object.keys(modes).map((name) => textAt(folder, name))).toEqual([
      "the old text",
      TEXT,
      TEXT,
      "the old text",
    ]);
  });

  test("that is mounted alone is overwritten, but not if the disk lacks room", async () => {
    const { query, folder } = await setUp();
    const path = join(folder, "a.csv");
    writeFileSync(path, "o");
    let isFull = true;
    const files = interceptFileCalls(folder, (call) => {
      if (call.kind === "rename") return { error: systemError("EBUSY") };
      if (call.kind === "write" && call.path === path && isFull) return { error: systemError("ENOSPC") };
    });
    onTestFinished(files.restore);
    await expect(query.write(path)).rejects.toThrow("ENOSPC");
    expect(textAt(path)).toBe("o");
    isFull = false;
    await query.write(path);
    expect([textAt(path), readdirSync(folder), files.stillOpen()]).toEqual([TEXT, ["a.csv"], []]);
  });

  test.runIf(isRoot)("of another user keeps a group that the writer is in, and opens to no other", () => {
    const folder = temporaryFolder();
    mkdirSync(join(folder, "sticky"));
    const olds = {
      "ours.csv": [0, 50, 0o660],
      "theirs.csv": [NOBODY, 51, 0o664],
      "sticky/a.csv": [0, 50, 0o660],
    };
    for (const [name, [uid, gid, mode]] of Object.entries(olds)) {
      writeFileSync(join(folder, name), "old");
      chownSync(join(folder, name), uid, gid);
      chmodSync(join(folder, name), mode);
    }
    chmodSync(folder, 0o777);
    chmodSync(join(folder, "sticky"), 0o1777);
    runChild(
      `process.setgroups([50]); process.setgid(${NOBODY}); process.setuid(${NOBODY});
      for (const path of ${JSON.stringify(Object.keys(olds))}) await query.write(path);`,
      { cwd: folder },
    );
    expect(Object.keys(olds).map((name) => [textAt(folder, name), ...accessOf(join(folder, name))])).toEqual([
      [TEXT, NOBODY, 50, 0o660],
      [TEXT, NOBODY, NOBODY, 0o644],
      [TEXT, 0, 50, 0o660],
    ]);
    expect(readdirSync(join(folder, "sticky"))).toEqual(["a.csv"]);
  });
});

describe.skipIf(process.platform === "win32")("a device", () => {
  const TO_STDOUT = `console.log("before"); await query.write("/dev/stdout", { format: "csv" }); console.log("after");`;

  test("/dev/stdout is the process's own, whether a pipe or a file", () => {
    expect(runChild(TO_STDOUT)).toBe(`before\n${TEXT}after\n`);
    const path = join(temporaryFolder(), "out");
    const descriptor = openSync(path, "w");
    runChild(TO_STDOUT, { stdio: ["ignore", descriptor, "pipe"] });
    closeSync(descriptor);
    expect(textAt(path)).toBe(`before\n${TEXT}after\n`);
  });

  test("a descriptor stays open, and gets no row twice when a late value widens a type", async () => {
    const { engine, folder } = await setUp();
    const text = `a\n${"1234567\n".repeat(60_000)}x\n`;
    writeFileSync(join(folder, "in.csv"), text);
    const descriptor = openSync(join(folder, "out"), "w");
    symlinkSync(`/dev/fd/${descriptor}`, join(folder, "link.csv"));
    await engine.read(join(folder, "in.csv")).write(join(folder, "link.csv"));
    writeSync(descriptor, "end");
    closeSync(descriptor);
    expect(textAt(folder, "out") === `${text}end`).toBe(true);
  });

  test("a FIFO waits for its reader, is closed after a failure, and does not hold up an abort", async () => {
    const { engine, folder } = await setUp();
    const [path, query] = [join(folder, "pipe.csv"), engine.from(keyedTable(50_000, 999))];
    execFileSync("mkfifo", [path]);
    await query.write(join(folder, "file.csv"));
    const [, bytes] = await Promise.all([query.write(path), readFile(path)]);
    expect(bytes.equals(readFileSync(join(folder, "file.csv")))).toBe(true);

    const opened = open(path, "r");
    const failing = async function* () {
      yield { a: await opened.then(() => Promise.reject(new Error("The cursor broke."))) };
    };
    await expect(engine.from(failing).write(path)).rejects.toThrow("The cursor broke.");
    expect(await (await opened).readFile("utf8")).toBe("");
    await (await opened).close();

    const signal = AbortSignal.timeout(20);
    await expect(query.write(path, { signal })).rejects.toMatchObject({ name: "TimeoutError" });
    expect(lstatSync(path).isFIFO()).toBe(true);
    engine.expectEmpty();
  });

  test("a descriptor that takes no bytes is named", async () => {
    const { query, folder } = await setUp();
    writeFileSync(join(folder, "in"), "old");
    const descriptor = openSync(join(folder, "in"), "r");
    onTestFinished(() => closeSync(descriptor));
    await expect(query.write(`/dev/fd/${descriptor}`, CSV)).rejects.toThrow(
      `Could not write /dev/fd/${descriptor} (EBADF`,
    );
    expect(textAt(folder, "in")).toBe("old");
  });
});
