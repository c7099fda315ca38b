import { execFile } from "node:child_process";
import { linkSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";

const [FEW, MANY] = [600, 2600];
const LONG = "long".repeat(60);

test.each(["parquet", "csv", "ndjson"])(
  "a query keeps nothing on the heap for each file of %s",
  async (format) => {
    const root = temporaryFolder();
    const model = join(root, `model.${format}`);
    await (await guardedEngine({ memoryLimit: "16MiB" })).from([{ id: 1, name: "one" }]).write(model);
    for (let file = 0; file < MANY; file++) {
      const folder = join(root, file < FEW ? "few" : "more", `key=${LONG}${file}`);
      mkdirSync(folder, { recursive: true });
      linkSync(model, join(folder, `${LONG}.${format}`));
    }
    // The result is written once every file has been read, and before the query has ended.
    const program = `
    import { Writable } from "node:stream";
    import { getHeapSpaceStatistics } from "node:v8";
    import { Engine } from "spillway";
    const engine = new Engine({ memoryLimit: "4MiB", threads: 0 });
    async function run(folders) {
      const seen = {};
      const write = (chunk, _, done) => {
        gc();
        const spaces = getHeapSpaceStatistics().filter(({ space_name }) => !space_name.startsWith("code"));
        Object.assign(seen, JSON.parse(chunk), { bytes: spaces.reduce((sum, space) => sum + space.space_used_size, 0) });
        done();
      };
      const text = "select sum(id) as rows, max(key) from '" + process.argv[1] + "/" + folders + "/*/*'";
      await engine.sql(text).write(new Writable({ write }), { format: "ndjson" });
      return seen;
    }
    await run("few");
    const many = await run("{few,more}");
    console.log(JSON.stringify([await run("few"), many]));`;
    const flags = ["--expose-gc", "--input-type=module", "-e", program, root];
    const [few, many] = JSON.parse((await promisify(execFile)(process.execPath, flags)).stdout);
    expect([Number(few.rows), Number(many.rows)]).toEqual([FEW, MANY]);
    // Less than its path alone would take, and well above what compiled code adds.
    expect((many.bytes - few.bytes) / (MANY - FEW)).toBeLessThan(1.5 * LONG.length);
  },
  120_000,
);
