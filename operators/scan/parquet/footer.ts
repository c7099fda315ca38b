import type { DataType } from "../../../columns/types.ts";
import type { Chunk } from "../../../formats/parquet/chunk.ts";
import type { FileFooter } from "../../../formats/parquet/file-footer.ts";
import type { Int96Unit, Leaf, Part } from "../../../formats/parquet/schema.ts";
import type { Statistics } from "../../../formats/parquet/statistics.ts";
import type { InputFile } from "../../../io/store.ts";
import type { TaskFile } from "../../../io/task-file.ts";

/** What the footer says of it in a row group is decoded when it is asked for. */
export interface StoredLeaf extends Leaf {
  chunkOf(group: number): Chunk;
  /** Only for a leaf that is a whole column. */
  statisticsOf(group: number): Statistics;
}

export interface ReadableColumn {
  readonly name: string;
  readonly type: DataType;
  readonly root: Part;
  readonly leaves: readonly StoredLeaf[];
}

export type FileColumn = ReadableColumn | { readonly name: string; readonly unsupported: string };

/** Where a row group lies. */
export interface GroupPlace {
  readonly footer: FileFooter;
  /** Tasks read a local file by themselves. Any other is fetched for them. */
  readonly file: { readonly local: TaskFile } | { readonly remote: InputFile };
  /** The file's number among all that its source reads. */
  readonly input: number;
  /** Among the file's row groups. */
  readonly index: number;
}

/** Of one file, or of several that are alike, whose row groups then follow one another. */
export interface Footer {
  readonly groupRows: readonly number[];
  readonly places: readonly GroupPlace[];
  readonly columns: readonly FileColumn[];
}

export function joinFooters(files: readonly Omit<GroupPlace, "index">[], int96Unit: Int96Unit): Footer {
  const places: GroupPlace[] = [];
  for (const { footer, file, input } of files)
    for (let index = 0; index < footer.groups.length; index++) places.push({ footer, file, input, index });
  const storedLeaf = (leaf: Leaf): StoredLeaf => ({
    ...leaf,
    chunkOf: (group) => places[group].footer.chunkOf(places[group].index, leaf),
    statisticsOf: (group) => places[group].footer.statisticsOf(places[group].index, leaf),
  });
  return {
    groupRows: places.map(({ footer, index }) => footer.groups[index].rows),
    places,
    columns: files[0].footer
      .columnsWith(int96Unit)
      .map((column) => ("leaves" in column ? { ...column, leaves: column.leaves.map(storedLeaf) } : column)),
  };
}
