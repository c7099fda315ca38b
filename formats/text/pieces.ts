import { messageOf } from "../../errors/messages.ts";
import { KiB } from "../../memory/sizes.ts";
import { zlib } from "../codecs/node-zlib.ts";
import { encodingOf, MARK_BYTES, type TextEncoding, toUtf8 } from "./decode.ts";
import { UndecodableText } from "./errors.ts";
import { isZstd, Unzstd } from "./unzstd.ts";

/** Bytes that are cut anywhere. A piece is good until the next is asked for. */
export type Pieces = AsyncGenerator<Buffer, void>;

export const PIECE_BYTES = 256 * KiB;

export function isGzip(start: Buffer): boolean {
  return start[0] === 0x1f && start[1] === 0x8b;
}

export function isPacked(start: Buffer): boolean {
  return isGzip(start) || isZstd(start);
}

/** Takes the first pieces, as many as show a mark. */
async function firstBytes(pieces: Pieces): Promise<Buffer> {
  let start = Buffer.alloc(0);
  while (start.length < MARK_BYTES) {
    const { done, value } = await pieces.next();
    if (done) break;
    start = Buffer.concat([start, value]);
  }
  return start;
}

async function* joined(start: Buffer, rest: Pieces): Pieces {
  try {
    yield start;
    yield* rest;
  } finally {
    await rest.return();
  }
}

async function* gunzip(pieces: Pieces): Pieces {
  let endOfData = 0;
  async function* measured(): Pieces {
    let position = 0;
    for await (const piece of pieces) {
      const last = piece.findLastIndex((byte) => byte !== 0);
      if (last >= 0) endOfData = position + last + 1;
      position += piece.length;
      // The stream reads ahead.
      yield Buffer.from(piece);
    }
  }
  const source = process.getBuiltinModule("node:stream").Readable.from(measured(), { objectMode: false });
  const inflater = zlib().createGunzip({ chunkSize: PIECE_BYTES });
  source.on("error", (error) => inflater.destroy(error));
  try {
    yield* source.pipe(inflater);
    // zlib stops in silence at a zero after a member, as if all the rest were padding.
    await source.unpipe(inflater).forEach(() => {});
    if (endOfData > inflater.bytesWritten) throw new Error("more data follows its padding");
  } catch (thrown) {
    if (source.errored) throw thrown;
    throw new UndecodableText(
      `its gzip data is damaged or cut short (${messageOf(thrown)}). Check that it is whole.`,
    );
  } finally {
    source.destroy();
  }
}

async function* unzstd(pieces: Pieces): Pieces {
  const decoder = new Unzstd();
  try {
    for await (const piece of pieces) yield* decoder.push(piece);
    yield* decoder.push();
  } finally {
    decoder.close();
  }
}

/** A whole input as valid UTF-8 with no byte-order mark. `given` is asked once the first bytes have come. */
export async function* decodeText(pieces: Pieces, given: () => TextEncoding | undefined): Pieces {
  const first = await firstBytes(pieces);
  const rest = isPacked(first) ? (isGzip(first) ? gunzip : unzstd)(joined(first, pieces)) : pieces;
  const start = rest === pieces ? first : await firstBytes(rest);
  const { encoding, markBytes, problem } = encodingOf(start, given());
  if (problem) throw new UndecodableText(problem);
  yield* toUtf8(joined(start.subarray(markBytes), rest), encoding, given());
}
