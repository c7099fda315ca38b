// A source of files with their partition keys as columns, as dictionary codes where the values are few. A scan that
// wants no key passes through untouched.

import { fixedRowBytes } from "../../../columns/batch.ts";
import { DICTIONARY_LIMITS, Dictionary } from "../../../columns/dictionary.ts";
import type { Field } from "../../../columns/types.ts";
import { storageOf, storagesOf, widthOf } from "../../../columns/types.ts";
import { columnsIn } from "../../../functions/expression.ts";
import type { KeyColumn, KeyValue, ScanOperator, ScanRequest, SourceColumn, TableSource } from "../source.ts";
import { withStep } from "../source.ts";
import { type Filling, keysStep } from "./add-keys.ts";

/** Tasks are told the keys of this many files at a time. */
const FILES_PER_ANSWER = 256;

/** The files of a listing that are open. */
export interface OpenPart {
  /** Their numbers in the listing, in order. None, if a file stands in only to give the columns. */
  readonly numbers: Uint32Array;
  readonly listed: number;
}

/** A column of the files, a key, or both. */
interface Column {
  readonly column: SourceColumn;
  readonly own?: number;
  readonly key?: KeyColumn;
}

/** Keys follow the files' columns, or return to the places that they were written from. */
function arrange(files: TableSource, keys: readonly KeyColumn[]): Column[] {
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

/** A file for each of the key's values. */
function samplesOf(key: KeyColumn, numbers: Uint32Array): Uint32Array {
  const isSeen = new Uint8Array(numbers.reduce((most, file) => Math.max(most, key.codeAt(file)), 0) + 2);
  return numbers.filter((file) => {
    const at = key.codeAt(file) + 1;
    if (isSeen[at]) return false;
    isSeen[at] = 1;
    return true;
  });
}

/** Unset unless its values are few and short. */
function dictionaryOf(key: KeyColumn, numbers: Uint32Array): Dictionary | undefined {
  const samples = key.type.kind === "string" ? samplesOf(key, numbers) : [];
  if (samples.length > DICTIONARY_LIMITS.entries) return undefined;
  const values = Array.from(samples, key.valueAt).filter((value) => value instanceof Uint8Array);
  if (values.some(({ length }) => length > DICTIONARY_LIMITS.entryBytes)) return undefined;
  return Dictionary.ofEntries(new Set(values.map((value) => String.fromCharCode(...value))));
}

function stored({ dictionary }: Field, value: KeyValue): KeyValue {
  if (!dictionary || !value) return value;
  const code = dictionary.entries.findIndex((entry) => Buffer.compare(entry, value) === 0);
  return Uint8Array.of(code, code >> 8).slice(0, widthOf(dictionary.codeStorage));
}

function emptyScan(wanted: readonly Column[]): ScanOperator {
  return {
    name: "Scan",
    detail: "",
    schema: wanted.map(({ column }) => column as Field),
    inputs: [],
    estimatedBytes: 0,
    estimatedRows: 0,
    minimumBytes: () => 0,
    async produce() {},
  };
}

async function keyedScan(
  files: TableSource,
  wanted: readonly Column[],
  request: ScanRequest,
  numbers: Uint32Array,
): Promise<ScanOperator> {
  if (numbers.length === 0) return emptyScan(wanted);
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
  const schema = wanted.map(({ column, key }, at): Field => {
    const dictionary = key && allowCodes ? dictionaryOf(key, numbers) : undefined;
    return scan.schema[found[at] ?? -1] ?? { ...(column as Field), ...(dictionary && { dictionary }) };
  });
  const fillingsFor = (file: number): Filling[] =>
    wanted.map(({ key }, at) => {
      const [storage, column, value] = [storageOf(schema[at]), found[at], key?.valueAt(file)];
      if (value !== undefined) return { storage, value: stored(schema[at], value) };
      return column === undefined ? { storage, value: null } : { storage, column };
    });
  const addedBytes = (scan.estimatedRows ?? 0) * fixedRowBytes(storagesOf([...keys.values()]));
  return {
    ...withStep(scan, {
      workBytes: ({ batchBytes }) => batchBytes,
      open: ({ batchBytes }) => ({
        code: keysStep,
        spec: () => batchBytes,
        answer: (first: number) => Array.from(numbers.subarray(first, first + FILES_PER_ANSWER), fillingsFor),
      }),
      ownColumnOf: (column) => (wanted[column].key ? undefined : found[column]),
    }),
    schema,
    estimatedBytes:
      scan.estimatedBytes === undefined ? undefined : Math.ceil(scan.estimatedBytes + addedBytes),
    spreadOf(name) {
      const key = keys.get(name);
      return key ? { range: undefined, distinct: samplesOf(key, numbers).length } : scan.spreadOf?.(name);
    },
    parts: undefined,
  };
}

export function keyedSource(
  files: TableSource,
  keys: readonly KeyColumn[],
  { numbers, listed }: OpenPart,
): TableSource {
  const columns = arrange(files, keys);
  return {
    ...files,
    // The keys' types come of paths too, and of those of files that are not open.
    version: undefined,
    keyed: { keys, numbers },
    pathColumns: columns.flatMap(({ column, own }) => (own === undefined ? column.name : [])),
    columns: columns.map(({ column }) => column),
    async scan(request) {
      const wanted = request.columns.map((index) => columns[index]);
      const scan = await keyedScan(files, wanted, request, numbers);
      if (numbers.length === listed) return scan;
      const count = `reads ${numbers.length} of ${listed} files`;
      return { ...scan, detail: scan.detail ? `${scan.detail}; ${count}` : count };
    },
    async whyText(index, ...rest) {
      const { own, key } = columns[index];
      return own === undefined ? key?.whyText?.() : files.whyText?.(own, ...rest);
    },
  };
}
