import type { Machine } from "../../runtime/machine.ts";
import { storageOfFormat } from "./array-format.ts";
import { BatchImport } from "./batch-import.ts";
import { arrayOfBatch, type InputArray } from "./input-array.ts";
import { malformedColumn } from "./malformed.ts";
import { type ImportSpace, StagingFull } from "./staging.ts";

/** Far more than fit in the pool, unless they are empty and so need no bytes of the input either. */
const MAX_ENTRIES = 2 ** 28;

export interface DictionaryUpdate {
  readonly id: number;
  readonly isDelta: boolean;
  /** One array at least. */
  readonly entries: readonly InputArray[];
}

/** Plans a batch of one column that holds all the entries, after the earlier ones for a delta. */
export function planDictionary(machine: Machine, space: ImportSpace, update: DictionaryUpdate): BatchImport {
  const [first] = update.entries;
  const earlier = space.dictionaries.get(update.id);
  if (update.isDelta && !earlier)
    throw malformedColumn(first.name, "adds to a dictionary that it does not have");
  const kept = update.isDelta && earlier ? [arrayOfBatch(machine, first, earlier)] : [];
  const storages = [storageOfFormat(first.format)];
  const plan = new BatchImport(machine, { ...space, storages, maxRows: Infinity, maxBytes: Infinity });
  for (const array of [...kept, ...update.entries]) {
    if (plan.rows + array.rows > MAX_ENTRIES)
      throw malformedColumn(array.name, `has a dictionary of over ${MAX_ENTRIES} values`);
    for (let row = 0; row < array.rows; ) {
      const added = plan.add([array], row, array.rows);
      if (added === 0) throw new StagingFull(space.staging.size, 0);
      row += added;
    }
  }
  return plan;
}
