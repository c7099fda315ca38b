import { fixedRowBytes } from "../../../columns/batch-size.ts";
import { storageOf, storagesOf } from "../../../columns/storage.ts";
import type { Field } from "../../../columns/types.ts";
import { columnsIn } from "../../../functions/expression.ts";
import { withStep } from "../scan-steps.ts";
import type { Scan, ScanRequest, Source, SourceColumn } from "../source.ts";
import { type Filling, keysStep } from "./add-keys.ts";
import type { Spellings, Typed } from "./key-types.ts";

/** Tasks are told the keys of this many files at a time. */
const FILES_PER_ANSWER = 256;

/** A column that some files take from their folders. The others have it themselves, or it is null there. */
export interface KeyColumn extends Typed {
  readonly name: string;
  readonly spellings: Spellings;
  /** Where its files recorded one. */
  readonly place: number | undefined;
  whyText(): string | undefined;
}

/** A column of the files, a key, or both. */
interface Column {
  readonly column: SourceColumn;
  readonly own?: number;
  readonly key?: KeyColumn;
}

/** Keys follow the files' columns, or return to the places that they were written from. */
function arrange(files: Source, keys: readonly KeyColumn[]): Column[] {
  const byName = new Map(
    files.columns.map((column, own): [string, Column] => [column.name, { column, own }]),
  );
  for (const key of keys) {
    const { name, type } = key;
    byName.set(name, { column: { name, type }, ...byName.get(name), key });
  }
  const placeOf = ({ key }: Column): number => key?.place ?? -1;
  const columns = [...byName.values()].filter((column) => placeOf(column) < 0);
  const placed = [...byName.values()].filter((column) => placeOf(column) >= 0);
  for (const column of placed.sort((a, b) => placeOf(a) - placeOf(b)))
    columns.splice(placeOf(column), 0, column);
  return columns;
}

async function keyedScan(
  files: Source,
  wanted: readonly Column[],
  request: ScanRequest,
  paths: readonly string[],
): Promise<Scan> {
  const keys = new Map(wanted.flatMap(({ key }) => (key ? [[key.name, key]] : [])));
  const columns = wanted.flatMap(({ own }) => own ?? []);
  if (keys.size === 0) return files.scan({ ...request, columns });
  // The files cannot judge a condition on a key, nor have a code for one.
  const conditions = request.conditions?.filter(
    (condition) => !columnsIn(condition).some(({ name }) => keys.has(name)),
  );
  const allowCodes = request.allowCodes && !wanted.some(({ own, key }) => key && own !== undefined);
  const scan = await files.scan({ ...request, columns, conditions, allowCodes });

  const places = new Map(columns.map((own, place) => [own, place]));
  const found = wanted.map(({ own }) => (own === undefined ? undefined : places.get(own)));
  const schema = wanted.map(({ column }, at) => scan.schema[found[at] ?? -1] ?? (column as Field));
  const fillingsFor = (path: string): Filling[] =>
    wanted.map(({ key }, at) => {
      const [storage, column, spelling] = [storageOf(schema[at]), found[at], key?.spellings.get(path)];
      if (spelling !== undefined) return { storage, value: key?.values.get(spelling) ?? null };
      return column === undefined ? { storage, value: null } : { storage, column };
    });
  const addedBytes = (scan.estimatedRows ?? 0) * fixedRowBytes(storagesOf([...keys.values()]));
  return {
    ...withStep(scan, {
      workBytes: ({ batchBytes }) => batchBytes,
      open: ({ batchBytes }) => ({
        code: keysStep,
        spec: () => batchBytes,
        answer: (first: number) => paths.slice(first, first + FILES_PER_ANSWER).map(fillingsFor),
      }),
      ownColumnOf: (column) => (wanted[column].key ? undefined : found[column]),
    }),
    schema,
    estimatedBytes:
      scan.estimatedBytes === undefined ? undefined : Math.ceil(scan.estimatedBytes + addedBytes),
    spreadOf: (name) =>
      keys.has(name) ? { range: undefined, distinct: keys.get(name)?.values.size } : scan.spreadOf?.(name),
    parts: undefined,
  };
}

export function keyedSource(files: Source, keys: readonly KeyColumn[], paths: readonly string[]): Source {
  const columns = arrange(files, keys);
  return {
    ...files,
    columns: columns.map(({ column }) => column),
    scan: (request) =>
      keyedScan(
        files,
        request.columns.map((index) => columns[index]),
        request,
        paths,
      ),
    async whyText(index, ...rest) {
      const { own, key } = columns[index];
      return own === undefined ? key?.whyText() : files.whyText?.(own, ...rest);
    },
  };
}
