// The engine's option `s3`, and the credentials that it gives.

import { SpillwayError } from "../../errors/spillway-error.ts";
import { unlessAborted } from "../../runtime/waiting.ts";

export interface S3Credentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string | undefined;
  /** The function that gave them is asked again shortly before this. */
  readonly expiration?: Date | undefined;
}

export interface S3Options {
  /** Of a store other than Amazon's. By default `AWS_ENDPOINT_URL_S3` or `AWS_ENDPOINT_URL`. */
  readonly endpoint?: string | URL | undefined;
  /** By default `AWS_REGION`, `AWS_DEFAULT_REGION` or `"us-east-1"`. A bucket in another is found. */
  readonly region?: string | undefined;
  /** By default `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`. Without any, requests are unsigned. */
  readonly credentials?: S3Credentials | (() => S3Credentials | Promise<S3Credentials>) | undefined;
  /** Whether the bucket is named in the path, and not in the host. By default it is with an `endpoint`. */
  readonly forcePathStyle?: boolean | undefined;
}

/** It becomes part of a host's name. */
export function isRegion(value: unknown): value is string {
  return typeof value === "string" && /^[\w-]{1,63}$/.test(value);
}

export function isCredentials(value: unknown): value is S3Credentials {
  const { accessKeyId, secretAccessKey, sessionToken } = Object(value);
  return [accessKeyId, secretAccessKey, sessionToken || "none"].every(
    (text) => typeof text === "string" && text !== "",
  );
}

/** The error does not show it, since it may hold a password. */
export function toEndpoint(what: string, value: unknown): URL {
  const url = URL.parse(String(value));
  if (url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname) return url;
  throw new SpillwayError(
    "INVALID_QUERY",
    `${what} must be an http: or https: address with no user or query, such as "http://localhost:9000".`,
  );
}

/** A function is asked again this long before what it gave expires, but not sooner than `least` after it was asked. */
const RENEWAL_MS = { ahead: 300_000, least: 10_000 };

function fromEnvironment(): S3Credentials | undefined {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = process.env;
  if (!accessKeyId || !secretAccessKey) return undefined;
  return { accessKeyId, secretAccessKey, sessionToken: process.env.AWS_SESSION_TOKEN };
}

/** The keys that an engine signs with. All requests share one call of the caller's function. */
export class Credentials {
  readonly #given: S3Options["credentials"];
  #asked: Promise<S3Credentials> | undefined;
  #latest: S3Credentials | undefined;
  #renewAt = Infinity;

  constructor(given: S3Options["credentials"]) {
    this.#given = given;
  }

  /** Unset if requests are to go unsigned. */
  async get(signal: AbortSignal): Promise<S3Credentials | undefined> {
    if (typeof this.#given !== "function") return this.#given ?? fromEnvironment();
    if (this.#asked === undefined || Date.now() >= this.#renewAt) this.#asked = this.#ask(this.#given);
    const asked = this.#asked;
    try {
      return await unlessAborted(signal, asked);
    } catch (error) {
      // Neither a failure nor a call that hangs is handed on to the next query.
      if (this.#asked === asked && this.#latest === undefined) this.#asked = undefined;
      throw error;
    }
  }

  /** For keys that the server says have expired. Says whether there may be others. */
  renew(expired: S3Credentials | undefined): boolean {
    if (expired && expired === this.#latest) this.#asked = undefined;
    return typeof this.#given === "function";
  }

  async #ask(provide: () => S3Credentials | Promise<S3Credentials>): Promise<S3Credentials> {
    [this.#latest, this.#renewAt] = [undefined, Infinity];
    const keys = await provide();
    if (!isCredentials(keys))
      throw new SpillwayError(
        "INVALID_QUERY",
        "The function s3.credentials must give { accessKeyId, secretAccessKey } as strings.",
      );
    const left = new Date(keys.expiration ?? Number.NaN).getTime() - Date.now();
    if (!Number.isNaN(left))
      this.#renewAt = Date.now() + Math.max(left - RENEWAL_MS.ahead, left / 2, RENEWAL_MS.least);
    this.#latest = { ...keys };
    return this.#latest;
  }
}
