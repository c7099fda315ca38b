import type { StoredDictionary } from "../../columns/selection.ts";
import type { Slice } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import type { Setting } from "../../functions/evaluate/evaluator.ts";
import type { Program } from "../../functions/evaluate/program.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { ColumnTest } from "./test-columns.ts";

/** A filter and a projection. `place` is a column's position in the output. */
export interface Computation {
  readonly inputStorages: readonly Storage[];
  /** They go first, and then the filters. */
  readonly tests: readonly ColumnTest[];
  /** Each sees only the rows that passed those before. */
  readonly filters: readonly Program[];
  readonly copied: readonly { readonly place: number; readonly column: number; readonly decodes: boolean }[];
  /** All the results of a fixed width, which can share their common parts. */
  readonly fixed: {
    readonly program: Program;
    readonly places: readonly number[];
    readonly storages: readonly Storage[];
  };
  /** One after another, since a column's bytes must end before the next can begin. */
  readonly strings: readonly { readonly place: number; readonly program: Program }[];
}

export interface ComputeInput extends Setting {
  readonly computation: Computation;
  /** For each column of the input. */
  readonly dictionaries: readonly (StoredDictionary | undefined)[];
  readonly slice: Slice;
  readonly mostRows: number;
  /** What the computed strings of a row have taken so far. */
  readonly stringBytes: number;
  readonly scratch: Extent;
  readonly output: Extent;
}
