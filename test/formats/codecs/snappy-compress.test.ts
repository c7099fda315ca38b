import { snappyUncompress } from "hyparquet";
import { expect, test } from "vitest";
import { mostCompressedBytes } from "../../../formats/parquet/write/page.ts";
import { SNAPPY_TABLE_BYTES } from "../../../kernels/layout/codecs.ts";
import { createHarness, POISON } from "../../support/harness.ts";
import { randomIntegers } from "../../support/tables.ts";

test("Snappy keeps any bytes, within the room that is promised", async () => {
  const { machine, admit } = await createHarness();
  const { reservation } = await admit();
  const next = randomIntegers(1);
  const patterns = {
    noise: () => next(256),
    zeros: () => 0,
    letters: () => next(3),
    // Each short match costs a literal's longer tag.
    spiteful: (at) => (at % 66 < 4 ? 7 : next(256)),
  };
  for (const length of [0, 1, 4, 5, 60, 61, 68, 69, 257, 65_536, 65_537, 140_000]) {
    for (const [name, byteAt] of Object.entries(patterns)) {
      const room = mostCompressedBytes(length);
      const blocks = [length, room + 1, SNAPPY_TABLE_BYTES].map((bytes) => reservation.tryReserve(bytes));
      const [from, to, table] = blocks.map(({ address }) => address);
      const input = Buffer.from(Uint8Array.from({ length }, (_, at) => byteAt(at)));
      machine.bytes(from, length).set(input);
      const stored = machine.kernels.snappyCompress(to, from, length, table);
      const output = Buffer.alloc(length);
      snappyUncompress(machine.bytes(to, stored).slice(), output);
      expect(output.equals(input)).toBe(true);
      expect(machine.view.getUint8(to + room)).toBe(POISON);
      if (name === "zeros") expect(stored).toBeLessThan(12 + length / 20);
      for (const block of blocks) block.release();
    }
  }
});
