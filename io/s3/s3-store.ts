// S3 as a store, with its writes of one object and of partitions.

import { randomUUID } from "node:crypto";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { folderName, NO_ROWS_FILE } from "../../formats/hive/folder-names.ts";
import { parseS3Address, type S3Address } from "../addresses.ts";
import {
  checkEntry,
  checkExisting,
  type FolderPlan,
  holdsData,
  keptPartitions,
  notAFolder,
  type Partition,
  spellKeys,
} from "../existing-partitions.ts";
import { type Get, HttpObject } from "../remote/http-object.ts";
import { remoteFile } from "../remote/remote-file.ts";
import { Tries } from "../remote/request.ts";
import type { Draft, DraftFolder, Store, StoreSettings, WriteContext } from "../store.ts";
import { S3Client, xmlBody, xmlElement } from "./client.ts";
import { asFolder, findingsOf, findObjects, objectAt } from "./find-objects.ts";
import type { S3Options } from "./options.ts";
import { cleanupTries, Upload, Uploads } from "./upload.ts";

/** S3's most for one request. */
const DELETED_AT_ONCE = 1000;
/** Stands for a folder, which S3 does not have. */
const FOLDER_MARKER = /(^|\/|_\$folder\$)$/;

/** For the last step, which an abort does not undo. */
function unstoppable(): AbortSignal {
  return new AbortController().signal;
}

export function draftObject(client: S3Client, context: WriteContext, path: string): Draft {
  const { scope } = context;
  const at = parseS3Address(path);
  if (at.key === asFolder(at.key))
    throw new SpillwayError("OUTPUT_IO", `Could not write ${path}: it names a folder. Add a file's name.`);
  const upload = new Upload(new Uploads(client, context), at);
  return {
    output: upload,
    async commit() {
      await scope.track(() => upload.flush());
      await scope.conclude(() => upload.finish(unstoppable()));
    },
  };
}

async function listPartitions(
  client: S3Client,
  plan: FolderPlan,
  root: S3Address,
  tries: Tries,
): Promise<{ old: Partition[]; hasNoRowsFile: boolean }> {
  const folders = new Map<string, string[]>();
  let hasNoRowsFile = false;
  for await (const { objects } of client.list(root, tries)) {
    for (const { key } of objects) {
      // A copy, since a string that is cut from a listing would keep the whole page alive.
      const path = Buffer.from(key.slice(root.key.length)).toString();
      if (FOLDER_MARKER.test(path)) continue;
      hasNoRowsFile ||= path === NO_ROWS_FILE;
      const names = path.split("/");
      const name = names.pop() as string;
      for (const [depth, step] of names.entries())
        checkEntry(plan, names.slice(0, depth).join("/"), step, "folder");
      const folder = names.join("/");
      if (!checkEntry(plan, folder, name, "file")) continue;
      if (!folders.has(folder)) folders.set(folder, []);
      folders.get(folder)?.push(name);
    }
  }
  return { old: Array.from(folders, ([folder, files]) => ({ folder, files })), hasNoRowsFile };
}

/** S3 has no swap. New objects get names of their own, and are deleted if the write fails; the old are deleted last. */
export async function draftPrefix(
  client: S3Client,
  context: WriteContext,
  plan: FolderPlan,
): Promise<DraftFolder> {
  const { scope } = context;
  const { bucket, key } = parseS3Address(plan.path);
  const root = asFolder(key);
  const keysOf = ({ folder, files }: Partition): string[] =>
    files.map((name) => root + asFolder(folder) + name);

  async function remove(keys: readonly string[], newTries: () => Tries): Promise<void> {
    for (let start = 0; start < keys.length; start += DELETED_AT_ONCE) {
      const objects = keys
        .slice(start, start + DELETED_AT_ONCE)
        .map((one) => `<Object>${xmlElement("Key", one)}</Object>`);
      const body = xmlBody("Delete", [...objects, "<Quiet>true</Quiet>"]);
      const call = { method: "POST", bucket, key: "", query: { delete: "" }, body, expects: "DeleteResult" };
      await client.call(call, newTries());
    }
  }

  const { old, hasNoRowsFile } = await scope.track(async () => {
    const tries = new Tries(`Could not write ${plan.path}`, scope.signal);
    if (key !== root && (await objectAt(client, { bucket, key }, tries))?.size) throw notAFolder(plan);
    return listPartitions(client, plan, { bucket, key: root }, tries);
  });
  checkExisting(plan, old);
  const keys = spellKeys(plan, old);
  const files = [`part-${randomUUID()}${plan.extension}`];
  const added: Partition[] = [];
  let isCommitted = false;
  scope.defer(() => (isCommitted ? undefined : remove(added.flatMap(keysOf), cleanupTries)));
  const uploads = new Uploads(client, context);
  let current: Upload | undefined;
  let noRows: Upload | undefined;

  async function endFile(): Promise<void> {
    const upload = current;
    current = undefined;
    await (upload &&
      uploads.start(upload.unsentBytes, () => upload.flush().then(() => upload.finish(scope.signal))));
  }

  return {
    async nextFile(values) {
      await scope.track(endFile);
      const partition = {
        folder: values.map((value, level) => folderName(keys[level], value)).join("/"),
        files,
      };
      added.push(partition);
      current = new Upload(uploads, { bucket, key: keysOf(partition)[0] });
      return current;
    },
    async noRowsFile() {
      noRows = new Upload(uploads, { bucket, key: root + NO_ROWS_FILE });
      return noRows;
    },
    async commit() {
      await scope.track(() => endFile().then(() => uploads.settle()));
      const kept = new Set(keptPartitions(plan, old, added));
      if (noRows && [...kept].some(holdsData)) return;
      const stale = old.filter((partition) => !kept.has(partition)).flatMap(keysOf);
      if (hasNoRowsFile && !noRows) stale.push(root + NO_ROWS_FILE);
      await scope.track(async () => noRows?.flush());
      await scope.conclude(async () => {
        await noRows?.finish(unstoppable());
        // Once an old object may be gone, the new ones are all that has its rows.
        isCommitted = true;
        const action = `The new files of ${plan.path} (${files[0]}) are written, but old ones may be left beside them`;
        await remove(stale, () => new Tries(action, unstoppable()));
      });
    },
  };
}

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
