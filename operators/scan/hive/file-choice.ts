import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Column } from "../../../functions/expression.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { Pace } from "../../../runtime/turns.ts";
import type { FileChoice, ScanFilter, Source, SourceColumn, SourceMemo } from "../source.ts";
import { type HiveFiles, HiveReader, type Opened } from "./hive-source.ts";
import { type KeyColumn, keyedSource } from "./keyed-source.ts";
import { filesMeeting, without } from "./match-keys.ts";

/** Where no file passes, this many are tried for one that gives the columns. */
const MOST_STAND_INS = 8;

/** Files whose paths give some of their columns, of which a query opens those that its conditions leave. */
export class KeyedFiles implements FileChoice {
  readonly #reader: HiveReader;
  readonly #all: Uint32Array;
  #chosen: Uint32Array;
  /** Those that came nearest to passing. */
  #standIns: Uint32Array;
  /** A plan has needed the chosen files. From then on they only grow, so planning comes to an end. */
  #isSettled = false;
  /** The columns that only the paths give: first as they seem, and then as the open files have it. */
  #keys: readonly KeyColumn[] = [];
  /** The open files, if they are some but not all. */
  #part: Source | undefined;

  constructor(files: HiveFiles) {
    this.#reader = new HiveReader(files);
    this.#all = Uint32Array.from(files.paths.keys());
    this.#chosen = this.#all;
    this.#standIns = this.#all;
  }

  pathColumns(asText: ReadonlySet<string>): SourceColumn[] {
    this.#keys = this.#reader.keysByPaths(asText);
    return this.#keys.map(({ name, type }) => ({ name, type }));
  }

  async guess(filter: ScanFilter, pace: Pace): Promise<void> {
    if (this.#isSettled) return;
    for (const condition of filter.conditions) {
      this.#chosen = await this.#meeting({ ...filter, conditions: [condition] }, this.#chosen, pace);
      if (this.#chosen.length > 0) this.#standIns = this.#chosen;
    }
  }

  async settle(filters: readonly ScanFilter[], pace: Pace): Promise<boolean> {
    const leans = ({ name }: Column): boolean => this.#part?.leansOnOtherFiles?.(name) ?? false;
    if (filters.some(({ columns }) => columns.some(leans))) return this.takeAll();
    const before = this.#chosen;
    let spared = this.#isSettled ? without(this.#all, before) : this.#all;
    for (const filter of filters) spared = without(spared, await this.#meeting(filter, spared, pace));
    this.#chosen = spared.length === 0 ? this.#all : without(this.#all, spared);
    this.#isSettled = true;
    return this.#chosen.length !== before.length || without(before, this.#chosen).length > 0;
  }

  takeAll(): boolean {
    const isMore = this.#chosen.length < this.#all.length;
    this.#chosen = this.#all;
    this.#isSettled ||= isMore;
    return isMore;
  }

  async open(scope: TaskScope, memo: SourceMemo): Promise<Source> {
    const numbers = this.#chosen;
    const { files, keys } = await (numbers.length > 0
      ? this.#reader.open(scope, memo, numbers)
      : this.#openStandIn(scope));
    this.#part = numbers.length > 0 && numbers.length < this.#all.length ? files : undefined;
    // A file's own column need not agree with its folder, so where one has it, no folder can speak for its files.
    this.#keys = keys.filter((key) => !files.columns.some(({ name }) => name === key.name));
    return keyedSource(files, keys, { numbers, listed: this.#all.length });
  }

  async #openStandIn(scope: TaskScope): Promise<Opened> {
    const standIns = this.#standIns.subarray(0, MOST_STAND_INS);
    let [empty, failure]: [Opened | undefined, unknown] = [undefined, undefined];
    for (const file of standIns) {
      try {
        const opened = await this.#reader.open(scope, {}, Uint32Array.of(file));
        if (opened.files.columns.length > 0) return opened;
        empty ??= opened;
      } catch (error) {
        if (!(error instanceof SpillwayError) || !["INVALID_INPUT", "REMOTE_IO"].includes(error.code))
          throw error;
        failure ??= error;
      }
    }
    return empty ?? Promise.reject(failure);
  }

  async #meeting({ columns, conditions }: ScanFilter, files: Uint32Array, pace: Pace): Promise<Uint32Array> {
    const keys = new Map(
      columns.flatMap((column) =>
        this.#keys.filter(({ name }) => name === column.name).map((key) => [column, key] as const),
      ),
    );
    let left = files;
    for (const condition of conditions) left = await filesMeeting(condition, keys, left, pace);
    return left;
  }
}
