import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";

const SHORT_ROWS = Array.from({ length: 60_000 }, (_, row) => `${row},x\n`).join("");

test.each([
  ["sorted", 0.99, (rows) => rows.sort("a").analyze()],
  ["written", 1.5, (rows, folder) => rows.write(join(folder, "out.csv"))],
])("huge rows among short ones are %s on one thread and on four", async (_, mebibytes, run) => {
  const folder = temporaryFolder();
  const path = join(folder, "in.csv");
  writeFileSync(path, `a,b\n${`${SHORT_ROWS}7,${"y".repeat(mebibytes * 2 ** 20)}\n`.repeat(3)}${SHORT_ROWS}`);
  for (const threads of [0, 4]) {
    const engine = await guardedEngine({ memoryLimit: "8MiB", threads });
    const stats = await run(engine.read(path, { schema: { a: "int64", b: "string" } }), folder);
    expect(stats.rows).toBe(240_003);
    engine.expectEmpty();
  }
});
