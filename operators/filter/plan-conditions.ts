import { storageOf, widthOf } from "../../columns/storage.ts";
import type { Member, Schema } from "../../columns/types.ts";
import type { ByEntry } from "../../functions/by-entry.ts";
import { allOf, conjunctsOf, impliedFor } from "../../functions/conjuncts.ts";
import { compile, type ProgramData } from "../../functions/evaluate/compile.ts";
import { columnsIn, type Expression, mayFail, partsOf, rewrite } from "../../functions/expression.ts";
import { foldConstants } from "../../functions/fold.ts";
import { constantOf } from "../../functions/types/constants.ts";
import { type Bounds, boundsOf } from "../../functions/types/exact-types.ts";
import { formOf } from "../../functions/types/form.ts";
import { BYTES, I64 } from "../../kernels/layout/storage.ts";
import type { Condition } from "./conditions.ts";

/** What `column <comparison> value` says of the column. */
const LIMITS: Readonly<Record<string, ((value: bigint) => Partial<Bounds>) | undefined>> = {
  eq: (value) => ({ least: value, greatest: value }),
  lt: (value) => ({ greatest: value - 1n }),
  le: (value) => ({ greatest: value }),
  gt: (value) => ({ least: value + 1n }),
  ge: (value) => ({ least: value }),
};

function limitIn(condition: Expression): { column: Member; limits: Partial<Bounds> } | undefined {
  if (condition.kind !== "call" || condition.inputs.length !== 2) return undefined;
  const [subject, bound] = condition.inputs;
  if (subject.kind !== "column" || bound.kind !== "constant" || typeof bound.value !== "bigint")
    return undefined;
  const limits = LIMITS[condition.operation]?.(bound.value);
  const hasKernel = formOf(subject.type) === I64 && widthOf(storageOf(subject)) >= 4;
  return limits && hasKernel ? { column: subject.column, limits } : undefined;
}

function narrowed(bounds: Bounds, { least, greatest }: Partial<Bounds>): Bounds {
  return {
    least: least !== undefined && least > bounds.least ? least : bounds.least,
    greatest: greatest !== undefined && greatest < bounds.greatest ? greatest : bounds.greatest,
  };
}

/** An entry of a dictionary may be in no row, so a condition that may fail is not tried on them. */
function onlyColumnOf(condition: Expression): Member | undefined {
  const columns = new Set(columnsIn(condition));
  return columns.size === 1 && !mayFail(condition) ? [...columns][0] : undefined;
}

function rejectsNull(condition: Expression): boolean {
  const onNull = foldConstants(
    rewrite(condition, (part) => (part.kind === "column" ? constantOf(part.type, null) : part)),
  );
  return onNull.kind === "constant" && onNull.value !== true;
}

function isCheap(condition: Expression): boolean {
  return !mayFail(condition) && partsOf(condition).every(({ type }) => formOf(type) !== BYTES);
}

/** The commonest conditions need no vectors: bounds on a number or a time, and any on codes. */
export function planConditions(
  conditions: readonly Expression[],
  input: Schema,
  placeOf: (column: Member) => number,
  data: ProgramData,
  byEntry: ByEntry,
): Condition[] {
  const ranges = new Map<Member, Bounds>();
  const onCodes: Condition[] = [];
  const others: Expression[] = [];
  const testCodes = (condition: Expression, column: Member | undefined): boolean => {
    const entries = column && input[placeOf(column)].dictionary?.entries.length;
    if (!column || !entries || !rejectsNull(condition)) return false;
    onCodes.push({ column: placeOf(column), entries, program: compile([condition], () => 0, data) });
    return true;
  };
  for (const condition of conditions.flatMap(conjunctsOf)) {
    const found = limitIn(condition);
    if (found)
      ranges.set(
        found.column,
        narrowed(ranges.get(found.column) ?? boundsOf(found.column.type), found.limits),
      );
    else if (!testCodes(condition, onlyColumnOf(condition))) others.push(condition);
  }
  // Codes rule out most rows of an OR over several columns, before their strings are compared.
  for (const condition of others.filter((other) => !mayFail(other))) {
    const coded = [...new Set(columnsIn(condition))].filter((column) => input[placeOf(column)].dictionary);
    for (const column of coded)
      for (const implied of impliedFor(new Set([column]), condition)) testCodes(implied, column);
  }
  const ofRows = others.map(byEntry.rewrite);
  const cheap = ofRows.filter(isCheap);
  return [
    ...[...ranges].map(([column, bounds]) => ({ column: placeOf(column), ...bounds })),
    ...onCodes,
    ...(cheap.length > 0 ? [{ program: compile([allOf(cheap)], placeOf, data), isGuarded: false }] : []),
    ...ofRows
      .filter((condition) => !isCheap(condition))
      .map((condition) => ({ program: compile([condition], placeOf, data), isGuarded: true })),
  ];
}
