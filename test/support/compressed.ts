// Streams of each codec, made by other implementations, and a reader that decodes them in small pieces.
import { Readable } from "node:stream";
import { compressBlock } from "lz4js";
import { decodePiece, reachOf, startDecoder } from "../../formats/codecs/decoders.ts";
import { openCompressor } from "../../formats/text/write/compressors.ts";
import { ENDED, PAUSED, STREAM_SLACK } from "../../kernels/layout/codecs.ts";
import { KiB } from "../../memory/sizes.ts";
import { KernelRig, machine } from "./kernel-rig.ts";
import { randomIntegers } from "./tables.ts";

const WORDS =
  "The quick, Brown fox; jumps over 12 lazy dogs. Information about government é 世界 <div class=".split(" ");

/** Stretches of text, numbers, noise, runs and copies, which lead a compressor to each kind of block that it has. */
export function mixedBytes(length, seed) {
  const random = randomIntegers(seed);
  const bytes = Buffer.alloc(length + 64);
  const writers = [
    (at) => bytes.write(`${WORDS[random(WORDS.length)]} `, at),
    (at) => bytes.writeInt32LE(random(300) - 100, at) - at,
    (at) => bytes.writeUInt8(random(256), at) - at,
    (at) => bytes.writeUInt8(Math.clz32(random(2 ** 30)), at) - at,
    (at) => bytes.writeUInt8(7, at) - at,
    (at, from = random(at + 1)) => bytes.copy(bytes, at, from, from + 1 + random(40)),
  ];
  for (let at = 0; at < length; ) {
    const write = writers[random(writers.length)];
    for (const end = Math.min(at + random(Math.ceil(length / 4) + 2), length); at < end; ) at += write(at);
  }
  return bytes.subarray(0, length);
}

/** One frame, which does not state its size. */
export async function zstdFrame(bytes) {
  const pieces = Readable.from(piecesOf(bytes, 64 * KiB)).pipe(await openCompressor("zstd", 64 * KiB));
  return Buffer.concat(await pieces.toArray());
}

export function lz4Block(bytes) {
  const block = Buffer.alloc(2 * bytes.length + 16);
  const length = compressBlock(bytes, block, 0, bytes.length, new Uint32Array(2 ** 16));
  if (length > 0) return block.subarray(0, length);
  // It writes nothing where it finds no match.
  const rest = bytes.length - 15;
  const header =
    rest < 0 ? [bytes.length << 4] : [0xf0, ...Array(Math.floor(rest / 255)).fill(255), rest % 255];
  return Buffer.concat([Buffer.from(header), bytes]);
}

function piecesOf(bytes, size) {
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
    bytes.subarray(index * size, (index + 1) * size),
  );
}

export function hadoopLz4(bytes, blockBytes) {
  const length = ({ length }) => Buffer.from(Uint32Array.of(length).buffer).reverse();
  const blocks = (stretch) =>
    piecesOf(stretch, blockBytes)
      .map(lz4Block)
      .flatMap((block) => [length(block), block]);
  return Buffer.concat(
    piecesOf(bytes, 2 * blockBytes).flatMap((stretch) => [length(stretch), ...blocks(stretch)]),
  );
}

/**
 * Gives undefined if the stream is refused. Input and room come in pieces of up to `pieceBytes`, and more only after
 * a call that did nothing. The history is no longer than the decoder says.
 */
export function decodeInPieces(decoder, stream, length, pieceBytes, seed) {
  const rig = new KernelRig(seed);
  const [state, input, output] = [decoder.stateBytes, stream.length, length + STREAM_SLACK].map(
    (size) => rig.block(size).address,
  );
  machine.bytes(input, stream.length).set(stream);
  startDecoder(machine, state);
  for (let read = 0, written = 0, least = 8; ; ) {
    const [size, room] = [stream.length - read, length - written].map((left) =>
      Math.min(left, least + rig.random(pieceBytes)),
    );
    const isLast = read + size === stream.length;
    const step = decodePiece(machine, decoder, state, {
      input: { address: input + read, size },
      isLast,
      history: output + Math.max(written - reachOf(machine, decoder, state), 0),
      room: { address: output + written, size: room },
      pendingBytes: length - written,
    });
    if (step.read > size || step.written > room || rig.wrotePastABlock) throw new Error("A decoder overran.");
    const isIdle = step.read + step.written === 0;
    read += step.read;
    written += step.written;
    if (step.status === ENDED && written === length) return Buffer.from(machine.bytes(output, length));
    if (step.status !== PAUSED || (isIdle && isLast && written + room === length)) return undefined;
    least = isIdle ? 4 * least : 8;
  }
}
