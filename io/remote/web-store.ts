import type { IncomingMessage } from "node:http";
import { unescape as decodeUrl } from "node:querystring";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { ByteRange } from "../../formats/file-bytes.ts";
import type { Pieces } from "../../formats/text/pieces.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { SpillSpace } from "../../spill/spill-space.ts";
import { fingerprint } from "../addresses.ts";
import { oneFile, type ReadableStore, type Store } from "../store.ts";
import type { StoreSettings } from "../stores.ts";
import { type Get, HttpObject, isOfObject } from "./http-object.ts";
import { type RemoteObject, remoteFile } from "./remote-file.ts";
import { failureOf, Refusal } from "./request.ts";

const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 10;

function basicAuthorization({ username, password }: URL): Record<string, string> {
  if (username === "" && password === "") return {};
  return {
    authorization: `Basic ${Buffer.from(`${decodeUrl(username)}:${decodeUrl(password)}`).toString("base64")}`,
  };
}

function redirectOf({ headers }: IncomingMessage, from: URL): URL {
  const to = headers.location === undefined ? null : URL.parse(headers.location, from.href);
  if (to?.protocol === "http:" || to?.protocol === "https:") return to;
  throw new Refusal("the server redirects to something other than an http: or https: address");
}

function getOf(first: URL, { headers: given, access }: StoreSettings): Get {
  return async (asked, tries) => {
    let secrets = { ...basicAuthorization(first), ...given };
    for (let url = first, hops = 0; hops <= MOST_REDIRECTS; hops++) {
      const { origin, pathname, search } = url;
      const headers = { "user-agent": "spillway", ...secrets, ...asked };
      const response = await tries.send({ method: "GET", origin, path: pathname + search, headers });
      if (isOfObject(response)) return response;
      response.destroy();
      if (!REDIRECTS.includes(response.statusCode ?? 0)) throw failureOf(response);
      url = redirectOf(response, url);
      access?.checkRedirect(url);
      // They stay behind even if a later redirect leads back.
      if (url.origin !== origin) secrets = {};
    }
    throw new Refusal(`the server redirects more than ${MOST_REDIRECTS} times`);
  };
}

async function readOnly(path: string): Promise<never> {
  const remedy = "Write to a file, a stream or an s3: address";
  throw new SpillwayError("INVALID_QUERY", `Cannot write ${path}: a web server is only read. ${remedy}.`);
}

/** Web servers have no listing, so an address is always one file. */
export function webStore(settings: StoreSettings, urlOf: (path: string) => URL): Store {
  return {
    isLocal: () => false,
    find: async (_, path) => oneFile(path),
    async open(scope, path, isStreamed) {
      const url = urlOf(path);
      // Other headers may get other bytes, and other rules of access may refuse them.
      const identity = fingerprint(JSON.stringify([url, settings.headers, Boolean(settings.access)]), 64);
      const file = remoteFile(
        scope,
        settings.spillSpace,
        identity,
        () => new HttpObject(path, identity, getOf(url, settings)),
      );
      await scope.track(() => file.open(isStreamed, scope.signal));
      return file;
    },
    create: (_, path) => readOnly(path),
    createFolder: (_, { path }) => readOnly(path),
  };
}

/**
 * The caller's bytes as one file. Workers cannot see the heap, so they are staged as a server's would be. Chunks are
 * as a server without ranges.
 *
 * @param identity is the same for every attempt at a query
 */
export function memoryStore(
  spillSpace: SpillSpace,
  identity: unknown,
  content: Uint8Array | ((scope: TaskScope) => AsyncIterable<Uint8Array>),
): ReadableStore {
  const bufferOf = ({ buffer, byteOffset, length }: Uint8Array): Buffer =>
    Buffer.from(buffer, byteOffset, length);
  function objectOf(scope: TaskScope, path: string): RemoteObject {
    const hasRanges = typeof content !== "function";
    const object = {
      path,
      size: hasRanges ? content.length : Infinity,
      hasRanges,
      stamp: undefined,
      async *download({ start, end }: ByteRange): Pieces {
        if (hasRanges) return yield bufferOf(content).subarray(start, end);
        let size = 0;
        for await (const chunk of content(scope)) {
          size += chunk.length;
          yield bufferOf(chunk);
        }
        object.size = size;
      },
    };
    return object;
  }
  return {
    isLocal: () => false,
    open: async (scope, path) => remoteFile(scope, spillSpace, identity, () => objectOf(scope, path)),
  };
}
