import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../support/engine.ts";

// The parser is the only large WebAssembly module. The tag is a hash of V8's flags, which must be left as they were.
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
  const library = readdirSync("dist").filter((name) => name.endsWith(".js") && name !== "cli.js");
  expect(library).toContain("index.js");
  expect(library.filter((name) => readFileSync(join("dist", name), "utf8").includes("import.meta"))).toEqual(
    [],
  );
});

test("the workers' script, SQL, the readers of text and the writers are not loaded by the import", () => {
  const read = (name) => readFileSync(join("dist", name), "utf8");
  const loaded = new Set(["index.js"]);
  for (const name of loaded)
    for (const [, next] of read(name).matchAll(/(?:from|import)\s*"\.\/(.+?)"/g)) loaded.add(next);
  const definedIn = (files) =>
    [
      "parquetSource",
      "serveJobs",
      "parseStatement",
      "csvSource",
      "ndjsonSource",
      "parquetWriter",
      "fileSink",
    ].filter((name) => files.some((file) => read(file).includes(`function ${name}(`)));
  expect(definedIn(readdirSync("dist"))).toHaveLength(7);
  expect(definedIn([...loaded])).toEqual(["parquetSource"]);
});
