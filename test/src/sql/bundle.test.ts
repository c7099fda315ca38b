import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../support/engine.ts";

const MODULES = "dist/modules";
const read = (name) => readFileSync(join(MODULES, name), "utf8");

// The tag is a hash of V8's flags, which must be left as they were.
const PROGRAM = `import { Engine } from "./dist/index.js";
  import { cachedDataVersionTag } from "node:v8";
  async function main() {
    const flags = cachedDataVersionTag();
    const engine = new Engine({ memoryLimit: "8MiB", threads: 0 });
    const rows = engine.from([{ a: 1 }, { a: 2 }]);
    const mistake = await engine.sql("select ,").toArray().catch(({ code }) => code);
    const [{ total }] = await engine.sql("select sum(a) as total from $1", [rows]).toArray();
    console.log([mistake, total, cachedDataVersionTag() === flags].join(" "));
  }
  main();`;

test.each([
  ["esm", "program.mjs"],
  ["cjs", "program.cjs"],
])("in a bundle as %s, SQL runs quietly, and sets no flag of V8", async (format, name) => {
  const folder = temporaryFolder();
  const outfile = join(folder, name);
  const stdin = { contents: PROGRAM, resolveDir: "." };
  await build({ stdin, outfile, format, bundle: true, platform: "node", logLevel: "error" });
  const output = await promisify(execFile)(process.execPath, ["--freeze-flags-after-init", outfile], {
    cwd: folder,
  });
  expect(output).toEqual({ stdout: "INVALID_QUERY 3 true\n", stderr: "" });
});

test("the library has no import.meta, which Jest's CommonJS cannot parse", () => {
  const library = readdirSync(MODULES);
  expect(library).toContain("index.js");
  expect(library.filter((name) => read(name).includes("import.meta"))).toEqual([]);
});

test("the workers' script, SQL, the readers of text and the writers are not loaded by the import", () => {
  const loaded = new Set(["index.js"]);
  for (const name of loaded)
    for (const [, next] of read(name).matchAll(/(?:from|import)\s*"\.\/(.+?)"/g)) loaded.add(next);
  const definedIn = (files) =>
    ["parquetSource", "parseStatement", "csvSource", "ndjsonSource", "parquetWriter", "fileSink"].filter(
      (name) => files.some((file) => read(file).includes(`function ${name}(`)),
    );
  expect(definedIn(readdirSync(MODULES))).toHaveLength(6);
  const workers = readdirSync(MODULES).filter((name) => name.startsWith("worker-"));
  expect(workers.map((name) => loaded.has(name))).toEqual([false]);
  expect(definedIn([...loaded])).toEqual(["parquetSource"]);
});

/** Counts the library's scripts, and those whose saved bytecode V8 takes, on the calling thread. */
async function runCounting(entry) {
  const program = `import vm from "node:vm";
    const taken = [];
    vm.Script = class extends vm.Script {
      constructor(source, options) { super(source, options); taken.push(this.cachedDataRejected === false); }
    };
    const { Engine } = await import(${JSON.stringify(pathToFileURL(entry))});
    const rows = await new Engine({ threads: 0 }).sql("select 6 * 7 as n").toArray();
    console.log(JSON.stringify({ rows, all: taken.length, taken: taken.filter(Boolean).length }));`;
  return JSON.parse(
    (await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program])).stdout,
  );
}

test("Node runs the bytecode that the build saved, but never in place of a module that has been edited", async () => {
  const built = await runCounting("dist/index.js");
  expect(built.rows).toEqual([{ n: 42 }]);
  expect(built.taken).toBe(built.all);
  expect(built.all).toBeGreaterThan(4);

  const folder = temporaryFolder();
  for (const name of ["dist", "package.json"]) cpSync(name, join(folder, name), { recursive: true });
  // V8 itself would not notice an edit that keeps the length.
  const parser = readdirSync(MODULES).find((name) => name.startsWith("front-end"));
  writeFileSync(join(folder, MODULES, parser), read(parser).replace(/;$/, " "));
  expect(await runCounting(join(folder, "dist/index.js"))).toEqual({ ...built, taken: built.taken - 1 });
});

test("the package runs from a path with spaces, and without the bytecode that it cannot read", async () => {
  const folder = join(temporaryFolder(), "my files #1 100%");
  for (const name of ["dist", "package.json"]) cpSync(name, join(folder, name), { recursive: true });
  for (const name of readdirSync("dist/cached").filter((name) => name.endsWith(".cache"))) {
    rmSync(join(folder, "dist/cached", name));
    mkdirSync(join(folder, "dist/cached", name));
  }
  expect(await runCounting(join(folder, "dist/index.js"))).toMatchObject({ rows: [{ n: 42 }], taken: 0 });
});
