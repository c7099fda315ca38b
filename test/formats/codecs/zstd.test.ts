import { expect, test } from "vitest";
import { installZstd, zstdCompress, zstdDecompress } from "../../../formats/codecs/zstd.ts";
import { KiB, MiB } from "../../../memory/sizes.ts";
import { defineJob } from "../../../runtime/job.ts";
import { createHarness } from "../../support/harness.ts";

async function setUp() {
  const { machine, scope, admit } = await createHarness({ limit: 64 * MiB });
  const { reservation } = await admit();
  await installZstd(scope);
  await scope.run(
    defineJob("load", () => undefined),
    undefined,
  );
  const room = (size) => ({ address: reservation.tryReserve(size).address, size });
  const bytesAt = ({ address, size }) => Buffer.from(machine.bytes(address, size));
  const place = (bytes) => {
    const extent = room(bytes.length);
    machine.bytes(extent.address, extent.size).set(bytes);
    return extent;
  };
  return { machine, room, place, bytesAt };
}

function text(length) {
  const words = Array.from({ length: 5000 }, (_, index) => (index * index) % 9973);
  return Buffer.alloc(length, words.join(" "));
}

test.each([
  [0, 1],
  [1000, 1],
  [600 * KiB, 19],
  [18 * MiB, 1],
])("%i bytes come back from level %i", async (length, level) => {
  const { machine, room, place, bytesAt } = await setUp();
  const packed = room(length + 100);
  const unpacked = room(length);

  const size = zstdCompress(machine, place(text(length)), packed, level);

  expect(size).toBeLessThan(length * 0.6 + 20);
  expect(zstdDecompress(machine, { ...packed, size }, unpacked)).toBe(length);
  expect(bytesAt(unpacked).equals(text(length))).toBe(true);
});

test("too little room, a cut at any byte and a foreign frame are all refused", async () => {
  const { machine, room, place } = await setUp();
  const original = place(text(2000));
  const packed = room(2000);
  const unpacked = room(2000);
  const size = zstdCompress(machine, original, packed, 3);

  expect(zstdCompress(machine, original, room(size - 1), 3)).toBeUndefined();
  expect(zstdDecompress(machine, { ...packed, size }, room(1999))).toBeUndefined();
  expect(zstdDecompress(machine, original, unpacked)).toBeUndefined();
  for (let cut = 0; cut < size; cut++) {
    expect(zstdDecompress(machine, { ...packed, size: cut }, unpacked)).toBeUndefined();
  }
});
