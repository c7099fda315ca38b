import { parseS3Address } from "../addresses.ts";
import { type Get, HttpObject } from "../remote/http-object.ts";
import { remoteFile } from "../remote/remote-file.ts";
import type { Store } from "../store.ts";
import type { StoreSettings } from "../stores.ts";
import { S3Client } from "./client.ts";
import { draftObject, draftPrefix } from "./drafts.ts";
import { findingsOf, findObjects } from "./find-objects.ts";
import type { S3Options } from "./options.ts";

/** Each engine has its own options. */
const clients = new WeakMap<S3Options, S3Client>();

function getOf(client: S3Client, path: string): Get {
  return (headers, tries) =>
    client.send({ ...parseS3Address(path), method: "GET", headers, accepts: [404, 412, 416] }, tries);
}

export function s3Store({ s3, spillSpace }: StoreSettings): Store {
  const client = clients.get(s3) ?? new S3Client(s3);
  clients.set(s3, client);
  return {
    isLocal: () => false,
    find: (scope, pattern, pick) => scope.track(() => findObjects(client, scope, pattern, pick)),
    async open(scope, path, isStreamed) {
      const make = (): HttpObject =>
        new HttpObject(path, path, getOf(client, path), findingsOf(scope).versionOf(path));
      const file = remoteFile(scope, spillSpace, path, make);
      await scope.track(() => file.open(isStreamed, scope.signal));
      return file;
    },
    create: async (context, path) => draftObject(client, context, path),
    createFolder: (context, plan) => draftPrefix(client, context, plan),
  };
}
