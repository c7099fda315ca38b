import { createHash, createHmac, randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseXml } from "@rgrove/parse-xml";
import { onTestFinished } from "vitest";
import { BACK_OFF_MS, Tries } from "../../io/remote/request.ts";
import { childrenOf, S3Client, textOf } from "../../io/s3/client.ts";
import { answerFor, listen, respond, tagOf } from "./web-server.ts";

export const KEYS = { accessKeyId: "tester", secretAccessKey: "very/secret+key" };

const hash = (kind, data, encoding = "hex") => createHash(kind).update(data).digest(encoding);
const element = (name, content) => `<${name}>${[content].flat().join("")}</${name}>`;
const fields = (values) =>
  Object.entries(values).map(([name, value]) =>
    element(name, String(value).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;")),
  );
const xml = (status, root, content) => ({
  status,
  body: Buffer.from(`<?xml version="1.0" encoding="UTF-8"?>\n${element(root, content)}`),
});
export const s3Error = (status, Code, more = {}) => xml(status, "Error", fields({ Code, ...more }));

function strictly(text) {
  const encode = (byte) =>
    /[\w.~-]/.test(String.fromCharCode(byte))
      ? String.fromCharCode(byte)
      : `%${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  return Array.from(Buffer.from(text), encode).join("");
}

/** Signature Version 4, worked out here and not by the package that signs. */
function signatureOf({ method, headers }, path, query, scope, names) {
  const canonical = [
    method,
    path.split("/").map(strictly).join("/"),
    Object.keys(query)
      .sort()
      .map((name) => `${name}=${strictly(query[name])}`)
      .join("&"),
    names
      .split(";")
      .map((name) => `${name}:${headers[name]}\n`)
      .join(""),
    names,
    headers["x-amz-content-sha256"],
  ];
  const text = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash("sha256", canonical.join("\n"))].join(
    "\n",
  );
  const sign = (key, data) => createHmac("sha256", key).update(data).digest();
  return [...scope.split("/"), text].reduce(sign, `AWS4${KEYS.secretAccessKey}`).toString("hex");
}

function refusalOf(s3, request, path, query, body) {
  const { authorization, "x-amz-date": time, "x-amz-security-token": token } = request.headers;
  if (authorization === undefined) return s3.isPublic ? undefined : s3Error(403, "AccessDenied");
  const [, id, scope, names, signature] =
    /^AWS4-HMAC-SHA256 Credential=(\w+)\/(\S+), SignedHeaders=(\S+), Signature=(\w+)$/.exec(authorization);
  if (id !== KEYS.accessKeyId) return s3Error(403, "InvalidAccessKeyId");
  if (scope.split("/")[1] !== s3.region)
    return s3Error(400, "AuthorizationHeaderMalformed", { Region: s3.region });
  const mustBeSigned = Object.keys(request.headers).filter((name) =>
    /^(host|content-md5|x-amz-.*)$/.test(name),
  );
  if (
    signature !== signatureOf(request, path, query, scope, names) ||
    mustBeSigned.some((name) => !names.includes(name))
  )
    return s3Error(403, "SignatureDoesNotMatch", { SignatureProvided: signature, CanonicalRequest: token });
  const signedAt = Date.parse(time.replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
  if (Math.abs(Date.now() + s3.clockAhead - signedAt) > 900_000) return s3Error(403, "RequestTimeTooSkewed");
  if (token !== s3.token) return s3Error(400, "ExpiredToken", { "Token-0": token });
  const { "x-amz-content-sha256": sha, "content-md5": md5 } = request.headers;
  const isSound =
    sha === "UNSIGNED-PAYLOAD" ? md5 === hash("md5", body, "base64") : sha === hash("sha256", body);
  return isSound ? undefined : s3Error(400, "InvalidDigest");
}

/** Every third page is empty. */
function listing(s3, { prefix, delimiter, "continuation-token": token, "max-keys": most = 1000, ...query }) {
  if (!s3.mayList) return s3Error(403, "AccessDenied");
  const [page, after] = token ? JSON.parse(atob(token)).map(decodeURIComponent) : [1, ""];
  const folderOf = (key) => (delimiter ? key.slice(0, key.indexOf("/", prefix.length) + 1) : "");
  const keys = [...s3.objects.keys()].filter((key) => key.startsWith(prefix));
  const left = [...new Set(keys.map((key) => folderOf(key) || key))].filter((key) => key > after).sort();
  const names = left.slice(0, page % 3 === 2 ? 0 : Math.min(most, s3.pageKeys));
  const encode = (key) =>
    query["encoding-type"] ? strictly(key).replaceAll("%20", "+").replaceAll("%2F", "/") : key;
  const entryOf = (key) =>
    folderOf(key)
      ? element("CommonPrefixes", fields({ Prefix: encode(key) }))
      : element(
          "Contents",
          fields({ Key: encode(key), Size: s3.objects.get(key).length, ETag: tagOf(s3.objects.get(key)) }),
        );
  const next = btoa(JSON.stringify([Number(page) + 1, names.at(-1) ?? after].map(encodeURIComponent)));
  const state = {
    EncodingType: query["encoding-type"],
    IsTruncated: names.length < left.length,
    NextContinuationToken: next,
  };
  return xml(200, "ListBucketResult", [...fields(state), ...names.map(entryOf)]);
}

function ofBucket(s3, method, query, body) {
  if (method === "GET" && query["list-type"] === "2") return listing(s3, query);
  if (method === "GET" && "uploads" in query) {
    const open = [...s3.uploads].filter(([, { key }]) => key.startsWith(query.prefix));
    const entryOf = ([UploadId, { key, at }]) =>
      element("Upload", fields({ Key: key, UploadId, Initiated: at.toISOString() }));
    return xml(200, "ListMultipartUploadsResult", open.map(entryOf));
  }
  if (method !== "POST" || !("delete" in query)) return s3Error(405, "MethodNotAllowed");
  const objects = childrenOf(parseXml(body.toString()).root, "Object");
  if (objects.length === 0 || objects.length > 1000) return s3Error(400, "MalformedXML");
  for (const object of objects) s3.objects.delete(textOf(object, "Key"));
  return xml(200, "DeleteResult", []);
}

const metadata = new WeakMap();

function store(s3, key, bytes, headers) {
  s3.objects.set(key, bytes);
  metadata.set(
    bytes,
    Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith("x-amz-meta-"))),
  );
}

function ofUpload(s3, method, key, { uploadId, partNumber }, body) {
  const upload = s3.uploads.get(uploadId);
  if (upload?.key !== key) return s3Error(404, "NoSuchUpload");
  if (method === "GET")
    return xml(
      200,
      "ListPartsResult",
      upload.parts.map(() => element("Part", "")),
    );
  if (method === "DELETE") return s3.uploads.delete(uploadId) && { status: 204 };
  if (method === "PUT") {
    if (!(partNumber >= 1 && partNumber <= 10_000)) return s3Error(400, "InvalidArgument");
    upload.parts[partNumber] = body;
    return { status: 200, headers: { etag: tagOf(body) } };
  }
  const listed = childrenOf(parseXml(body.toString()).root, "Part");
  const parts = listed.map((_, index) => upload.parts[index + 1]);
  const isRight = (part, index) =>
    parts[index] &&
    textOf(part, "PartNumber") === `${index + 1}` &&
    textOf(part, "ETag") === tagOf(parts[index]);
  if (!listed.every(isRight)) return s3Error(400, "InvalidPart");
  if (parts.slice(0, -1).some(({ length }) => length < 5 * 2 ** 20)) return s3Error(400, "EntityTooSmall");
  store(s3, key, Buffer.concat(parts), upload.headers);
  s3.uploads.delete(uploadId);
  return xml(200, "CompleteMultipartUploadResult", "  ");
}

function serve(s3, request, { path, key, query }, body) {
  const { method, headers } = request;
  if (method !== "GET" && headers["transfer-encoding"]) return s3Error(411, "MissingContentLength");
  const refusal = refusalOf(s3, request, path, query, body);
  if (refusal) return refusal;
  if (path.split("/")[1] !== s3.bucket) return s3Error(404, "NoSuchBucket");
  if (key === "") return ofBucket(s3, method, query, body);
  if ("uploadId" in query) return ofUpload(s3, method, key, query, body);
  if (method === "POST" && "uploads" in query) {
    const UploadId = `${randomUUID()}+/=`;
    s3.uploads.set(UploadId, { key, headers, parts: [], at: new Date() });
    return xml(200, "InitiateMultipartUploadResult", fields({ UploadId }));
  }
  if (method === "PUT") store(s3, key, body, headers);
  if (method === "PUT") return { status: 200, headers: { etag: tagOf(body) } };
  const bytes = s3.objects.get(key);
  if (bytes === undefined) return s3.mayList ? s3Error(404, "NoSuchKey") : s3Error(403, "AccessDenied");
  const answer = answerFor(request, bytes);
  return { ...answer, headers: { ...answer.headers, ...metadata.get(bytes) } };
}

/**
 * A strict S3 on loopback, with the bucket "test". `alter(serve, request, number)` stands between: `serve()` does what
 * was asked and gives its answer, and the answer null drops the connection.
 */
export async function mockS3(settings = {}) {
  const s3 = {
    objects: new Map(),
    uploads: new Map(),
    requests: [],
    bucket: "test",
    region: "us-east-1",
    token: undefined,
    clockAhead: 0,
    pageKeys: 3,
    mayList: true,
    isPublic: false,
    alter: (usual) => usual(),
    ...settings,
  };
  const endpoint = await listen(async (request, response) => {
    const pieces = await request.toArray().catch(() => undefined);
    if (pieces === undefined) return;
    const [rawPath, search] = request.url.split("?");
    const path = decodeURIComponent(rawPath.replaceAll("+", " "));
    const query = Object.fromEntries(new URLSearchParams(search));
    const noted = {
      method: request.method,
      url: request.url,
      headers: request.headers,
      path,
      key: path.split("/").slice(2).join("/"),
      query,
    };
    const answer = await s3.alter(
      () => serve(s3, request, noted, Buffer.concat(pieces)),
      noted,
      s3.requests.push(noted),
    );
    response.setHeader("date", new Date(Date.now() + s3.clockAhead).toUTCString());
    if (answer === null) response.destroy();
    else respond(response, answer);
  });
  return Object.assign(s3, { options: { endpoint, region: "us-east-1", credentials: KEYS } });
}

/** The variables that lead another process to it. */
export function variablesFor({ options }) {
  return {
    AWS_ENDPOINT_URL_S3: options.endpoint,
    AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
    AWS_SESSION_TOKEN: "",
  };
}

/** Writes each object to the file of its key. */
export function saveObjects({ objects }, folder) {
  for (const [key, bytes] of objects) {
    mkdirSync(dirname(join(folder, key)), { recursive: true });
    writeFileSync(join(folder, key), bytes);
  }
}

/** A folder of its own in the bucket "test", of any server. */
export function folderIn(options) {
  const [client, prefix] = [new S3Client(options), `${randomUUID()}/`];
  const tries = () => new Tries("A test", new AbortController().signal);
  return {
    root: `s3://test/${prefix}`,
    async put(files) {
      for (const [name, content] of Object.entries(files)) {
        const bytes = Buffer.from(content);
        const body = { size: bytes.length, md5: hash("md5", bytes, "base64"), pieces: () => [bytes] };
        await client.call({ method: "PUT", bucket: "test", key: prefix + name, body }, tries());
      }
    },
    async keys() {
      const keys = [];
      for await (const { objects } of client.list({ bucket: "test", key: prefix }, tries()))
        keys.push(...objects.map(({ key }) => key.slice(prefix.length)));
      return keys.filter((key) => !/(^|\/)$/.test(key)).sort();
    },
    async openUploads() {
      const call = { method: "GET", bucket: "test", key: "", query: { uploads: "", prefix } };
      return childrenOf((await client.call(call, tries())).xml, "Upload").length;
    },
  };
}

/** Until the test ends. */
export function withoutBackOff() {
  const usual = { ...BACK_OFF_MS };
  BACK_OFF_MS.most = 0;
  onTestFinished(() => void Object.assign(BACK_OFF_MS, usual));
}
