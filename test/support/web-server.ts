import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** A server on loopback, which ends with the test. Gives its origin. */
export async function listen(handle) {
  const server = createServer(handle);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  return `http://127.0.0.1:${server.address().port}`;
}

const tags = new WeakMap();

export function tagOf(bytes) {
  if (!tags.has(bytes)) tags.set(bytes, `"${createHash("md5").update(bytes).digest("hex")}"`);
  return tags.get(bytes);
}

/** The answer to a GET of these bytes, as RFC 9110 has it, from a server with or without each feature. */
export function answerFor(request, bytes, { ranges = true, tags = true, lengths = true } = {}) {
  if (bytes === undefined) return { status: 404 };
  const headers = tags ? { etag: tagOf(bytes) } : {};
  if (tags && (request.headers["if-match"] ?? headers.etag) !== headers.etag) return { status: 412 };
  const [, first, last] = (ranges && /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "")) || [];
  if (first === undefined) return { status: 200, headers, body: bytes, isChunked: !lengths };
  const [start, end] = [Number(first), Math.min(last === "" ? Infinity : Number(last) + 1, bytes.length)];
  if (start >= end) return { status: 416, headers: { "content-range": `bytes */${bytes.length}` } };
  headers["content-range"] = `bytes ${start}-${end - 1}/${bytes.length}`;
  return { status: 206, headers, body: bytes.subarray(start, end) };
}

/** With `cutAt`, the connection is dropped after that part of the body, or else the rest waits for the promise `goOn`. */
export function respond(response, { status, headers, body = Buffer.alloc(0), isChunked, cutAt, goOn }) {
  response.writeHead(status, isChunked ? headers : { "content-length": body.length, ...headers });
  if (cutAt === undefined) return void response.end(body);
  const cut = Math.floor(body.length * cutAt);
  response.write(body.subarray(0, cut), () =>
    goOn ? goOn.then(() => response.end(body.subarray(cut))) : response.destroy(),
  );
}

/**
 * Serves `files`, which are bytes by name, and notes each request. `alter(answer, request, number)` may give another
 * answer, or null for none.
 */
export async function webServer(files, features = {}) {
  const server = {
    files,
    requests: [],
    alter: undefined,
    get sentBytes() {
      return this.requests.reduce((sum, { bytes }) => sum + bytes, 0);
    },
  };
  server.origin = await listen(async (request, response) => {
    const noted = { url: request.url, headers: request.headers, bytes: 0 };
    const number = server.requests.push(noted);
    const usual = answerFor(request, files[decodeURIComponent(request.url.slice(1).split("?")[0])], features);
    const altered = await server.alter?.(usual, request, number);
    if (altered === null) return;
    noted.bytes = (altered ?? usual).body?.length ?? 0;
    respond(response, altered ?? usual);
  });
  return server;
}
