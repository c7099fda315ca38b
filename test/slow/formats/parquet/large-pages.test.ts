import { brotliCompressSync, constants, gzipSync } from "node:zlib";
import { Engine } from "spillway";
import { describe, expect, test } from "vitest";
import { Codec, PhysicalType } from "../../../../formats/parquet/metadata.ts";
import { KiB, MiB } from "../../../../memory/sizes.ts";
import { hadoopLz4, lz4Block, mixedBytes, zstdFrame } from "../../../support/compressed.ts";
import { writeParquet } from "../../../support/parquet.ts";
import { dataPage, writePages } from "../../../support/parquet-pages.ts";

const BYTES = mixedBytes(10 * MiB, 11);
const VALUES = new Int32Array(BYTES.buffer, BYTES.byteOffset, BYTES.length / 4);

function fileOf(codec, stream) {
  const size = BYTES.length;
  const pages = [dataPage({ rows: VALUES.length, values: stream, size })];
  return writePages({ 1: PhysicalType.int32, 3: 0 }, VALUES.length, pages, { codec, size });
}

async function withEngine(mebibytes, threads, use) {
  const engine = new Engine({ memoryLimit: mebibytes * MiB, threads });
  try {
    return await use(engine);
  } finally {
    await engine.close();
  }
}

function readsRightly(path, mebibytes, threads = 0) {
  return withEngine(mebibytes, threads, async (engine) => {
    const values = (await engine.read(path).toTable()).getChild("x").toArray();
    return BYTES.equals(Buffer.from(values.buffer, values.byteOffset, values.byteLength));
  });
}

const brotli = (window) => (bytes) =>
  brotliCompressSync(bytes, {
    params: { [constants.BROTLI_PARAM_QUALITY]: 4, [constants.BROTLI_PARAM_LGWIN]: window },
  });

test.each([
  ["gzip", 2, Codec.gzip, (bytes) => gzipSync(bytes, { level: 1 })],
  ["raw LZ4", 2, Codec.lz4Raw, lz4Block],
  ["raw LZ4 under the old name", 2, Codec.lz4, lz4Block],
  ["Hadoop's LZ4", 2, Codec.lz4, (bytes) => hadoopLz4(bytes, 256 * KiB)],
  ["zstd", 6, Codec.zstd, zstdFrame],
  ["Brotli", 13, Codec.brotli, brotli(22)],
  ["Brotli whose window is larger than it", 16, Codec.brotli, brotli(24)],
])("a page of 10 MiB in %s is read at %i MiB", async (_, mebibytes, codec, compress) => {
  const stream = await compress(BYTES);
  const path = fileOf(codec, stream);

  expect(await readsRightly(path, mebibytes)).toBe(true);
  expect(await readsRightly(path, 16, 2)).toBe(true);
  await expect(readsRightly(fileOf(codec, stream.subarray(0, -1)), 16)).rejects.toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringContaining("a page is not valid"),
  });
});

test("a zstd frame that declares a vast window needs no more than its page, and the advice is near that", async () => {
  const path = fileOf(Codec.zstd, (await zstdFrame(BYTES)).with(5, 20 << 3));
  const { message } = await readsRightly(path, 8).catch((error) => error);
  const advice = Number(/memoryLimit to (\d+)MiB/.exec(message)[1]);

  expect(advice).toBeLessThanOrEqual(16);
  expect(await readsRightly(path, advice)).toBe(true);
});

describe.each(["zstd", "gzip", "lz4"])("DuckDB's pages of 10 MB in %s", (codec) => {
  test("are read side by side and sorted at 16 MiB, with nulls and lists", async () => {
    const path = await writeParquet(
      `select i, if(i % 7 = 0, null, repeat('word ', 9) || i) as text, [i, i + 1, i + 2, i + 3, null, i + 5, i + 6] as list
       from range(200000) t(i)`,
      `compression ${codec}, row_group_size 200000`,
    );
    const rows = await withEngine(16, 2, (engine) => engine.read(path).sort("text").toArray());
    const isRight = ({ i, text, list }) =>
      text === (Number(i) % 7 ? "word ".repeat(9) + i : null) &&
      String(list) === String([0, 1, 2, 3, null, 5, 6].map((n) => (n === null ? n : Number(i) + n)));

    expect(new Set(rows.filter(isRight).map(({ i }) => i)).size).toBe(200_000);
  });
});
