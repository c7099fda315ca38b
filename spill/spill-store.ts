import type { Schema } from "../columns/types.ts";
import type { Extent } from "../memory/free-list.ts";
import { importLazily } from "../runtime/import-lazily.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import { ENCODED_STREAM_START } from "./encoded-message.ts";
import { FileSet } from "./file-set.ts";
import { installCodec } from "./spill-codecs.ts";
import { type SpillFormat, spillFormatOf } from "./spill-format.ts";
import type { SpillCounters, SpillSpace } from "./spill-space.ts";
import { SpillWriter } from "./spill-writer.ts";

/** One operator's spills of one schema. Until a run is written, it opens no file and loads no codec. */
export class SpillStore {
  readonly #scope: TaskScope;
  readonly #space: SpillSpace;
  readonly #counters: SpillCounters;
  readonly #schema: Schema;
  readonly #files: FileSet;
  /** May be set before the first run, to memory that is then the store's for as long as it has runs. */
  stringTable: Extent | undefined;
  #format: SpillFormat | undefined;
  #streamStart: Promise<Uint8Array> | undefined;

  /** @param files for an operator that has too many schemas to give each its own */
  constructor(
    scope: TaskScope,
    space: SpillSpace,
    counters: SpillCounters,
    schema: Schema,
    files = new FileSet(scope, space),
  ) {
    this.#scope = scope;
    this.#space = space;
    this.#counters = counters;
    this.#schema = schema;
    this.#files = files;
  }

  get format(): SpillFormat {
    this.#format ??= spillFormatOf(this.#space, this.#schema, this.stringTable?.address ?? 0);
    return this.#format;
  }

  /** For one run. Several writers may be open at once. */
  createWriter(): SpillWriter {
    return new SpillWriter({
      scope: this.#scope,
      files: this.#files,
      counters: this.#counters,
      format: this.format,
      prepare: () => {
        this.#streamStart ??= this.#prepare();
        return this.#streamStart;
      },
    });
  }

  async #prepare(): Promise<Uint8Array> {
    const { compression } = this.format;
    const table = this.stringTable;
    if (table) this.#scope.machine.kernels.clearStringTable(table.address, table.size);
    await installCodec(this.#scope, compression);
    if (compression !== "none") return Buffer.from(ENCODED_STREAM_START, "base64");
    // This brings in Arrow's metadata classes, which are slow to load.
    const { encodeStreamStart } = await importLazily(() => import("./natural-stream-start.ts"));
    return encodeStreamStart(this.#schema);
  }
}
