import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { detectFormat } from "../../../src/cli/standard-input.ts";
import { expectRefusal, piecesOf, setUp, valuesOf } from "../../support/csv.ts";

const hex = (text) => Buffer.from(text, "hex");
const SKIPPABLE = hex("502a4d1803000000010203");

/** One raw block, with a window of 2 to this power. */
function frameOf(text, windowLog = 17) {
  return Buffer.concat([
    hex("28b52ffd00"),
    Buffer.of((windowLog - 10) << 3, (text.length << 3) | 1, 0, 0),
    Buffer.from(text),
  ]);
}

test.each(["csv", "tsv", "ndjson"])("%s is read back from zstd", async (format) => {
  const { from, read, save } = await setUp({ memoryLimit: "8MiB" });
  const [path, rows] = [save("", `.${format}.zst`), [{ a: 1, b: "é" }]];
  await from(rows).write(path);
  expect(await read(path).toArray()).toEqual(rows);
  expect(detectFormat(readFileSync(path))).toBe(format === "ndjson" ? format : "csv");
});

test("frames may end within a row, and skippable ones lie anywhere", async () => {
  const { csv, from } = await setUp();
  const bytes = Buffer.concat([SKIPPABLE, frameOf("a\n1"), SKIPPABLE, frameOf("2\n3\n", 23), SKIPPABLE]);
  for (const query of [csv(bytes), from(piecesOf(bytes, 1), { format: "csv" })])
    expect(await valuesOf(query)).toEqual([[12], [3]]);
});

test("what is cut, followed by junk or needs a large window is refused, even where bad rows are skipped", async () => {
  const { csv } = await setUp();
  const frame = frameOf("a\n1\n");
  for (const bytes of [
    frame.subarray(0, 4),
    frame.subarray(0, -1),
    Buffer.concat([frame, Buffer.from("more text")]),
  ])
    await expectRefusal(csv(bytes, { onBadRow: "skip" }), "zstd data is damaged or cut short");
  await expectRefusal(csv(frameOf("a\n1\n", 27)), "window of 128 MiB");
});
