// Web servers as a store, which is only read. Credentials and headers never follow a redirect to another origin.

import type { IncomingMessage } from "node:http";
import { unescape as decodeUrl } from "node:querystring";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { fingerprint } from "../addresses.ts";
import type { StoreSettings } from "../store.ts";
import { oneFile, type Store } from "../store.ts";
import { type Get, HttpObject, isOfObject } from "./http-object.ts";
import { remoteFile } from "./remote-file.ts";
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
