import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Arena } from "../../memory/arena.ts";
import { MiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { withPlanningMemory } from "../../runtime/planning-memory.ts";
import { TEXT_SLACK } from "../text/chunk.ts";
import { allFields, type Fields } from "./fields.ts";
import { type CsvHead, type Layout, lineInHead } from "./layout.ts";
import { marksOf } from "./settings.ts";

const MOST_TEXT_BYTES = MiB;
const SCRATCH_BYTES = MiB / 4;

/** Gives `look` some columns of a head's rows, up to the first row that is malformed. */
export function inSample<Result>(
  head: CsvHead,
  layout: Layout,
  places: readonly number[],
  look: (all: Iterable<Fields>) => Result,
): Result {
  return withPlanningMemory((machine, arena) => look(fieldsOfHead(machine, arena, head, layout, places)));
}

function* fieldsOfHead(
  machine: Machine,
  arena: Arena,
  head: CsvHead,
  { dialect, skippedBytes }: Layout,
  places: readonly number[],
): Iterable<Fields> {
  const { label, text, isWhole } = head;
  const rows = text.subarray(skippedBytes, skippedBytes + MOST_TEXT_BYTES);
  const scratch = { address: arena.take(SCRATCH_BYTES), size: SCRATCH_BYTES };
  const address = arena.take(rows.length + TEXT_SLACK);
  machine.bytes(address, rows.length).set(rows);
  const isAll = isWhole && skippedBytes + rows.length === text.length;
  const size = isAll
    ? rows.length
    : machine.kernels.findCsvRowsEnd(address, rows.length, ...marksOf(dialect));
  const line = lineInHead(head, skippedBytes);
  const chunk = { label, text: { address, size }, line, scratch, output: scratch, maxRows: Infinity };
  try {
    yield* allFields(machine, chunk, dialect, places);
  } catch (thrown) {
    // The row is an error only to a scan that gets to it.
    if (!(thrown instanceof SpillwayError)) throw thrown;
  }
}
