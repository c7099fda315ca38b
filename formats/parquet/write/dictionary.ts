// A column chunk's dictionary. It lies in the pool and grows with each page, of whichever task, behind a lock. Its
// hash table is as large as a page of all its entries, and that page takes the table's place at the end.

import { DICTIONARY_LIMITS } from "../../../columns/dictionary.ts";
import * as layout from "../../../kernels/layout/parquet.ts";
import { KiB, pieceSize } from "../../../memory/sizes.ts";
import { defineJob } from "../../../runtime/job.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { DICTIONARY_PAGE, Encoding, LENGTH_PREFIX_BYTES, PageType } from "../metadata.ts";
import type { Compressor } from "./page.ts";
import { type EncodedPage, pageRoom, writePage } from "./page.ts";
import { i32, struct } from "./thrift.ts";

const MOST_ENTRIES = 2 ** 15;
const MOST_ENTRY_BYTES = 512 * KiB;
const LEAST_ENTRY_BYTES = 64;
const SLOT_BYTES_PER_ENTRY = 4;
const TABLE_BYTES_PER_ENTRY = 8;
/** A page whose values are nearly all new shows that the dictionary will only fill up. */
const MOST_NEW_PART = 0.9;

const LOCK = { free: 0, taken: 1, closed: 2 };
/** A page takes milliseconds, but the lock of a worker that has died is never given back. */
const LONGEST_WAIT_MS = 5000;

interface DictionarySize {
  readonly count: number;
  readonly bytes: number;
}

function roomFor(entryBytes: number): number {
  return layout.DICTIONARY_ENTRIES + pieceSize(entryBytes + layout.PAGE_SLACK) + pageRoom(entryBytes);
}

/** The most bytes of entries, halved until their dictionary fits in `room`. 0 if it would be of no use. */
export function fitDictionary(room: number, width: number): { entryBytes: number; room: number } {
  let entryBytes =
    width > 0 && width <= TABLE_BYTES_PER_ENTRY ? MOST_ENTRIES * TABLE_BYTES_PER_ENTRY : MOST_ENTRY_BYTES;
  while (entryBytes >= LEAST_ENTRY_BYTES && roomFor(entryBytes) > room) entryBytes /= 2;
  return entryBytes < LEAST_ENTRY_BYTES
    ? { entryBytes: 0, room: 0 }
    : { entryBytes, room: roomFor(entryBytes) };
}

export function dictionarySize(machine: Machine, dictionary: number): DictionarySize {
  return {
    count: machine.getU32(dictionary + layout.DICTIONARY_COUNT),
    bytes: machine.getU32(dictionary + layout.DICTIONARY_BYTES),
  };
}

function setSize(machine: Machine, dictionary: number, { count, bytes }: DictionarySize): void {
  machine.setU32(dictionary + layout.DICTIONARY_COUNT, count);
  machine.setU32(dictionary + layout.DICTIONARY_BYTES, bytes);
}

export function startDictionary(machine: Machine, dictionary: number, entryBytes: number): void {
  const mostCount = Math.min(entryBytes / TABLE_BYTES_PER_ENTRY, MOST_ENTRIES);
  const table = dictionary + roomFor(entryBytes) - pageRoom(entryBytes);
  setSize(machine, dictionary, { count: 0, bytes: 0 });
  machine.setU32(dictionary + layout.DICTIONARY_MOST_COUNT, mostCount);
  machine.setU32(dictionary + layout.DICTIONARY_MOST_BYTES, entryBytes);
  machine.setU32(dictionary + layout.DICTIONARY_TABLE, table);
  machine.setU32(dictionary + layout.DICTIONARY_LOCK, LOCK.free);
  machine.kernels.fillBytes(table, 0, mostCount * SLOT_BYTES_PER_ENTRY);
}

/** Such a dictionary costs little even where no value repeats, and lets a scan read the column as codes. */
export function isSmallDictionary({ count, bytes }: DictionarySize): boolean {
  return (
    count <= DICTIONARY_LIMITS.entries && bytes <= DICTIONARY_LIMITS.totalBytes + LENGTH_PREFIX_BYTES * count
  );
}

/**
 * Writes the codes of some PLAIN values, and gives the number of entries. Undefined if the dictionary is
 * full or does not pay: it then keeps the entries that earlier pages need, and is closed.
 */
export function findCodes(
  machine: Machine,
  dictionary: number,
  codes: number,
  values: { address: number; count: number; width: number },
): number | undefined {
  const lock = new Int32Array(machine.view.buffer, dictionary + layout.DICTIONARY_LOCK, 1);
  while (Atomics.compareExchange(lock, 0, LOCK.free, LOCK.taken) !== LOCK.free) {
    if (Atomics.wait(lock, 0, LOCK.taken, LONGEST_WAIT_MS) === "timed-out")
      Atomics.store(lock, 0, LOCK.closed);
    if (Atomics.load(lock, 0) === LOCK.closed) return undefined;
  }
  const before = dictionarySize(machine, dictionary);
  const fits = machine.kernels.parquetFindCodes(
    dictionary,
    codes,
    values.address,
    values.count,
    values.width,
  );
  const after = dictionarySize(machine, dictionary);
  const pays =
    fits && (isSmallDictionary(after) || after.count - before.count <= values.count * MOST_NEW_PART);
  if (!pays) setSize(machine, dictionary, before);
  // One that a waiting task has given up on stays closed.
  Atomics.compareExchange(lock, 0, LOCK.taken, pays ? LOCK.free : LOCK.closed);
  Atomics.notify(lock, 0);
  return pays ? after.count : undefined;
}

function writeDictionaryPage(machine: Machine, compressor: Compressor, dictionary: number): EncodedPage {
  const { count, bytes } = dictionarySize(machine, dictionary);
  const header = {
    type: i32(PageType.dictionary),
    dictionary: struct(DICTIONARY_PAGE, { count: i32(count), encoding: i32(Encoding.plain) }),
  };
  const entries = { address: dictionary + layout.DICTIONARY_ENTRIES, size: bytes };
  return writePage(
    machine,
    compressor,
    header,
    entries,
    machine.getU32(dictionary + layout.DICTIONARY_TABLE),
  );
}

/** A dictionary whose address is 0 gives no page. */
export const encodeParquetDictionaries = defineJob(
  "encodeParquetDictionaries",
  (machine, { compressor, dictionaries }: { compressor: Compressor; dictionaries: readonly number[] }) =>
    dictionaries.map((address) => (address ? writeDictionaryPage(machine, compressor, address) : undefined)),
);
