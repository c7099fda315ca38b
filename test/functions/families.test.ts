import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

test("a family is loaded by its first call, which loses no row of a one-shot source, and reaches workers", async () => {
  const script = `
    import { call, col, Engine } from "./dist/index.js";
    const engine = new Engine({ memoryLimit: "16MiB", threads: 2 });
    const once = [{ s: "e\\u0301" }, { s: null }].values();
    const first = await engine.from(once).select({ s: call("nfc_normalize", col("s")) }).toArray();
    const sql = "select sum(ascii(nfc_normalize(i::varchar)))::bigint as n from range(1000000) t(i)";
    console.log(JSON.stringify([first, await engine.sql(sql).toArray()]));`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script]);
  const n = 48 * 1_000_000 + 45 * 111_111;
  expect(JSON.parse(stdout)).toEqual([[{ s: "\u00e9" }, { s: null }], [{ n }]]);
});
