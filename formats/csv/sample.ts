import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { MiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { withPlanningMemory } from "../../runtime/planning-memory.ts";
import { TEXT_SLACK } from "../text/chunk.ts";
import { Sieve } from "../text/sieve.ts";
import { misfitRows, siftCsv, TRIAL_BYTES } from "./bad-rows.ts";
import { allFields, type Fields } from "./fields.ts";
import { type CsvHead, type Layout, lineInHead } from "./layout.ts";
import type { TypeCheck } from "./settings.ts";
import { rulesOf } from "./settings.ts";

const MOST_TEXT_BYTES = MiB;
const SCRATCH_BYTES = MiB / 4;

/** Gives `look` some columns of a head's rows, up to the first that is malformed unless bad rows are skipped. */
export function inSample<Result>(
  head: CsvHead,
  layout: Layout,
  places: readonly number[],
  look: (all: Iterable<Fields>, room: Extent) => Result,
): Result {
  return withPlanningMemory((machine, arena) => {
    const room = { address: arena.take(TRIAL_BYTES), size: TRIAL_BYTES };
    return look(fieldsOfHead(machine, arena, head, layout, places), room);
  });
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
    : machine.kernels.findCsvRowsEnd(address, rows.length, ...rulesOf(dialect));
  const line = lineInHead(head, skippedBytes);
  const chunk = { label, text: { address, size }, line, scratch, output: scratch, maxRows: Infinity };
  if (dialect.checks) siftCsv(machine, chunk, dialect, new Sieve(machine, chunk.text, false));
  try {
    yield* allFields(machine, chunk, dialect, places);
  } catch (thrown) {
    // The row is an error only to a scan that gets to it.
    if (!(thrown instanceof SpillwayError)) throw thrown;
  }
}

/** Keeps the styles that most of a head's values fit, so that a few bad ones do not decide how the rest are spelled. */
export function withLikeliestStyles(
  head: CsvHead,
  layout: Layout,
  checks: readonly TypeCheck[],
): TypeCheck[] {
  const misfits = checks.map(({ styles }) => styles.map(() => 0));
  inSample(
    head,
    layout,
    checks.map(({ place }) => place),
    (all, room) => {
      for (const fields of all) {
        for (const [column, check] of checks.entries()) {
          for (const [at, style] of check.styles.entries())
            misfits[column][at] += [
              ...misfitRows(fields, column, { ...check, styles: [style] }, room),
            ].length;
        }
      }
    },
  );
  return checks.map((check, column) => ({
    ...check,
    styles: check.styles.filter((_, at) => misfits[column][at] === Math.min(...misfits[column])),
  }));
}
