import { SpillwayError } from "../../errors/spillway-error.ts";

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
