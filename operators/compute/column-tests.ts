import { storageOf, widthOf } from "../../columns/storage.ts";
import type { Member, Schema } from "../../columns/types.ts";
import { compile, type ProgramData } from "../../functions/evaluate/compile.ts";
import { columnsIn, type Expression, mayFail, rewrite } from "../../functions/expression.ts";
import { foldConstants } from "../../functions/fold.ts";
import { constantOf } from "../../functions/types/constants.ts";
import { type Bounds, boundsOf } from "../../functions/types/exact-types.ts";
import { formOf } from "../../functions/types/form.ts";
import { I64 } from "../../kernels/layout/storage.ts";
import type { ColumnTest } from "./test-columns.ts";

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

/** Takes out the commonest conditions, which need no vectors: bounds on a number or a time, and any on codes. */
export function takeColumnTests(
  conditions: readonly Expression[],
  input: Schema,
  placeOf: (column: Member) => number,
  data: ProgramData,
): { tests: ColumnTest[]; others: Expression[] } {
  const located = (column: Member): Pick<ColumnTest, "column" | "width"> => ({
    column: placeOf(column),
    width: widthOf(storageOf(input[placeOf(column)])),
  });
  const ranges = new Map<Member, Bounds>();
  const tests: ColumnTest[] = [];
  const others: Expression[] = [];
  for (const condition of conditions) {
    const found = limitIn(condition);
    const column = onlyColumnOf(condition);
    if (found)
      ranges.set(
        found.column,
        narrowed(ranges.get(found.column) ?? boundsOf(found.column.type), found.limits),
      );
    else if (column && input[placeOf(column)].dictionary && rejectsNull(condition))
      tests.push({ ...located(column), program: compile([condition], () => 0, data) });
    else others.push(condition);
  }
  for (const [column, bounds] of ranges) tests.push({ ...located(column), ...bounds });
  return { tests, others };
}
