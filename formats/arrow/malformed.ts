import { MAX_COLUMNS } from "../../columns/limits.ts";
import { TOO_MANY_DIGITS } from "../../columns/value-range.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { codeOf } from "../../errors/system-limits.ts";
import { unreadableFile } from "../../errors/unreadable-file.ts";

/** What is wrong with some IPC data, as a clause. Whoever reads it knows the place and the code: see `blaming`. */
export class MalformedIpc extends Error {}

export function malformedColumn(name: string, problem: string): MalformedIpc {
  return new MalformedIpc(`column ${JSON.stringify(name)} ${problem}`);
}

export class DateHasTime extends MalformedIpc {
  readonly column: string;

  constructor(column: string) {
    super(
      `column ${JSON.stringify(column)} has a date64 that is not a whole day, or is out of range (such a column ` +
        "is read as timestamps, but only from an input that can be read twice)",
    );
    this.column = column;
  }
}

export function tooManyDigits(name: string): MalformedIpc {
  return malformedColumn(name, `has ${TOO_MANY_DIGITS}`);
}

export function tooManyColumns(): MalformedIpc {
  return new MalformedIpc(`it has more than ${MAX_COLUMNS} columns, counting the fields of structs`);
}

export function damagedMetadata(): MalformedIpc {
  return new MalformedIpc("a message's metadata is damaged");
}

export function cutShort(): MalformedIpc {
  return new MalformedIpc("it is cut short");
}

/** Runs `read`, and turns what it finds malformed into the error that `describe` makes. */
export function blaming<Result>(describe: (problem: string) => SpillwayError, read: () => Result): Result {
  try {
    return read();
  } catch (thrown) {
    throw thrown instanceof MalformedIpc ? describe(thrown.message) : thrown;
  }
}

/** Makes what was found malformed in an input an `INVALID_INPUT`. Other errors, the caller's too, stay as they are. */
export function asInputError(label: string, thrown: unknown): unknown {
  if (!(thrown instanceof MalformedIpc)) return thrown;
  // The system failed to read it, which says nothing against the file.
  if (codeOf(thrown.cause)) return unreadableFile(label, thrown.cause);
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${label} as Arrow: ${thrown.message}. Check how it was made, and that it is whole.`,
  );
}
