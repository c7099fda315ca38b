import type { Storage } from "../../columns/storage.ts";
import type { Program } from "../../functions/evaluate/program.ts";
import type { Condition } from "../filter/conditions.ts";

/** A filter and a projection. `place` is a column's position in the output. */
export interface Computation {
  readonly inputStorages: readonly Storage[];
  readonly conditions: readonly Condition[];
  /** The columns of the input that the output is made of. */
  readonly wanted: readonly number[];
  /** They are the output, in its order and as they are. */
  readonly onlySelects: boolean;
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
