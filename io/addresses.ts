// Web and S3 addresses. A file goes by its path, in errors and plans too, so the path of a web address leaves out what
// may be secret.

import { SpillwayError } from "../errors/spillway-error.ts";

export function isWebAddress(path: string): boolean {
  return /^https?:\/\//i.test(path);
}

export function isS3Address(path: string): boolean {
  return /^s3:\/\//i.test(path);
}

export interface S3Address {
  readonly bucket: string;
  readonly key: string;
}

/** The key is taken as it is. An error does not show the address, which may then hold a secret. */
export function parseS3Address(path: string): S3Address {
  const [, bucket, key = ""] = /^s3:\/\/(\w[\w.-]*)(?:\/(.*))?$/is.exec(path) ?? [];
  if (bucket !== undefined && key.isWellFormed()) return { bucket, key };
  throw new SpillwayError(
    "INVALID_QUERY",
    "An s3: address must be s3://bucket/key, with no user, port or wildcard in the bucket's name.",
  );
}

export function fingerprint(text: string, digits: number): string {
  return process
    .getBuiltinModule("node:crypto")
    .createHash("sha256")
    .update(text)
    .digest("hex")
    .slice(0, digits);
}

/** Without it, a weak password could be guessed from a log. */
let salt: string | undefined;

/** A user, a password and a query give way to their fingerprint, by which two addresses still differ. */
export function pathOfUrl({ origin, pathname, username, password, search }: URL): string {
  const hidden = [username, password, search];
  if (!hidden.some(Boolean)) return origin + pathname;
  salt ??= process.getBuiltinModule("node:crypto").randomUUID();
  return `${origin}${pathname}?${fingerprint([salt, ...hidden].join(" "), 12)}`;
}

/** What has its name and extension. */
export function withoutQuery(path: string): string {
  return isWebAddress(path) ? path.split("?")[0] : path;
}

/** An address up to the quote that it began after, or else to white space. */
const ADDRESS = /'\s*\w+:\/\/[^']*(?:''[^']*)*|"\s*\w+:\/\/[^"]*|:\/\/\S*/g;
const SECRET = /(?<=:\/\/)[^/]*(?=@)|(?<=\?).*/gs;

export function masked(secret: string): string {
  return secret.replaceAll(/[^\r\n]/g, "*");
}

/** Any text, with stars for the user, the password and the query of each address in it. It keeps its length. */
export function hideSecrets(text: string): string {
  return text.replaceAll(ADDRESS, (address) => address.replaceAll(SECRET, masked));
}
