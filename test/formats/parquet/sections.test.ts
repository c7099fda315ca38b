import { expect, test } from "vitest";
import { Codec } from "../../../formats/parquet/metadata.ts";
import { MiB } from "../../../memory/sizes.ts";
import { guardedEngine } from "../../support/engine.ts";
import { writeSplitPage } from "../../support/long-pages.ts";

const ROWS = 1_200_000;
const VALUE_BYTES = ROWS * 7;

async function read(path, options) {
  const engine = await guardedEngine(options);
  const stream = engine.read(path).batches();
  let [row, right] = [0, 0];
  for await (const batch of stream) {
    const column = batch.getChild("x");
    const values = column.toArray();
    for (let at = 0; at < values.length; at++, row++)
      right += Number(row % 8 === 7 ? !column.isValid(at) : Number(values[at]) === row - (row >> 3));
  }
  engine.expectEmpty();
  return { right, spilledBytes: stream.stats.spilledBytes };
}

test("a compressed page of byte streams, four times the limit, is unpacked once to disk, unless there is room", async () => {
  const path = writeSplitPage(ROWS, { codec: Codec.gzip, v2: false });
  const { right, spilledBytes } = await read(path, { memoryLimit: 2 * MiB });

  expect(right).toBe(ROWS);
  expect(spilledBytes / VALUE_BYTES).toBeCloseTo(1, 1);
  expect(await read(path, { memoryLimit: 128 * MiB })).toEqual({ right: ROWS, spilledBytes: 0 });
  await expect(read(path, { memoryLimit: 2 * MiB, spill: { limit: MiB } })).rejects.toMatchObject({
    code: "SPILL_LIMIT",
  });
});
