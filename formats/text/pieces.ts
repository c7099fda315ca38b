import { messageOf } from "../../errors/messages.ts";
import { KiB } from "../../memory/sizes.ts";
import { zlib } from "../codecs/node-zlib.ts";
import { SNIFF_BYTES, sniffEncoding, type TextEncoding, Utf8Converter } from "./decode.ts";
import { UndecodableText } from "./errors.ts";

/** Bytes that are cut anywhere. A piece belongs to whoever takes it. */
export type Pieces = AsyncGenerator<Buffer, void>;

export const PIECE_BYTES = 256 * KiB;

export function isGzip(start: Buffer): boolean {
  return start[0] === 0x1f && start[1] === 0x8b;
}

/** The first few bytes, and all the pieces again with those bytes as the first. */
async function peek(pieces: Pieces): Promise<{ start: Buffer; all: Pieces }> {
  let start = Buffer.alloc(0);
  while (start.length < SNIFF_BYTES) {
    const { done, value } = await pieces.next();
    if (done) break;
    start = Buffer.concat([start, value]);
  }
  async function* again(): Pieces {
    yield start;
    yield* pieces;
  }
  return { start, all: again() };
}

async function* gunzip(pieces: Pieces): Pieces {
  let endOfData = 0;
  async function* measured(): Pieces {
    let position = 0;
    for await (const piece of pieces) {
      const last = piece.findLastIndex((byte) => byte !== 0);
      if (last >= 0) endOfData = position + last + 1;
      position += piece.length;
      yield piece;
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

/** For bytes with no mark or compression, such as the rest of a file. */
export async function* convertToUtf8(
  pieces: Pieces,
  encoding: TextEncoding | undefined,
  skipped = 0,
): Pieces {
  const converter = new Utf8Converter(encoding);
  let skip = skipped;
  for await (const piece of pieces) {
    yield* converter.convert(piece.subarray(skip), false);
    skip = 0;
  }
  yield* converter.convert(Buffer.alloc(0), true);
}

/** A whole input as valid UTF-8 with no byte-order mark. `given` is asked once the first bytes have come. */
export async function* decodeText(pieces: Pieces, given: () => TextEncoding | undefined): Pieces {
  const raw = await peek(pieces);
  const { start, all } = isGzip(raw.start) ? await peek(gunzip(raw.all)) : raw;
  const { encoding, markBytes } = sniffEncoding(start, given());
  yield* convertToUtf8(all, encoding, markBytes);
}
