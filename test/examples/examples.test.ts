import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { mockS3, saveObjects, variablesFor } from "../support/s3.ts";
import { temporaryFolder } from "../support/temporary-folder.ts";
import { exampleInputs } from "./inputs.ts";
import { checkOutput, PROGRAMS } from "./programs.ts";

const inputFolder = mkdtempSync(join(tmpdir(), "spillway-test-"));
afterAll(() => rmSync(inputFolder, { recursive: true }));
const inputs = await exampleInputs(inputFolder, 0.002);

test("every example is checked", () => {
  expect(readdirSync("examples").sort()).toEqual(PROGRAMS.map(({ name }) => `${name}.js`).sort());
});

test.each(PROGRAMS)("$name writes what DuckDB expects", async (program) => {
  const output = join(temporaryFolder(), program.output);
  const command = [`examples/${program.name}.js`, ...program.argumentsFor(inputs, output)];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command);
  expect({ stdout, stderr }).toEqual({ stdout: expect.stringMatching(/^\w+ [1-9]\d* .*\n$/), stderr: "" });
  const { rows, wrong } = await checkOutput(program, inputs, output);
  expect(rows).toBeGreaterThan(500);
  expect(wrong).toBe(0);
});

test("s3-to-s3 does the same from S3 to S3", async () => {
  const s3 = await mockS3({ objects: new Map([["addresses/1.csv", readFileSync(inputs.addresses)]]) });
  const command = ["examples/s3-to-s3.js", "s3://test/addresses/", "s3://test/zip-codes/"];
  await promisify(execFile)(process.execPath, command, { env: { ...process.env, ...variablesFor(s3) } });
  const [program, folder] = [PROGRAMS.find(({ name }) => name === "s3-to-s3"), temporaryFolder()];
  saveObjects(s3, folder);
  expect(await checkOutput(program, inputs, join(folder, "zip-codes"))).toMatchObject({ wrong: 0 });
});

test("the check notices a wrong row and a missing one", async () => {
  const output = join(temporaryFolder(), "totals.ndjson");
  writeFileSync(output, '{"account":"account-0","payments":4,"cents":13}\n');
  const program = PROGRAMS.find(({ name }) => name === "cursor-to-http");
  expect(await checkOutput(program, { cursorRows: 8 }, output)).toEqual({ rows: 2, wrong: 3 });
});
