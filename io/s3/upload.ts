// Uploads of objects, in parts that are staged until the server has them.
//
// Any request may have taken effect though its answer was lost. So an object carries a mark of its write, which tells
// whether the last step did, and an upload whose id never came is looked for in the cleanup.

import { createHash, randomUUID } from "node:crypto";
import pLimit from "p-limit";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { KiB, MiB, total } from "../../memory/sizes.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { S3Address } from "../addresses.ts";
import { Refusal, Transient, Tries } from "../remote/request.ts";
import { type Staged, Staging } from "../remote/staging.ts";
import type { WriteContext } from "../store.ts";
import { bytesOfPiece, type Output, type OutputPiece, sizeOf } from "../store.ts";
import { type Body, childrenOf, type S3Call, type S3Client, textOf, xmlBody, xmlElement } from "./client.ts";

/** S3's limits. Only the last part may be smaller. */
const PARTS = { most: 10_000, leastBytes: 5 * MiB, mostBytes: 5120 * MiB };
/** Some stores take only equal parts, so they grow late: after 24 GiB. An object can then reach 8.8 TiB. */
const GROWTH = { after: 5000, doublesEvery: 400 };
/** A part is staged in steps, so that a small file takes little room. */
const STEP_BYTES = 256 * KiB;
/** The writer waits while so much is being sent. */
const UNDER_WAY = { requests: 16, bytes: 4 * PARTS.leastBytes };
/** A request that is cut off may still take effect, and that after the cleanup. So it gets this long to end. */
const GRACE_MS = 2000;
const CLEANUP_MS = 10_000;
/** Tells the object of this write from any other, when an answer has been lost. */
const MARK = "x-amz-meta-spillway-write";

/** @param number from 1 */
export function partBytes(number: number): number {
  const doublings = Math.ceil(Math.max(number - GROWTH.after, 0) / GROWTH.doublesEvery);
  return Math.min(PARTS.leastBytes * 2 ** doublings, PARTS.mostBytes);
}

function hasUnknownOutcome(error: unknown): boolean {
  return error instanceof Transient && error.mayHaveApplied;
}

/** For a request that goes on though the query has stopped. */
export function cleanupTries(): Tries {
  return new Tries("Could not clean up", AbortSignal.timeout(CLEANUP_MS));
}

/** What the objects of one write share. */
export class Uploads {
  readonly client: S3Client;
  readonly scope: TaskScope;
  readonly staging: Staging;
  /** Those that may have left something open. */
  readonly open = new Set<Upload>();
  readonly #underWay = new Map<Promise<unknown>, number>();

  constructor(client: S3Client, context: WriteContext) {
    this.client = client;
    this.scope = context.scope;
    this.staging = new Staging(context);
    this.scope.defer(async () => {
      this.staging.close();
      await Promise.allSettled([...this.open].map((upload) => upload.cleanUp()));
    });
  }

