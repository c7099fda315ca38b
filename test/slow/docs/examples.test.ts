import { execFile, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { transformSync } from "esbuild";
import { afterAll, describe, expect, test } from "vitest";
import { runInShell } from "../../support/command.ts";
import { mockS3, saveObjects, variablesFor } from "../../support/s3.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";
import { BLOCKS, blocksIn, commandsOf } from "./blocks.ts";
import { writeFixtures } from "./fixtures.ts";
import { checkResult, RESULTS } from "./results.ts";

/** Without those that need a Spark server. */
const PROGRAMS = blocksIn("ts", "js").filter(({ code }) => !code.includes("spillway/spark"));

/** The commands that are not run here, by the reason. Any other is. */
const NOT_RUN = {
  "installs, or runs the tests": /^npm (ci|install)\b/,
  "is a benchmark, which takes minutes": /^npm run bench\b/,
  "draws plans for minutes; npm test runs the first": /^npm run test:plans\b/,
  "installs Spark, or needs it": /pyspark|spark-submit|--spark /,
  "is for pyarrow; .ci/run runs it": /spill-samples\.js|validate-spills\.py/,
};
const COMMANDS = blocksIn("sh").flatMap((block) => commandsOf(block).map((code) => ({ ...block, code })));
const isRun = ({ code }) => !Object.values(NOT_RUN).some((pattern) => pattern.test(code));

const fixtures = mkdtempSync(join(tmpdir(), "spillway-test-"));
afterAll(() => rmSync(fixtures, { recursive: true }));
await writeFixtures(fixtures);

function copyOfFixtures() {
  const folder = temporaryFolder();
  cpSync(fixtures, folder, { recursive: true });
  return folder;
}

test("no block is passed over without a reason", () => {
  // Changes are applied in recipes.test.ts. What the command shows is checked below. The rest are diagrams.
  const isCovered = ({ language, page, heading }) =>
    ["ts", "js", "sh", "diff", "mermaid"].includes(language) ||
    ["docs/cli.md#On a terminal", "docs/cli.md#Figures", "docs/spill-format.md#A run"].includes(
      `${page}#${heading}`,
    );
  expect(BLOCKS.filter((block) => !isCovered(block)).map(({ place }) => place)).toEqual([]);
});

test("every expected result belongs to an example", () => {
  const examples = [...PROGRAMS, ...COMMANDS.filter(isRun)];
  expect(Object.keys(RESULTS).filter((text) => !examples.some(({ code }) => code.includes(text)))).toEqual(
    [],
  );
});

test.each(PROGRAMS)("the program at $place runs", async ({ code }) => {
  const cwd = copyOfFixtures();
  writeFileSync(join(cwd, "example.js"), transformSync(code, { loader: "ts" }).code);
  cpSync(new URL("surroundings.js", import.meta.url), join(cwd, "surroundings.js"));
  const objects = new Map([["orders/1.parquet", readFileSync(join(cwd, "orders/1.parquet"))]]);
  const s3 = await mockS3({ bucket: "my-bucket", objects });
  const env = {
    ...variablesFor(s3),
    USES_IMPORTS: /^import /m.test(code) ? "1" : "",
    MAKES_ENGINE: /new Engine/.test(code) ? "1" : "",
  };
  const options = { cwd, env: { ...process.env, ...env } };
  const running = promisify(execFile)(
    process.execPath,
    ["--import", "./surroundings.js", "example.js"],
    options,
  );
  running.child.stdin.end("id\n7\n");
  const { stdout, stderr } = await running;
  saveObjects(s3, join(cwd, "my-bucket"));
  const unused = JSON.parse(stderr);
  // Only a line whose comment says that it does not compile may fail.
  expect(unused.filter((outcome) => !Array.isArray(outcome))).toEqual(
    statedErrors(code).map(() => "INVALID_QUERY"),
  );
  await checkResult(code, { cwd, stdout, unused });
});

test.each(COMMANDS.filter(isRun))("$place: $code", async ({ code }) => {
  const cwd = copyOfFixtures();
  const { status, stdout, stderr } = await runInShell(code, { cwd });
  expect(status, stderr).toBe(0);
  await checkResult(code, { cwd, stdout });
});

function statedErrors(code) {
  return [...code.matchAll(/; \/\/ (Type .*)/g)].map(([, message]) => message);
}

test("the types of the whole programs are as stated", () => {
  const folder = temporaryFolder();
  const programs = PROGRAMS.filter(({ code }) => /new Engine/.test(code));
  for (const { place, code } of programs) {
    // A comment that is a type is that of the constant above it.
    const typed = code.replace(
      /^const (\w+) = .*\n\/\/ (\{.*)$/gm,
      (lines, name, type) =>
        `${lines}\n${name} satisfies ${type};\n({} as ${type}) satisfies typeof ${name};`,
    );
    writeFileSync(join(folder, `${place.replaceAll(/\W/g, "-")}.mts`), typed);
  }
  const config = {
    extends: resolve("tsconfig.json"),
    compilerOptions: { noUnusedLocals: false, typeRoots: [resolve("node_modules/@types")] },
    include: ["*.mts", resolve("formats/**/*.d.ts")],
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  const { stdout } = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", folder], {
    encoding: "utf8",
  });
  const errors = stdout.split(/^(?=\S)/m).filter(Boolean);
  const stated = programs.flatMap(({ code }) => statedErrors(code));
  expect(errors, stdout).toHaveLength(stated.length);
  for (const [index, message] of stated.entries())
    for (const part of message.split(" ... ")) expect(errors[index]).toContain(part);
});

describe("the command shows", () => {
  const shownUnder = (title) =>
    BLOCKS.find(({ page, heading }) => page === "docs/cli.md" && heading === title).code;

  test("the table of its page", async () => {
    const cwd = temporaryFolder();
    const rows = [
      { id: 1, name: "日本語のテキストは長く続きます", x: 1.5, note: "the column that does not fit" },
      { id: 4, name: "NULL", x: -0.25, note: "" },
      { id: 5, name: null, x: 1e21, note: "" },
    ];
    writeFileSync(join(cwd, "rows.ndjson"), rows.map((row) => JSON.stringify(row)).join("\n"));
    const line = `spillway --format table "select * from 'rows.ndjson'"`;
    expect((await runInShell(line, { cwd, env: { COLUMNS: "40" } })).stdout).toBe(
      shownUnder("On a terminal"),
    );
  });

  test("the figures of its page, apart from their values", async () => {
    const line = `spillway --stats "select l_comment, l_partkey from 'lineitem.parquet' order by 1" -o sorted.parquet`;
    const { stderr } = await runInShell(line, { cwd: copyOfFixtures() });
    const outline = (text) =>
      text
        .trim()
        .split("\n")
        .map((line) => line.replace(/(;.*?)?\s+\d.*/, "").replaceAll(/\s+/g, " "));
    expect(outline(stderr)).toEqual(outline(shownUnder("Figures")));
  });
});
