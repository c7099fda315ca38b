import xxh32 from "lz4js/xxh32.js";
import { expect, test } from "vitest";
import { lz4DecompressFrame } from "../../../formats/codecs/lz4.ts";
import { i32 } from "../../support/arrow-messages.ts";
import { createHarness } from "../../support/harness.ts";

const hash = (bytes) => i32(xxh32.hash(0, bytes, 0, bytes.length));
const FIRST = Buffer.from("a stored block of some length, ");
/** Eight bytes from the start of the block before, and a literal. */
const SECOND = Buffer.from([0x04, FIRST.length, 0, 0x10, 0x21]);
const CONTENT = Buffer.from(`${FIRST}a stored!`);
const DESCRIPTOR = Buffer.concat([Buffer.of(0x5c, 0x40), i32(CONTENT.length, 0)]);
const FRAME = Buffer.concat([
  i32(0x184d2204),
  DESCRIPTOR,
  hash(DESCRIPTOR).subarray(1, 2),
  ...[i32(2 ** 31 + FIRST.length), FIRST, hash(FIRST)],
  ...[i32(SECOND.length), SECOND, hash(SECOND)],
  i32(0),
  hash(CONTENT),
]);

test("a frame with linked blocks and checksums is read, and refused with any byte changed or missing", async () => {
  const { machine, admit } = await createHarness({ limit: 2 ** 20 });
  const { address } = (await admit()).reservation.tryReserve(1024);
  const decompress = (frame, size = 100) => {
    machine.bytes(address, frame.length).set(frame);
    const length = lz4DecompressFrame(
      machine,
      { address, size: frame.length },
      { address: address + 512, size },
    );
    return length && Buffer.from(machine.bytes(address + 512, length));
  };
  expect([decompress(FRAME), decompress(FRAME, CONTENT.length - 1)]).toEqual([CONTENT, undefined]);
  for (const [at, byte] of FRAME.entries()) {
    expect([decompress(FRAME.with(at, byte ^ 1)), decompress(FRAME.subarray(0, at))]).toEqual([
      undefined,
      undefined,
    ]);
  }
});
