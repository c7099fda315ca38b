import { createHash } from "node:crypto";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { unescape as decodeUrl } from "node:querystring";
import { parseXml, XmlElement } from "@rgrove/parse-xml";
import aws4 from "aws4";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { MiB } from "../../memory/sizes.ts";
import type { S3Address } from "../addresses.ts";
import type { ObjectVersion } from "../remote/http-object.ts";
import {
  failureOf,
  type HttpRequest,
  isTransient,
  Refusal,
  Transient,
  type Tries,
} from "../remote/request.ts";
import { Credentials, isRegion, type S3Options, toEndpoint } from "./options.ts";

// S3's protocol: where a request goes, its signature, and what an answer means.

/** These come with status 400 or 409, or inside a 200. */
const TRANSIENT_CODES =
  /^(InternalError|SlowDown|ServiceUnavailable|RequestTimeout|OperationAborted|BadDigest|IncompleteBody)$/;
const EXPIRED_CODES = /^(ExpiredToken|TokenRefreshRequired|InvalidToken)$/;
const WRONG_REGION_STATUSES = [301, 307, 400];
/** A name with a dot would not match the server's certificate. */
const FITS_A_HOST = /^[a-z\d][a-z\d-]{1,61}[a-z\d]$/;
/** A page of a thousand of the longest keys, encoded, is smaller. */
const MOST_XML_BYTES = 8 * MiB;
/** A server that refuses a larger body hangs up while it is sent, and its answer may be lost. So it is asked first. */
const UNANNOUNCED_BYTES = MiB;

export interface Body {
  readonly size: number;
  /** In base64. */
  readonly md5: string;
  pieces(): Iterable<Uint8Array>;
}

export interface S3Call extends S3Address {
  readonly method: string;
  readonly query?: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Body;
  /** The root element of a good answer, if that has one. */
  readonly expects?: string;
  /** Statuses that are answers, and not failures. */
  readonly accepts?: readonly number[];
}

export interface Answer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly xml: XmlElement | undefined;
}

export interface ListingPage {
  readonly objects: readonly (ObjectVersion & { readonly key: string })[];
  /** With a delimiter: the folders, each with its slash. */
  readonly prefixes: readonly string[];
}

export function childrenOf(parent: XmlElement | undefined, name: string): XmlElement[] {
  return (parent?.children ?? []).filter(
    (child): child is XmlElement => child instanceof XmlElement && child.name === name,
  );
}

export function textOf(parent: XmlElement | undefined, name: string): string {
  return childrenOf(parent, name).at(0)?.text ?? "";
}

export function xmlElement(name: string, text: string): string {
  return `<${name}>${text.replaceAll(/[&<>\p{Cc}]/gu, (found) => `&#${found.charCodeAt(0)};`)}</${name}>`;
}

export function xmlBody(root: string, content: readonly string[]): Body {
  const bytes = Buffer.from(
    `<${root} xmlns="http://s3.amazonaws.com/doc/2006-03-01/">${content.join("")}</${root}>`,
  );
  return { size: bytes.length, md5: createHash("md5").update(bytes).digest("base64"), pieces: () => [bytes] };
}

