import type { IpcColumn, SkippedFormat } from "./array-format.ts";
import { type ArrowSchema, type ArrowType, DENSE_MODE, TYPE_NAMES } from "./arrow-schema.ts";
import type { ArrowColumn } from "./arrow-types.ts";

/** The types that have other than two buffers, unions aside. */
const BUFFER_COUNTS: Partial<Record<(typeof TYPE_NAMES)[number], number>> = {
  Null: 0,
  RunEndEncoded: 0,
  Struct: 1,
  FixedSizeList: 1,
  Binary: 3,
  Utf8: 3,
  LargeBinary: 3,
  LargeUtf8: 3,
  ListView: 3,
  LargeListView: 3,
};

function skippedFormat(root: ArrowType, { ipc }: ArrowSchema): SkippedFormat {
  const format = { kind: "skipped" as const, nodes: 0, buffers: 0, views: 0 };
  // A dictionary-encoded type has no name and no children, and only its indices are in a record batch.
  const visit = ({ typeId, mode, children }: ArrowType): void => {
    const name = TYPE_NAMES[typeId];
    const unionBuffers = (mode === DENSE_MODE ? 2 : 1) + Number(ipc?.unionsHaveValidity);
    format.nodes++;
    format.buffers += name === "Union" ? unionBuffers : (BUFFER_COUNTS[name] ?? 2);
    format.views += Number(name === "BinaryView" || name === "Utf8View");
    for (const child of children ?? []) visit(child.type);
  };
  visit(root);
  return format;
}

/** All the columns of a batch, of which only those requested are looked at. */
export function selectColumns(
  schema: ArrowSchema,
  columns: readonly ArrowColumn[],
  requested: Iterable<number>,
): IpcColumn[] {
  const wanted = new Set(requested);
  return columns.map((column, index) => ({
    name: column.name,
    format:
      wanted.has(index) && "format" in column
        ? column.format
        : skippedFormat(schema.fields[index].type, schema),
  }));
}
