import { brotliCompressSync, constants, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import {
  BROTLI,
  brotliWord,
  decodePiece,
  GZIP,
  HADOOP_LZ4,
  LZ4,
  SNAPPY,
  startDecoder,
  ZSTD,
} from "../../../formats/codecs/decoders.ts";
import { STREAM_SLACK } from "../../../kernels/layout/codecs.ts";
import { acquireMemory, LARGEST_LIMIT, poolExtent } from "../../../memory/shared-memory.ts";
import { KiB } from "../../../memory/sizes.ts";
import { kernelModule, Machine } from "../../../runtime/machine.ts";
import { decodeInPieces, hadoopLz4, lz4Block, mixedBytes, zstdFrame } from "../../support/compressed.ts";
import { littleEndian, varint } from "../../support/parquet-pages.ts";
import { randomIntegers } from "../../support/tables.ts";

const { BROTLI_PARAM_QUALITY, BROTLI_PARAM_LGWIN, Z_FIXED } = constants;
const brotli = (quality, window) => (bytes) =>
  brotliCompressSync(bytes, { params: { [BROTLI_PARAM_QUALITY]: quality, [BROTLI_PARAM_LGWIN]: window } });
const halves = (bytes) => [bytes.subarray(0, bytes.length >> 1), bytes.subarray(bytes.length >> 1)];
const SKIPPABLE = Buffer.from([0x5a, 0x2a, 0x4d, 0x18, 3, 0, 0, 0, 1, 2, 3]);

/** With an extra field, a name and a comment. */
function namedGzip(bytes) {
  const member = gzipSync(bytes);
  return Buffer.concat([
    member.subarray(0, 10).with(3, 0x1c),
    Buffer.from("\x02\0abname\0note\0"),
    member.subarray(10),
  ]);
}

describe.each([
  ["gzip", GZIP, namedGzip],
  [
    "gzip members",
    GZIP,
    (bytes) => Buffer.concat(halves(bytes).map((half, level) => gzipSync(half, { level }))),
  ],
  ["zlib with fixed codes", GZIP, (bytes) => deflateSync(bytes, { strategy: Z_FIXED })],
  ["zstd", ZSTD, zstdFrame],
  [
    "zstd frames",
    ZSTD,
    async (bytes, [first, second] = halves(bytes)) =>
      Buffer.concat([await zstdFrame(first), SKIPPABLE, await zstdFrame(second)]),
  ],
  ["quick Brotli", BROTLI, brotli(1, 16)],
  ["Brotli with a small window", BROTLI, brotli(5, 10)],
  ["thorough Brotli", BROTLI, brotli(10, 22), 40 * KiB],
  ["LZ4", LZ4, lz4Block],
  ["Hadoop's LZ4", HADOOP_LZ4, (bytes) => hadoopLz4(bytes, 1000)],
])("%s", (_, decoder, compress, longest = 300 * KiB) => {
  test("is decoded from pieces of any size", async () => {
    for (const [length, pieceBytes] of [
      [1, 1],
      [70, 1],
      [5000, 10],
      [longest, 2000],
      [longest, 2 * longest],
    ]) {
      const bytes = mixedBytes(length, pieceBytes);

      expect(decodeInPieces(decoder, await compress(bytes), length, pieceBytes, length)?.equals(bytes)).toBe(
        true,
      );
    }
  });

  test("is refused if it is cut short or has another length, and stays in bounds if it is changed", async () => {
    const random = randomIntegers(5);
    const stream = await compress(mixedBytes(3000, 3));
    const decode = (bytes, length = 3000) => decodeInPieces(decoder, bytes, length, 2000, 1);

    expect([decode(stream, 2999), decode(stream, 3001), decode(stream.subarray(0, -1))]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    for (let round = 0; round < 60; round++) {
      expect(decode(stream.subarray(0, random(stream.length)))).toBeUndefined();
      expect(() => decode(stream.with(random(stream.length), random(256)))).not.toThrow();
    }
  });
});

test.each([
  ["gzip", GZIP, (text) => gzipSync(text, { level: 0 })],
  ["zlib", GZIP, (text) => deflateSync(text, { level: 0 })],
  [
    "zstd",
    ZSTD,
    (text) => Buffer.concat([Buffer.from("28b52ffd0458790100", "hex"), text, Buffer.from("d48bf944", "hex")]),
  ],
])("the checksum of %s is verified", (_, decoder, store) => {
  const text = Buffer.from("the quick brown fox jumps over the lazy old dog");

  expect(decodeInPieces(decoder, store(text), text.length, 1, 1)).toEqual(text);
  expect(decodeInPieces(decoder, store(text).with(20, 0), text.length, 1, 1)).toBeUndefined();
});

test("Brotli's words come with their transforms", () => {
  const word = (length, id) => brotliWord(length, id)?.toString();

  expect([word(4, 0), word(4, 1), word(4, 1024), word(4, 9 * 1024)]).toEqual([
    "time",
    "down",
    "time ",
    "Time",
  ]);
  expect(word(24, 0)).toBe('<script type="text/javas');
  expect([word(3, 0), word(25, 0), word(4, 121 * 1024)]).toEqual([undefined, undefined, undefined]);
});

test("Snappy rebuilds 64-bit values from any mix of new bytes, copies and repeats, in pieces of any size", () => {
  const random = randomIntegers(3);
  const [stream, bytes] = [[], []];
  const literal = (length) => {
    const fresh = Array.from({ length }, () => random(256));
    stream.push((length - 1) << 2, ...fresh);
    bytes.push(...fresh);
  };
  const copy = (
    length,
    distance,
    tag = length >= 4 && length < 12 && random(8) ? 1 : 2 + Number(!random(9)),
  ) => {
    if (tag === 1) stream.push(((distance >> 8) << 5) | ((length - 4) << 2) | 1, distance & 255);
    else stream.push(((length - 1) << 2) | tag, ...littleEndian(distance, 2 * (tag - 1)));
    for (let done = 0; done < length; done++) bytes.push(bytes.at(-distance));
  };
  literal(8);
  for (let element = 0; element < 6000; element++) {
    const fresh = 1 + random(5);
    const distance = random(30) ? Math.min(8 << random(8), bytes.length) : 1 + random(8);
    if (random(4) === 0) copy(1 + random(64), 8);
    else if (random(10) === 0) copy(8, distance);
    else {
      literal(fresh);
      // Longer by a multiple of 8, a copy's tag has the same low bits.
      copy(random(15) ? 8 - fresh + 8 * random(8) * Number(!random(15)) : 1 + random(12), distance);
    }
  }
  const decode = (elements, pieceBytes) =>
    decodeInPieces(SNAPPY, Buffer.from([...varint(bytes.length), ...elements]), bytes.length, pieceBytes, 1);

  for (const pieceBytes of [100, 2000, 1e6])
    expect(decode(stream, pieceBytes)?.equals(Buffer.from(bytes))).toBe(true);
  // Each of these starts with a copy from before the start.
  for (const start of [
    [0, 7, 13, 8],
    [17, 8],
  ])
    expect(decode([...start, ...stream.slice(9)], 1e6)).toBeUndefined();
});

test("a copy repeats a pattern of any length", () => {
  const [stream, bytes] = [[], []];
  for (let distance = 1; distance <= 20; distance++) {
    for (const length of [1, 15, 16, 17, 64]) {
      const pattern = Array.from({ length: distance }, (_, at) => (bytes.length + 3 * at) & 255);
      stream.push((distance - 1) << 2, ...pattern, ((length - 1) << 2) | 3, ...littleEndian(distance, 4));
      bytes.push(...Array.from({ length: distance + length }, (_, at) => pattern[at % distance]));
    }
  }
  const stored = Buffer.from([...varint(bytes.length), ...stream]);
  expect(decodeInPieces(SNAPPY, stored, bytes.length, 1e6, 1)).toEqual(Buffer.from(bytes));
});

test("Snappy fills a window at the very end of the largest pool", () => {
  const machine = new Machine(kernelModule(), acquireMemory(LARGEST_LIMIT));
  const { address: state, size } = poolExtent(LARGEST_LIMIT);
  const length = 1000 * 12;
  const stream = [
    ...varint(length),
    ...Array(1000)
      .fill([5 << 2, 1, 2, 3, 4, 5, 6, (2 << 2) | 1, 6])
      .flat(),
  ];
  const input = { address: state + SNAPPY.stateBytes, size: stream.length };
  const room = { address: state + size - STREAM_SLACK - length, size: length };
  machine.bytes(input.address, input.size).set(stream);
  startDecoder(machine, state);

  decodePiece(machine, SNAPPY, state, {
    input,
    isLast: true,
    history: room.address,
    room,
    pendingBytes: length,
  });

  expect(Buffer.from(machine.bytes(room.address, length))).toEqual(
    Buffer.alloc(length, Buffer.from([1, 2, 3, 4, 5, 6])),
  );
});
