import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../support/temporary-folder.ts";
import { blocksIn } from "./blocks.ts";

const NOT_SOURCE = /^(\.git|node_modules|data|dist|build|docs)$/;

const USES_ALL_THREE = `
import { Engine, call, col } from "spillway";
const engine = new Engine({ memoryLimit: "16MiB" });
const few = engine.from([{ x: 9n, y: 1 }, { x: null, y: 2 }, { x: 16n, y: 3 }]);
const many = engine.from(function* () {
  for (let row = 0; row < 1_500_000; row++) yield { key: row % 750_000, x: row % 7 === 0 };
});
const keys = engine.sql("select count(*) as keys from (select spread(x::int) as x from $1 group by key) where x = 1", [many]).rows();
const counted = [];
for await (const row of keys) counted.push(row);
console.log(JSON.stringify({
  shares: await few.select({ share: call("reciprocal", col("x")) }).toArray(),
  inSql: await engine.sql("select reciprocal(0.4) as share").toArray(),
  counted,
  spilled: keys.stats.spilledBytes > 0,
  allowed: await few.atMost(3).filter(col("y").gt(2)).select("x").toArray(),
  refused: await few.atMost(2).filter(col("y").gt(2)).toArray().catch(({ message }) => message),
}));`;

/** Each run of added lines goes after the text above it, which the file must have once, or else at the end. */
function apply(folder, diff) {
  for (const [, name, hunk] of diff.matchAll(/^@@ (.*)\n((?:[ +].*\n)+)/gm)) {
    const path = join(folder, name);
    let source = existsSync(path) ? readFileSync(path, "utf8") : "";
    for (const [, ...runs] of hunk.matchAll(/((?:^ .*\n)*)((?:^\+.*\n)+)/gm)) {
      const [above, added] = runs.map((lines) => lines.replaceAll(/^./gm, "").trimEnd());
      const parts = above ? source.split(above) : [source, ""];
      expect(parts.length - 1, `${name} has: ${above}`).toBe(1);
      source = `${parts[0]}${above}\n${added}\n${parts[1]}`;
    }
    writeFileSync(path, source);
  }
}

test("the recipes of CONTRIBUTING.md compile, and do what they say", () => {
  const cwd = temporaryFolder();
  cpSync(".", cwd, { recursive: true, filter: (path) => !NOT_SOURCE.test(relative(".", path)) });
  symlinkSync(resolve("node_modules"), join(cwd, "node_modules"), "junction");
  for (const { code } of blocksIn("diff")) apply(cwd, code);
  const node = (...args) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, encoding: "utf8" });
    expect(status, stdout + stderr).toBe(0);
    return stdout;
  };
  node("scripts/build.js");
  node("node_modules/typescript/bin/tsc");
  expect(readFileSync(join(cwd, "docs/functions.md"), "utf8")).toContain("| `reciprocal` | One over");
  writeFileSync(join(cwd, "use.js"), USES_ALL_THREE);
  expect(JSON.parse(node("use.js"))).toEqual({
    shares: [{ share: 1 / 9 }, { share: null }, { share: 1 / 16 }],
    inSql: [{ share: 2.5 }],
    counted: [{ keys: Math.ceil(1_500_000 / 7) }],
    spilled: true,
    allowed: [{ x: 16 }],
    refused: "There are more than 2 rows.",
  });
});
