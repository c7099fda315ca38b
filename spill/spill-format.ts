import { type Storage, storagesOf } from "../columns/storage.ts";
import type { Schema } from "../columns/types.ts";
import { type IpcColumn, storedColumns } from "../formats/arrow/array-format.ts";
import type { DictionarySizes } from "../formats/arrow/validate.ts";
import type { SpillCompression, SpillSpace } from "./spill-space.ts";

/** In a shorter batch, packed lengths and their header save a few bytes at best, and may cost some. */
export const LEAST_ROWS_FOR_LENGTHS = 8;

/** All that a job needs to know to write or read one operator's runs. Plain data. */
export interface SpillFormat {
  readonly compression: SpillCompression;
  readonly validate: boolean;
  readonly leastRowsForLengths: number;
  readonly storages: readonly Storage[];
  /** The address of the table of long strings that its runs share, or 0. */
  readonly stringTable: number;
  /** Empty where nothing reads it, since a wide schema would be most of each job's message. */
  readonly columns: readonly IpcColumn[];
  readonly dictionarySizes: DictionarySizes;
  /** For error messages. */
  readonly folder: string;
}

export function spillFormatOf(
  { settings, folder }: SpillSpace,
  schema: Schema,
  stringTable: number,
): SpillFormat {
  return {
    compression: settings.compression,
    validate: settings.validate,
    leastRowsForLengths: LEAST_ROWS_FOR_LENGTHS,
    storages: storagesOf(schema),
    stringTable,
    columns: settings.compression === "none" || settings.validate ? storedColumns(schema) : [],
    dictionarySizes: new Map(
      schema.flatMap(({ dictionary }, id) => (dictionary ? [[id, dictionary.entries.length]] : [])),
    ),
    folder,
  };
}
