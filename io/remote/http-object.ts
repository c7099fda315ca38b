// Downloads ranges of one version of an object, from a web server or S3.
//
// The first answer, or a listing, fixes the version. Later requests carry `If-Match`, and their answers are compared
// too, since not every server minds that. A body that is cut is resumed where it ended. With no ranges and no ETag, it
// is read again and must have the same checksum up to there.

import type { IncomingMessage } from "node:http";
import { changedWhileRead } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { zlib } from "../../formats/codecs/zlib.ts";
import type { ByteRange } from "../../formats/file-bytes.ts";
import type { Pieces } from "../../formats/text/pieces.ts";
import type { RemoteObject } from "./remote-file.ts";
import { failureOf, Refusal, Transient, Tries } from "./request.ts";

const NOTHING = Buffer.alloc(0);
/** Text that is sent as gzip or zstd is known by its first bytes, as a file is. These would be taken for the data. */
const UNREAD_ENCODING = /\b(br|deflate|compress)\b/i;

/** Sends a GET with these headers, and follows it to a response that is the object's, or throws. See `isOfObject`. */
export type Get = (headers: Readonly<Record<string, string>>, tries: Tries) => Promise<IncomingMessage>;

export interface ObjectVersion {
  readonly size: number;
  /** Its ETag, with the quotes. */
  readonly tag: string | undefined;
  readonly modified?: string | undefined;
}

/** Whether the response tells of the object: its bytes, or that it is gone, has changed or ends before the range. */
export function isOfObject({ statusCode = 0 }: IncomingMessage): boolean {
  return [200, 206, 404, 410, 412, 416].includes(statusCode);
}

function isStrong(tag: string | undefined): tag is string {
  return tag !== undefined && !tag.startsWith("W/");
}

/** Where a body starts in its object, the object's size, and whether the body is all of that. */
interface Extent {
  readonly start: number;
  readonly size: number;
  readonly isWhole: boolean;
}

function extentOf({ statusCode, headers }: IncomingMessage): Extent {
  const length = Number(headers["content-length"] ?? Infinity);
  const [range, start, size] =
    /^bytes (?:(\d+)-\d+|\*)\/(\d+|\*)$/.exec(headers["content-range"] ?? "") ?? [];
  // Some servers give a part the status of the whole.
  if (statusCode === 200 && (range === undefined || Number(size) === length))
    return { start: 0, size: length, isWhole: true };
  return { start: Number(start), size: Number(size) >= 0 ? Number(size) : Infinity, isWhole: false };
}

export function versionOf(response: IncomingMessage): ObjectVersion {
  const { etag, "last-modified": modified } = response.headers;
  return { size: extentOf(response).size, tag: etag, modified };
}

export class HttpObject implements RemoteObject {
  readonly path: string;
  readonly isListed: boolean;
  hasRanges = true;
  readonly #identity: string;
  readonly #get: Get;
  #version: ObjectVersion | undefined;
  /** Of an object with nothing else to tell its version by: the most that a download from its start has given. */
  #seen = { bytes: 0, checksum: 0 };

  /** @param listed its version, if a listing gave that */
  constructor(path: string, identity: string, get: Get, listed?: ObjectVersion) {
    this.path = path;
    this.#identity = identity;
    this.#get = get;
    this.#version = listed;
    this.isListed = isStrong(listed?.tag);
  }

  get size(): number | undefined {
    return this.#version?.size;
  }

  get stamp(): string | undefined {
    const { tag, size } = this.#version ?? {};
    return isStrong(tag) ? `${this.#identity} ${tag} ${size}` : undefined;
  }

