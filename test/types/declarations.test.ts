import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "../support/temporary-folder.ts";

const PUBLIC_CODE =
  /^src\/(engine|query|aggregates|sort-keys|builder\/(expression|functions|runnable))\.d\.ts$/;
/** A function or method by its name, with the comment above it. */
const DECLARATION = /(\/\*\*(?:(?!\*\/).)*\*\/\s*)?^(?:export declare function | {4})(\w+)[<(]/gms;

function buildDeclarations() {
  const folder = temporaryFolder();
  const args = ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json", "--outDir", folder];
  expect(spawnSync(process.execPath, args, { encoding: "utf8" })).toMatchObject({ status: 0, stdout: "" });
  return folder;
}

test("every public function and method has an example", () => {
  const folder = buildDeclarations();
  const files = readdirSync(folder, { recursive: true }).filter((path) =>
    PUBLIC_CODE.test(path.replaceAll("\\", "/")),
  );
  const declared = files.flatMap((path) => [
    ...readFileSync(join(folder, path), "utf8").matchAll(DECLARATION),
  ]);
  expect(declared.map(([, , name]) => name)).toEqual(
    expect.arrayContaining(["col", "isIn", "head", "write"]),
  );
  expect(declared.filter(([, comment]) => !comment?.includes("@example")).map(([, , name]) => name)).toEqual(
    [],
  );
});