function encode(text: string): string {
  return encodeURIComponent(text).replaceAll(
    /[!'()*]/g,
    (found) => `%${found.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** Unset if it is something else, such as a proxy's page. */
async function readXml(response: IncomingMessage, tries: Tries): Promise<XmlElement | undefined> {
  const pieces: Buffer[] = [];
  let bytes = 0;
  for await (const piece of tries.bodyOf(response)) {
    bytes += piece.length;
    if (bytes > MOST_XML_BYTES) return undefined;
    pieces.push(Buffer.from(piece));
  }
  try {
    // Spaces keep the connection alive while S3 works.
    return bytes === 0 ? undefined : (parseXml(Buffer.concat(pieces).toString().trim()).root ?? undefined);
  } catch {
    return undefined;
  }
}

/** Only the code is shown: the rest of an error may repeat a token or a signature. */
function codeOf(error: XmlElement | undefined): string {
  return /^[A-Za-z.\d]{1,64}$/.exec(textOf(error, "Code"))?.[0] ?? "";
}

/** One engine's way to S3. */
export class S3Client {
  readonly #endpoint: URL | undefined;
  readonly #region: string;
  readonly #isPathStyle: boolean;
  readonly #credentials: Credentials;
  /** Of the buckets that turned out to lie in another. */
  readonly #regions = new Map<string, string>();
  /** How far the server's clock is ahead, once it has complained. */
  #skewMs = 0;

  constructor(options: S3Options) {
    const { env } = process;
    const variable = env.AWS_ENDPOINT_URL_S3 ? "AWS_ENDPOINT_URL_S3" : "AWS_ENDPOINT_URL";
    const endpoint = options.endpoint ?? env[variable];
    this.#endpoint = endpoint ? toEndpoint(variable, endpoint) : undefined;
    this.#region = options.region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1");
    if (!isRegion(this.#region))
      throw new SpillwayError("INVALID_QUERY", 'AWS_REGION must be a name such as "eu-west-1".');
    const isAddress = isIP(this.#endpoint?.hostname.replaceAll(/[[\]]/g, "") ?? "") !== 0;
    this.#isPathStyle = isAddress || (options.forcePathStyle ?? this.#endpoint !== undefined);
    this.#credentials = new Credentials(options.credentials);
  }

  /** Unsigned. The key never passes through a `URL`, which would resolve its `..`. */
  requestFor({ method, bucket, key, query = {}, headers, body }: S3Call): HttpRequest {
    const region = this.#regionOf(bucket);
    const { protocol, host, pathname } =
      this.#endpoint ?? new URL(`https://s3.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`);
    const isInHost = !this.#isPathStyle && FITS_A_HOST.test(bucket);
    const authority = isInHost ? `${bucket}.${host}` : host;
    const names = [...(isInHost ? [] : [bucket]), ...(key === "" ? [] : key.split("/"))];
    const search = Object.entries(query).map(([name, value]) => `${name}=${encode(value)}`);
    return {
      method,
      origin: `${protocol}//${authority}`,
      path: `${pathname.replace(/\/$/, "")}/${names.map(encode).join("/")}${search.length > 0 ? "?" : ""}${search.join("&")}`,
      headers: {
        host: authority,
        "user-agent": "spillway",
        ...((body || method === "POST") && { "content-length": String(body?.size ?? 0) }),
        // The signature covers the MD5, which the server checks, so the body needs no second hash.
        ...(body && { "content-md5": body.md5, "x-amz-content-sha256": "UNSIGNED-PAYLOAD" }),
        ...(body && body.size > UNANNOUNCED_BYTES && { expect: "100-continue" }),
        ...headers,
      },
      body: body?.pieces(),
    };
  }

  /** One try, to a response that is good or accepted. Its body is the caller's to read. */
  async send(call: S3Call, tries: Tries): Promise<IncomingMessage> {
    const keys = await this.#credentials.get(tries.signal);
    const [request, region] = [this.requestFor(call), this.#regionOf(call.bucket)];
    const { method, path } = request;
    const time = new Date(Date.now() + this.#skewMs).toISOString().replaceAll(/[:-]|\.\d+/g, "");
    const headers = { ...request.headers, "x-amz-date": time };
    const signed = keys && aws4.sign({ service: "s3", region, method, path, headers }, keys).headers;
    const response = await tries.send({
      ...request,
      headers: (signed as HttpRequest["headers"]) ?? request.headers,
    });
    const { statusCode = 0 } = response;
    const isAccepted = call.accepts?.includes(statusCode);
    if ((statusCode >= 200 && statusCode < 300) || (isAccepted && statusCode !== 403)) return response;

    const error = await readXml(response, tries);
    const code = codeOf(error);
    // Only a region's name is taken from the answer, and never a host to send credentials to.
    const named = response.headers["x-amz-bucket-region"] ?? textOf(error, "Region");
    const hasMoved = WRONG_REGION_STATUSES.includes(statusCode) && isRegion(named) && named !== region;
    if (hasMoved) this.#regions.set(call.bucket, named);
    const skewMs = Date.parse(response.headers.date ?? "") - Date.now();
    const isSkewed = code === "RequestTimeTooSkewed" && !Number.isNaN(skewMs);
    if (isSkewed) this.#skewMs = skewMs;
    const mayPass = hasMoved || isSkewed || (EXPIRED_CODES.test(code) && this.#credentials.renew(keys));
    // A 403 is accepted as a matter of rights, and not for keys that are wrong.
    if (isAccepted && !mayPass && ["AccessDenied", ""].includes(code)) return response;
    const hint =
      statusCode === 403 && !keys
        ? ". No credentials were given: set s3.credentials or the AWS_* variables"
        : "";
    const detail = (code && ` (${code})`) + hint;
    throw failureOf(response, detail, mayPass || isTransient(response) || TRANSIENT_CODES.test(code));
  }

  /** One try, to the end of its answer. */
  async exchange(call: S3Call, tries: Tries): Promise<Answer> {
    const response = await this.send(call, tries);
    const { statusCode: status = 0, headers } = response;
    const xml = response.destroyed && status === 403 ? undefined : await readXml(response, tries);
    if (status >= 300) return { status, headers, xml: undefined };
    // S3 may fail after it has sent its status, and a deletion may fail for some of its keys.
    const error = xml?.name === "Error" ? xml : childrenOf(xml, "Error").at(0);
    if (error) throw failureOf(response, `, and then ${codeOf(error)}`, TRANSIENT_CODES.test(codeOf(error)));
    if (call.expects && xml?.name !== call.expects)
      throw new Transient("the server's answer is not one of S3");
    return { status, headers, xml };
  }

  call(call: S3Call, tries: Tries): Promise<Answer> {
    return tries.repeat(() => this.exchange(call, tries));
  }

  /** The keys that begin with `key`. A page may be empty, and still not the last. */
  async *list(
    { bucket, key: prefix }: S3Address,
    tries: Tries,
    { query: more, accepts = [] }: Pick<S3Call, "query" | "accepts"> = {},
  ): AsyncGenerator<ListingPage, void> {
    for (let token = ""; ; ) {
      // XML cannot hold every character that a key may have.
      const query = { "list-type": "2", "encoding-type": "url", prefix, ...more };
      const next = token === "" ? query : { ...query, "continuation-token": token };
      const call = { method: "GET", bucket, key: "", query: next, expects: "ListBucketResult", accepts };
      const { xml } = await this.call(call, tries);
      const isEncoded = textOf(xml, "EncodingType") === "url";
      const decode = (text: string): string => (isEncoded ? decodeUrl(text.replaceAll("+", " ")) : text);
      yield {
        objects: childrenOf(xml, "Contents").map((object) => ({
          key: decode(textOf(object, "Key")),
          size: Number(textOf(object, "Size")),
          tag: textOf(object, "ETag").replace(/^[^"]+$/, '"$&"') || undefined,
        })),
        prefixes: childrenOf(xml, "CommonPrefixes").map((folder) => decode(textOf(folder, "Prefix"))),
      };
      if (textOf(xml, "IsTruncated") !== "true") return;
      const last = token;
      token = textOf(xml, "NextContinuationToken");
      if (token === "" || token === last)
        await tries.recoverFrom(new Refusal("the server cut a listing short, and gave no way to go on"));
    }
  }

  #regionOf(bucket: string): string {
    return this.#regions.get(bucket) ?? this.#region;
  }
}
