import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { Engine } from "../../../src/index.ts";

const ROWS = Array.from({ length: 60_000 }, (_, id) => ({ id, name: `é€😀${"ü".repeat(id % 13)}` }));
const TEXT = `id,name\n${ROWS.map(({ id, name }) => `${id},${name}\n`).join("")}`;
const SAVED = {
  "UTF-8": Buffer.from(TEXT),
  "UTF-16": Buffer.from(`\ufeff${TEXT}`, "utf16le"),
  gzip: gzipSync(TEXT),
};

function* inOneBuffer(bytes, size) {
  const room = Buffer.alloc(size);
  for (let at = 0; at < bytes.length; at += size) {
    yield room.subarray(0, bytes.copy(room, 0, at));
    room.fill(0xff);
  }
}

test.each(Object.keys(SAVED).flatMap((kind) => [1021, 300_001].map((size) => [kind, size])))(
  "%s may come in one buffer of %i bytes that is used again",
  async (kind, size) => {
    const engine = new Engine({ memoryLimit: "8MiB", threads: 0 });
    onTestFinished(() => engine.close());
    const rows = await engine.from(inOneBuffer(SAVED[kind], size), { format: "csv" }).toArray();
    expect(JSON.stringify(rows) === JSON.stringify(ROWS)).toBe(true);
  },
);
