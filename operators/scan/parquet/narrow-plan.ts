import { fixedRowBytes } from "../../../columns/batch-size.ts";
import { storageOf } from "../../../columns/storage.ts";
import { leafCount } from "../../../formats/parquet/nested-rows.ts";
import { BYTES } from "../../../kernels/layout/storage.ts";
import { total } from "../../../memory/sizes.ts";
import type { ScanPlan } from "./plan.ts";

/** Where a column's entries start and end in the lists of a plan that have more or fewer than one a column. */
interface ColumnPlace {
  readonly leaves: readonly [start: number, end: number];
  readonly strings: readonly [start: number, end: number];
}

export function placesOf({ schema, nestings }: ScanPlan): ColumnPlace[] {
  let [leaf, string] = [0, 0];
  return schema.map((field, column) => {
    const root = nestings[column];
    const [firstLeaf, firstString] = [leaf, string];
    leaf += root ? leafCount(root) : 1;
    string += Number(storageOf(field) === BYTES);
    return { leaves: [firstLeaf, leaf], strings: [firstString, string] };
  });
}

/** The same rows with only these columns. */
export function narrowPlan(plan: ScanPlan, columns: readonly number[], places = placesOf(plan)): ScanPlan {
  const kept = <Item>(items: readonly Item[], list: keyof ColumnPlace): Item[] =>
    columns.flatMap((column) => items.slice(...places[column][list]));
  const schema = columns.map((column) => plan.schema[column]);
  const stringLengths = kept(plan.stringLengths, "strings");
  const rowBytes = fixedRowBytes(schema.map(storageOf)) + total(stringLengths, (length) => length);
  return {
    ...plan,
    schema,
    nestings: columns.map((column) => plan.nestings[column]),
    formats: kept(plan.formats, "leaves"),
    leaves: kept(plan.leaves, "leaves"),
    stringLengths,
    estimatedBytes: Math.ceil(total(plan.groups, ({ rows }) => rows) * rowBytes),
  };
}