  async *download(range: ByteRange, signal: AbortSignal, goesOn = false): Pieces {
    const tries = new Tries(`Cannot read ${this.path}`, signal);
    const endOf = (): number =>
      Math.min(goesOn && !this.hasRanges ? Infinity : range.end, this.size ?? Infinity);
    for (let position = range.start, asksRange = true; position < endOf(); ) {
      let response: IncomingMessage | undefined;
      try {
        response = await this.#get(this.#headersFor(asksRange && { start: position, end: endOf() }), tries);
        if (response.statusCode === 416) {
          if (!asksRange) throw failureOf(response);
          asksRange = this.#endsAt(response, position);
          continue;
        }
        const before = position;
        let { start: at, isWhole } = this.#accept(response, position);
        yield NOTHING;
        for await (const piece of isWhole ? this.#checked(tries.bodyOf(response)) : tries.bodyOf(response)) {
          const wanted = piece.subarray(Math.max(position - at, 0), endOf() - at);
          at += piece.length;
          position += wanted.length;
          if (wanted.length > 0) tries.noteProgress();
          if (wanted.length > 0) yield wanted;
          if (at > endOf()) return;
        }
        if (isWhole) this.#hold({ ...(this.#version as ObjectVersion), size: at });
        else if (position === before) throw new Transient("the server sent none of the range");
      } catch (error) {
        await tries.recoverFrom(error);
      } finally {
        response?.destroy();
      }
    }
  }

  #headersFor(range: ByteRange | false): Record<string, string> {
    const tag = this.#version?.tag;
    return {
      "accept-encoding": "identity",
      ...(range && { range: `bytes=${range.start}-${range.end === Infinity ? "" : range.end - 1}` }),
      ...(isStrong(tag) && { "if-match": tag }),
    };
  }

  /** For a range that is refused. Some servers do that to any range, or to one that only ends too late. */
  #endsAt(response: IncomingMessage, position: number): boolean {
    const { size } = extentOf(response);
    if (size < position) throw changedWhileRead(this.path);
    const hasEnded = size === position || (size === Infinity && position > 0 && this.hasRanges);
    if (hasEnded) this.#hold({ tag: undefined, size: position });
    return hasEnded;
  }

  /** Not every server minds `If-Match`, so the version is compared too. */
  #accept(response: IncomingMessage, position: number): Extent {
    const { statusCode, headers } = response;
    if (statusCode === 404 || statusCode === 410 || statusCode === 412) {
      if (this.#version) throw changedWhileRead(this.path);
      if (statusCode === 412) throw failureOf(response);
      throw new SpillwayError(
        "INVALID_INPUT",
        `Cannot read ${this.path}: it does not exist (${statusCode}). Check the address.`,
      );
    }
    const extent = extentOf(response);
    if (!(extent.start <= position)) throw new Refusal("the server sent another range than was asked for");
    const encoding = UNREAD_ENCODING.exec(headers["content-encoding"] ?? "");
    if (encoding)
      throw new Refusal(`the server sent it packed as ${encoding[0]}, though it was asked not to`);
    this.#hold(versionOf(response));
    this.hasRanges &&= !extent.isWhole;
    return extent;
  }

  #hold(now: ObjectVersion): void {
    const held = this.#version ?? now;
    const differ = <Value>(a: Value, b: Value, unknown?: Value): boolean =>
      a !== unknown && b !== unknown && a !== b;
    const hasTags = held.tag !== undefined && now.tag !== undefined;
    if (
      differ(held.size, now.size, Infinity) ||
      (hasTags ? held.tag !== now.tag : differ(held.modified, now.modified))
    )
      throw changedWhileRead(this.path);
    this.#version = { ...held, size: Math.min(held.size, now.size) };
  }

  /** A page that is made anew for each request has no tag, and must begin as it did the time before. */
  async *#checked(pieces: Pieces): Pieces {
    if (isStrong(this.#version?.tag)) return yield* pieces;
    const seen = this.#seen;
    let [bytes, checksum] = [0, 0];
    for await (const whole of pieces) {
      const cut = Math.max(seen.bytes - bytes, 0);
      for (const piece of [whole.subarray(0, cut), whole.subarray(cut)].filter(({ length }) => length > 0)) {
        [bytes, checksum] = [bytes + piece.length, zlib().crc32(piece, checksum)];
        if (bytes === seen.bytes && checksum !== seen.checksum) throw changedWhileRead(this.path);
        if (bytes > this.#seen.bytes) this.#seen = { bytes, checksum };
        yield piece;
      }
    }
    if (bytes < seen.bytes) throw changedWhileRead(this.path);
  }
}
