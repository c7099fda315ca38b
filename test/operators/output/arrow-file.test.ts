import { lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import { expect, test } from "vitest";
import { storagesOf } from "../../../columns/types.ts";
import { localStore } from "../../../io/local/local-store.ts";
import { arrowWriter } from "../../../operators/output/arrow-writer.ts";
import { fileSink } from "../../../operators/output/file-sink.ts";
import { createHarness, POISON } from "../../support/harness.ts";
import { SAMPLE_COLUMNS, SAMPLE_SCHEMA } from "../../support/sample-columns.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";
import { makeBatch } from "../../support/values.ts";

async function write(path, { batches = 2, threads = 0, atEnd = (_harness) => {} } = {}) {
  const harness = await createHarness({ threads });
  const sink = fileSink(localStore, path, arrowWriter(SAMPLE_SCHEMA));
  const producer = await harness.admit();
  async function* produce() {
    for (let made = 0; made < batches; made++)
      yield makeBatch(producer, storagesOf(SAMPLE_SCHEMA), SAMPLE_COLUMNS);
    atEnd(harness);
  }
  try {
    await sink.consume(await harness.admit(sink.minimumBytes(harness.sizing)), produce());
  } finally {
    await harness.scope.close(new Error("The query ended."));
  }
}

test.each([0, 2])("writes a file that apache-arrow reads, with %i threads", async (threads) => {
  const path = join(temporaryFolder(), "out.arrow");
  await write(path, { threads });
  const bytes = readFileSync(path);
  const table = tableFromIPC(bytes);
  expect(bytes.toString("latin1")).toMatch(/^ARROW1\0\0.*ARROW1$/s);
  expect(bytes.includes(Buffer.of(POISON, POISON))).toBe(false);
  expect([...table.getChild("bool")]).toEqual([true, null, false, true, null, false]);
  expect(String(table.getChild("narrow").get(3))).toBe("-5");
  expect([...table.getChild("binary").get(3)]).toEqual([255, 0]);
});

test("an empty result keeps its columns", async () => {
  const path = join(temporaryFolder(), "out.arrow");
  await write(path, { batches: 0 });
  const { numRows, numCols } = tableFromIPC(readFileSync(path));
  expect([numRows, numCols]).toEqual([0, SAMPLE_SCHEMA.length]);
});

const reason = new Error("Stopped.");

test.each([
  [
    "a failure",
    () => {
      throw reason;
    },
  ],
  ["an abort", ({ control }) => control.abort(reason)],
])("%s leaves the old file and nothing else", async (_, atEnd) => {
  const folder = temporaryFolder();
  const path = join(folder, "out.arrow");
  writeFileSync(path, "old");
  await expect(write(path, { atEnd })).rejects.toBe(reason);
  expect(readdirSync(folder)).toEqual(["out.arrow"]);
  expect(readFileSync(path, "utf8")).toBe("old");
});

test("writes through a link, and keeps a private file private", async () => {
  const folder = temporaryFolder();
  const [path, link] = [join(folder, "out.arrow"), join(folder, "link.arrow")];
  writeFileSync(path, "old", { mode: 0o600 });
  symlinkSync(path, link);
  await write(link);
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(tableFromIPC(readFileSync(path)).numRows).toBe(6);
});

test("a missing folder, or a folder in the file's place, is OUTPUT_IO", async () => {
  const folder = temporaryFolder();
  for (const path of [join(folder, "missing", "out.arrow"), folder]) {
    await expect(write(path)).rejects.toMatchObject({
      code: "OUTPUT_IO",
      message: expect.stringContaining(path),
    });
  }
});
