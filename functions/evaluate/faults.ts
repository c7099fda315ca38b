// Tells which rows fail a query. A marked row does if it is reached and not null, so the usual case pays nothing for
// that rule. The ranges of its types tell whether a call can fail at all. Others are not checked, and the optimizer
// may move them.

import { typeName } from "../../columns/type-names.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import {
  FAULT_DIVISION_BY_ZERO,
  FAULT_MALFORMED,
  FAULT_RAISED,
  FAULT_REFUSED,
  MARK_REACHED,
  WHERE_ANY,
} from "../../kernels/layout/vectors.ts";
import type { Machine } from "../../runtime/machine.ts";
import { describeValue } from "../describe.ts";
import type { Value } from "../expression.ts";
import { operationNamed, type Vector } from "../operation.ts";
import { type CallStep, type Failing, isMarked, type Program, readValue } from "./program.ts";

/** More than an error shows of a value. */
const SHOWN_BYTES = 256;

/** @param reason a `FAULT_` of kernels/layout/vectors.ts */
function faultError(
  { description, type, inputTypes, needs }: Failing,
  detail: unknown,
  reason: number,
  inputs: readonly Value[],
): SpillwayError {
  if (reason === FAULT_REFUSED)
    return new SpillwayError(
      "INVALID_QUERY",
      typeof detail === "string" ? detail : (detail as { refusal: string }).refusal,
    );
  if (reason === FAULT_RAISED) return new SpillwayError("INVALID_INPUT", String(inputs[0]));
  const values = inputs.map((value, index) => describeValue(value, inputTypes[index])).join(" and ");
  const leaveOut = "Filter such rows out, or guard the expression with when() or SQL's CASE.";
  if (needs) return new SpillwayError("INVALID_INPUT", `${description} needs ${needs}. ${leaveOut}`);
  if (reason === FAULT_DIVISION_BY_ZERO)
    return new SpillwayError("OVERFLOW", `${description} divides by zero, for ${values}. ${leaveOut}`);
  if (reason === FAULT_MALFORMED)
    return new SpillwayError("INVALID_INPUT", `${description} has no result for ${values}. ${leaveOut}`);
  const remedy = "Use cast() to a wider type, or filter such rows out.";
  return new SpillwayError(
    "OVERFLOW",
    `${description} does not fit ${typeName(type)}, for ${values}. ${remedy}`,
  );
}

/** Makes a fault's error, which few of those in a lambda come to need. */
export type Cause = () => SpillwayError;

/**
 * Kernels compute every row, and mark those that they could not. Such a fault counts only if a result depends on
 * that row of the step, through any of its uses. That is worked out backwards, and only for a vector with faults.
 */
export class Faults {
  readonly #machine: Machine;
  readonly #program: Program;
  readonly #vectors: readonly Vector[];
  /** For each step that has them: see `MARK_REACHED` in kernels/layout/vectors.ts. */
  readonly #marks: readonly number[];
  /** The steps that have faults in this vector, in their order. */
  readonly #faulty = new Map<number, CallStep & { readonly failing: Failing }>();
  /** For each step that has a lambda: by row, the first fault among its items. */
  readonly causes = new Map<number, Map<number, Cause>>();
  /** Is told of each fault that counts. */
  report = (_row: number, cause: Cause): void => {
    throw cause();
  };

  constructor(machine: Machine, program: Program, vectors: readonly Vector[], takeMarks: () => number) {
    this.#machine = machine;
    this.#program = program;
    this.#vectors = vectors;
    this.#marks = program.steps.map((step) => (isMarked(step) ? takeMarks() : 0));
  }

  /** Keeps those that a step has just left in the state. */
  keep(index: number, step: CallStep, state: number, rows: number): void {
    const { failing } = step;
    const { validity } = this.#vectors[index];
    if (failing && this.#machine.kernels.markValidFaults(this.#marks[index], state, validity, rows))
      this.#faulty.set(index, { ...step, failing });
  }

  forget(): void {
    this.#faulty.clear();
  }

  /** Reports those that count, once every step has run. `spare` is a vector of bools. */
  raise(rows: number, spare: number): void {
    if (this.#faulty.size === 0) return;
    const machine = this.#machine;
    this.#markReached(rows, spare);
    for (const [index, { failing, detail, inputs }] of this.#faulty) {
      const marks = machine.bytes(this.#marks[index], rows);
      for (let row = machine.kernels.firstReachedFault(this.#marks[index], rows); row < rows; row++) {
        const reason = marks[row] - MARK_REACHED;
        if (reason <= 0) continue;
        const inner = this.causes.get(index)?.get(row);
        const values = inner
          ? []
          : inputs.map((input) => readValue(machine, this.#vectors[input], row, SHOWN_BYTES));
        this.report(row, inner ?? (() => faultError(failing, detail, reason, values)));
      }
    }
    this.forget();
  }

  /** Whether a result depends on any of these steps, in a vector of one row. They need have no marks. */
  reachesAny(wanted: ReadonlySet<number>, spare: number): boolean {
    const { kernels, view } = this.#machine;
    const { steps, results } = this.#program;
    const is = (index: number, where: number): boolean => {
      view.setUint8(spare, MARK_REACHED);
      kernels.keepReached(spare, where, this.#vectors[index].values, this.#vectors[index].validity, 1);
      return view.getUint8(spare) !== 0;
    };
    const reached = new Set(results);
    for (const index of reached) {
      if (wanted.has(index)) return true;
      const step = steps[index];
      if (!("inputs" in step)) continue;
      const { guard } = operationNamed(step.operation);
      for (let place = 0; place < step.inputs.length; place++) {
        const input = step.inputs[place];
        reached.add(input);
        if (!guard || place === step.inputs.length - 1) continue;
        if (guard.takes !== undefined) place++;
        if (guard.takes !== undefined && is(input, guard.takes)) reached.add(step.inputs[place]);
        if (!is(input, guard.goesOn)) break;
      }
    }
    return false;
  }

  #markReached(rows: number, spare: number): void {
    const { kernels } = this.#machine;
    // Only the steps from a fault up to the results matter.
    const above = new Map<number, CallStep>();
    for (const [index, step] of this.#program.steps.entries()) {
      if (!("inputs" in step)) continue;
      const isFaulty = this.#faulty.has(index);
      if (!isFaulty && !step.inputs.some((input) => above.has(input))) continue;
      if (!isFaulty) kernels.fillBytes(this.#marks[index], 0, rows);
      above.set(index, step);
    }
    const reach = (index: number, where = WHERE_ANY, values = 0, validity = 0): void => {
      if (above.has(index)) kernels.addReached(this.#marks[index], spare, where, values, validity, rows);
    };
    kernels.fillBytes(spare, MARK_REACHED, rows);
    for (const result of this.#program.results) reach(result);
    for (const [index, { operation, inputs }] of [...above].reverse()) {
      const { guard } = operationNamed(operation);
      kernels.copyBytes(spare, this.#marks[index], rows);
      for (let place = 0; place < inputs.length; place++) {
        reach(inputs[place]);
        if (!guard || place === inputs.length - 1) continue;
        const { values, validity } = this.#vectors[inputs[place]];
        if (guard.takes !== undefined) reach(inputs[++place], guard.takes, values, validity);
        kernels.keepReached(spare, guard.goesOn, values, validity, rows);
      }
    }
  }
}