  /** Lets the work go on beside the query, and resolves once there is room for more. */
  async start(bytes: number, work: () => Promise<unknown>): Promise<void> {
    const running: Promise<unknown> = this.scope.background(
      this.scope.track(work).then(() => this.#underWay.delete(running)),
    );
    this.#underWay.set(running, bytes);
    const isFull = (): boolean =>
      this.#underWay.size >= UNDER_WAY.requests ||
      (this.#underWay.size > 1 && total(this.#underWay.values(), (size) => size) >= UNDER_WAY.bytes);
    while (isFull()) await Promise.race(this.#underWay.keys());
  }

  async settle(): Promise<void> {
    await Promise.all(this.#underWay.keys());
  }
}

/** Bytes that are kept until the server has them, so that they can be sent again. */
class Part {
  size = 0;
  readonly #staging: Staging;
  readonly #steps: Staged[] = [];
  readonly #hash = createHash("md5");

  constructor(staging: Staging) {
    this.#staging = staging;
  }

  /** Gives how many it took. */
  add(bytes: Uint8Array): number {
    const offset = this.size % STEP_BYTES;
    const taken = bytes.subarray(0, STEP_BYTES - offset);
    if (offset === 0) this.#steps.push(this.#staging.take({ start: 0, end: STEP_BYTES }));
    this.#staging.write(this.#steps[this.#steps.length - 1], taken, offset);
    this.#hash.update(taken);
    this.size += taken.length;
    return taken.length;
  }

  async sendWith<Result>(send: (body: Body) => Promise<Result>): Promise<Result> {
    const result = await send({
      size: this.size,
      md5: this.#hash.digest("base64"),
      pieces: () => this.#pieces(),
    });
    for (const step of this.#steps.splice(0)) this.#staging.release(step);
    return result;
  }

  *#pieces(): Generator<Uint8Array, void> {
    const room = Buffer.allocUnsafe(Math.min(this.size, STEP_BYTES));
    for (const [index, step] of this.#steps.entries()) {
      const piece = room.subarray(0, this.size - index * STEP_BYTES);
      this.#staging.read(step, piece, 0);
      yield piece;
    }
  }
}

/** One object: a single PUT if it is small, and else a multipart upload. Nobody sees it before `finish`. */
export class Upload implements Output {
  position = 0;
  readonly #uploads: Uploads;
  readonly #at: S3Address;
  readonly #mark = randomUUID();
  readonly #inTurn = pLimit(1);
  /** The ETags of the parts that were begun. */
  readonly #tags: Promise<string>[] = [];
  #part: Part;
  /** Set while the server has the upload open. */
  #id: string | undefined;
  /** Set if a request to open it has had no answer. */
  #unansweredSince: number | undefined;

  constructor(uploads: Uploads, at: S3Address) {
    this.#uploads = uploads;
    this.#at = at;
    this.#part = new Part(uploads.staging);
  }

  get unsentBytes(): number {
    return this.#part.size;
  }

  write(pieces: readonly OutputPiece[]): Promise<void> {
    const { scope } = this.#uploads;
    this.position += total(pieces, sizeOf);
    const append = async (): Promise<void> => {
      for (const piece of pieces) {
        for (let rest = bytesOfPiece(scope.machine, piece); rest.length > 0; ) {
          if (this.#part.size === partBytes(this.#tags.length + 1)) await this.#startPart();
          scope.signal.throwIfAborted();
          rest = rest.subarray(this.#part.add(rest));
        }
      }
    };
    return scope.track(() => this.#inTurn(append));
  }

  /** Sends all that can still be taken back. */
  async flush(): Promise<void> {
    if (this.#id === undefined) return;
    // It may outlast the failure of another part.
    this.#tags.push(this.#uploads.scope.track(() => this.#sendPart()));
    await Promise.all(this.#tags);
  }

  /** After `flush`, makes it the object at its key. */
  async finish(signal: AbortSignal): Promise<void> {
    const { client } = this.#uploads;
    const tries = this.#tries(signal);
    let mayHaveApplied = false;
    const conclude = (call: S3Call): Promise<unknown> =>
      tries.repeat(() =>
        client.exchange(call, tries).catch((error: unknown) => {
          mayHaveApplied ||= hasUnknownOutcome(error);
          throw error;
        }),
      );
    try {
      if (this.#id === undefined) {
        const headers = { [MARK]: this.#mark };
        await this.#part.sendWith((body) => conclude({ ...this.#at, method: "PUT", headers, body }));
      } else await conclude(await this.#completion(this.#id));
    } catch (error) {
      if (!mayHaveApplied || signal.aborted || !(error instanceof SpillwayError)) throw error;
      await this.#confirm(error);
    }
    this.#id = undefined;
    if (this.#unansweredSince === undefined) this.#uploads.open.delete(this);
  }

  async cleanUp(): Promise<void> {
    if (this.#id !== undefined) await this.#abort(this.#id);
    if (this.#unansweredSince !== undefined) await this.#abortUnanswered(this.#unansweredSince);
  }

  get #action(): string {
    return `Could not write s3://${this.#at.bucket}/${this.#at.key}`;
  }

  #tries(signal = this.#uploads.scope.signal): Tries {
    return new Tries(this.#action, signal, GRACE_MS);
  }

  async #begin(): Promise<void> {
    const { client, open } = this.#uploads;
    const tries = this.#tries();
    const call = { method: "POST", query: { uploads: "" }, headers: { [MARK]: this.#mark } };
    open.add(this);
    const sentAt = performance.now();
    const { xml } = await tries.repeat(() =>
      client
        .exchange({ ...this.#at, ...call, expects: "InitiateMultipartUploadResult" }, tries)
        .catch((error: unknown) => {
          if (hasUnknownOutcome(error)) this.#unansweredSince ??= sentAt;
          throw error;
        }),
    );
    this.#id = textOf(xml, "UploadId");
  }

  async #startPart(): Promise<void> {
    if (this.#id === undefined) await this.#begin();
    await this.#uploads.start(this.#part.size, () => this.#tags[this.#tags.push(this.#sendPart()) - 1]);
  }

  #sendPart(): Promise<string> {
    const { client, staging } = this.#uploads;
    const [part, number, tries] = [this.#part, this.#tags.length + 1, this.#tries()];
    const query = { partNumber: String(number), uploadId: this.#id as string };
    this.#part = new Part(staging);
    return part.sendWith((body) =>
      tries.repeat(async () => {
        if (number > PARTS.most) throw new Refusal("it is too large for one object. Use partitionBy");
        const { headers } = await client.exchange({ ...this.#at, method: "PUT", query, body }, tries);
        if (headers.etag === undefined) throw new Refusal("the server gave a part no ETag");
        return headers.etag;
      }),
    );
  }

  async #completion(uploadId: string): Promise<S3Call> {
    const parts = (await Promise.all(this.#tags)).map(
      (tag, index) => `<Part><PartNumber>${index + 1}</PartNumber>${xmlElement("ETag", tag)}</Part>`,
    );
    const body = xmlBody("CompleteMultipartUpload", parts);
    return {
      ...this.#at,
      method: "POST",
      query: { uploadId },
      body,
      expects: "CompleteMultipartUploadResult",
    };
  }

  /** A try that seemed to fail may have made the object, and the old one is then gone. Throws unless it did. */
  async #confirm(failure: SpillwayError): Promise<void> {
    // After this, no try can still take effect.
    if (this.#id !== undefined) await Promise.allSettled([this.#abort(this.#id)]);
    const call = { ...this.#at, method: "HEAD", accepts: [404] };
    const answer = await this.#uploads.client.call(call, cleanupTries()).catch(() => undefined);
    if (answer?.headers[MARK] === this.#mark) return;
    if (answer) throw failure;
    throw new SpillwayError("REMOTE_IO", `${failure.message} The server may have stored it even so.`);
  }

  async #abort(uploadId: string): Promise<void> {
    const call = { ...this.#at, method: "DELETE", query: { uploadId }, accepts: [404] };
    await this.#uploads.client.call(call, cleanupTries());
  }

  /** Their ids are not known. They are the uploads to this key that began since then, and have no part. */
  async #abortUnanswered(sentAt: number): Promise<void> {
    const { client } = this.#uploads;
    const listing = { ...this.#at, key: "", method: "GET", query: { uploads: "", prefix: this.#at.key } };
    const { xml, headers } = await client.call(listing, cleanupTries());
    // By the server's clock, which it gives in whole seconds.
    const since = Date.parse(headers.date ?? "") - (performance.now() - sentAt) - 1000;
    for (const upload of childrenOf(xml, "Upload")) {
      if (textOf(upload, "Key") !== this.#at.key || Date.parse(textOf(upload, "Initiated")) < since) continue;
      const query = { uploadId: textOf(upload, "UploadId"), "max-parts": "1" };
      const parts = await client.call({ ...this.#at, method: "GET", query, accepts: [404] }, cleanupTries());
      if (childrenOf(parts.xml, "Part").length === 0) await this.#abort(query.uploadId);
    }
  }
}
