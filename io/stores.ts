// Chooses the store for a path. Those of servers load on first use.

import { SpillwayError } from "../errors/spillway-error.ts";
import { importLazily } from "../runtime/import-lazily.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import type { Guard } from "./access.ts";
import { isS3Address, isWebAddress, parseS3Address, pathOfUrl } from "./addresses.ts";
import type { FolderPlan } from "./existing-partitions.ts";
import { localStore } from "./local/local-store.ts";
import type {
  Draft,
  DraftFolder,
  FoundFiles,
  InputFile,
  PickData,
  Store,
  StoreSettings,
  WriteContext,
} from "./store.ts";

/** Every store as one, for one source or destination. A path's scheme says whose it is. */
export class Stores implements Store {
  readonly #settings: StoreSettings;
  readonly #urls = new Map<string, URL>();

  constructor(settings: StoreSettings) {
    this.#settings = settings;
  }

  /** The path by which the other methods know what the caller has named. */
  pathOf(location: string): string {
    if (isS3Address(location)) parseS3Address(location);
    if (!isWebAddress(location)) return location;
    const url = URL.parse(location);
    // It is not shown, since nothing tells which part of it is secret.
    if (url === null)
      throw new SpillwayError(
        "INVALID_QUERY",
        "An http: or https: address is not a valid URL. Check its host and port.",
      );
    const path = pathOfUrl(url);
    this.#urls.set(path, url);
    return path;
  }

  isLocal(path: string): boolean {
    return !isWebAddress(path) && !isS3Address(path);
  }

  /** Throws unless all of these may be read. What it gives is for `find`. */
  async admit(paths: Iterable<string>): Promise<Guard | undefined> {
    return this.#settings.access?.admit(paths);
  }

  async find(scope: TaskScope, pattern: string, pick: PickData, guard?: Guard): Promise<FoundFiles> {
    return (await this.#storeOf(pattern)).find(scope, pattern, pick, guard);
  }

  async open(scope: TaskScope, path: string, isStreamed: boolean): Promise<InputFile> {
    return (await this.#storeOf(path)).open(scope, path, isStreamed);
  }

  async create(context: WriteContext, path: string): Promise<Draft> {
    return (await this.#storeOf(path)).create(context, path);
  }

  async createFolder(context: WriteContext, plan: FolderPlan): Promise<DraftFolder> {
    return (await this.#storeOf(plan.path)).createFolder(context, plan);
  }

  async #storeOf(path: string): Promise<Store> {
    if (isS3Address(path))
      return (await importLazily(() => import("./s3/s3-store.ts"))).s3Store(this.#settings);
    if (!isWebAddress(path)) return localStore;
    const { webStore } = await importLazily(() => import("./remote/web-store.ts"));
    return webStore(this.#settings, (known) => this.#urls.get(known) as URL);
  }
}
