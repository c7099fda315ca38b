// Runs a program over a batch, in vectors of up to 8,192 rows: see kernels/layout/vectors.ts. Constants are repeated
// to fill a vector, so kernels need no loops for them. A vector whose strings do not fit on the heap is halved. In
// one of a single row, a step with no room gives null, and more memory is asked for only if the row reaches that
// step.

import { cellWidth, OFFSET_BYTES, readColumn } from "../../columns/batch.ts";
import {
  type PickedColumn,
  type RangeColumn,
  REF_BYTES,
  type SelectedColumn,
  type Selection,
  visitColumn,
} from "../../columns/selection.ts";
import { widthOf } from "../../columns/types.ts";
import { BYTES, FILTERED, SPAN_LENGTH } from "../../kernels/layout/batch.ts";
import {
  FAULT_MALFORMED,
  ROWS_PER_STEP,
  STATE_FAULTS,
  STATE_HAS_FAULTS,
  STATE_HEAP_END,
  STATE_HEAP_IS_FULL,
  STATE_HEAP_NEXT,
} from "../../kernels/layout/vectors.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, alignUp, arrayBytes } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import {
  type GivenVectors,
  type Invocation,
  type LambdaRunner,
  operationNamed,
  type Vector,
} from "../operation.ts";
import { type Form, WIDE_BYTES } from "../types/exact-types.ts";
import { type Cause, Faults } from "./faults.ts";
import {
  type CallStep,
  type ConstantStep,
  type DataRange,
  evaluatorBytes,
  type LambdaStep,
  type Program,
  type ProgramStep,
  SHARED_CONSTANT_VECTORS,
  SPARE_WIDTH,
  sharesVector,
} from "./program.ts";

// Loading a column into a vector. Narrow ones are widened, so that a kernel has one loop for each form.

interface Loading {
  readonly machine: Machine;
  readonly from: number;
  readonly rows: number;
  /** The vector's own room. */
  readonly to: Vector;
  /** Room for a value of up to 8 bytes a row. */
  readonly staging: number;
}

/** Gives where the values lie as a column stores them, or for strings their spans. */
type Located = Pick<Vector, "values" | "validity">;

function locateRange(
  { machine, from, rows, to }: Loading,
  { batch, column, start, storage }: RangeColumn,
): Located {
  const { kernels } = machine;
  const { validity, offsets, values } = readColumn(machine, batch, column);
  const first = start + from;
  if (validity !== 0) kernels.boolsOfBitmap(to.validity, validity, first, rows);
  if (storage === BYTES) kernels.spansOfOffsets(to.values, offsets + first * OFFSET_BYTES, values, rows);
  return {
    values: storage === BYTES ? to.values : values + first * widthOf(storage),
    validity: validity && to.validity,
  };
}

function locatePicked({ machine, from, rows, to, staging }: Loading, picked: PickedColumn): Located {
  const { kernels } = machine;
  const { table, column, storage } = picked;
  const refs = picked.refs + from * REF_BYTES;
  const source = [table.sources, table.rowBits, refs, rows] as const;
  const hasNulls =
    visitColumn(machine, table, column, storage) && kernels.gatherValidity(staging, ...source) > 0;
  if (hasNulls) kernels.boolsOfBitmap(to.validity, staging, 0, rows);
  const values = storage === to.form ? to.values : staging;
  if (storage === BYTES) kernels.spansOfRefs(values, ...source);
  else if (picked.order === FILTERED)
    kernels.gatherFiltered(values, widthOf(storage), table.sources, refs, rows);
  else kernels.gatherFixed(values, widthOf(storage), ...source);
  return { values, validity: hasNulls ? to.validity : 0 };
}

/** Values that are consecutive and in the right form are used where they lie. Codes stay so if an integer is wanted. */
export function loadColumn(loading: Loading, selected: SelectedColumn): Located {
  const { machine, rows, to } = loading;
  const located = "refs" in selected ? locatePicked(loading, selected) : locateRange(loading, selected);
  const { storage, decode } = selected;
  if (storage === to.form) return located;
  if (decode && to.form === BYTES)
    machine.kernels.spansOfCodes(to.values, located.values, storage, decode.batch, rows);
  else machine.kernels.widenToVector(to.values, located.values, storage, rows);
  return { values: to.values, validity: located.validity };
}

// Running the steps.

/** What the programs of one operator have in common. */
export interface Setting {
  /** The address of their `ProgramData`. */
  readonly data: number;
  readonly vectorRows: number;
}

/** Thrown inside a job when the strings that one row needs do not fit in its scratch. */
export class HeapTooSmall extends Error {}

type PreparedLambda = LambdaRunner & { prepare(): void };

type Register = { -readonly [Part in keyof Vector]: Vector[Part] };

/** A step, with everything looked up that is the same for each vector. */
type Action = (rows: number, selection: Selection | GivenVectors, from: number) => void;

/** A row is null if it is in `own` or in any input. One input's validity serves as it is. */
function validityOfAll({ kernels, inputs, to, rows }: Invocation<unknown>, own: number): number {
  let validity = own;
  for (const input of inputs) {
    if (input.validity === 0 || input.validity === validity) continue;
    if (validity !== 0) kernels.bothOfBools(to.validity, validity, input.validity, rows);
    validity = validity === 0 ? input.validity : to.validity;
  }
  return validity;
}

/** Runs a program over a selection, a vector at a time. */
export class Evaluator {
  /** For each of the program's expressions. They hold the rows of the last `evaluate`. */
  readonly results: readonly Vector[];
  readonly #machine: Machine;
  readonly #setting: Setting;
  readonly #actions: Action[] = [];
  /** For each step, where its values are now: in its own room, or in a batch. */
  readonly #registers: Vector[] = [];
  readonly #constants: { readonly step: ConstantStep; readonly register: Register }[] = [];
  readonly #faults: Faults;
  readonly #state: number;
  readonly #spare: number;
  readonly #staging: number;
  /** The steps that had no room on the heap, in a vector of one row. */
  readonly #oversized = new Set<number>();
  #heap: Extent;
  #mostRows: number;
  #preparedRows = 0;
  #sharedReads = 0;

  /** @param scratch at least what `evaluatorRoom` gives */
  constructor(machine: Machine, program: Program, setting: Setting, scratch: Extent) {
    const { vectorRows } = setting;
    const arena = new Arena(scratch);
    const take = (width: number): number => arena.take(arrayBytes(vectorRows, width));
    this.#machine = machine;
    this.#setting = setting;
    this.#mostRows = vectorRows;
    this.#state = arena.take(STATE_FAULTS + vectorRows);
    this.#spare = take(1);
    this.#staging = take(cellWidth(BYTES));
    const { steps } = program;
    const shared = Array.from({ length: steps.some(sharesVector) ? SHARED_CONSTANT_VECTORS : 0 }, () =>
      take(WIDE_BYTES),
    );
    for (const [index, step] of steps.entries()) {
      if (sharesVector(step)) {
        this.#registers.push(this.#sharing(step, shared));
        continue;
      }
      const { form } = step;
      const width = cellWidth(form);
      const room = { form, width, values: take(width), validity: take(1) };
      const register = { form, width, values: room.values, validity: room.validity };
      this.#registers.push(register);
      if ("constant" in step) this.#constants.push({ step, register });
      else if ("column" in step) this.#actions.push(this.#loading(step.column, room, register));
      else
        this.#actions.push(
          this.#calling(index, step, room, register, step.lambda && this.#lambda(index, step.lambda, arena)),
        );
    }
    this.results = program.results.map((step) => this.#registers[step]);
    this.#faults = new Faults(machine, program, this.#registers, () => take(1));
    this.#heap = arena.rest;
    this.prepare(vectorRows);
  }

  /** For a selection of at most `rows`, once anything else has used the scratch. */
  prepare(rows: number): void {
    this.#preparedRows = Math.min(alignUp(rows, ROWS_PER_STEP), this.#setting.vectorRows);
    for (const { step, register } of this.#constants) this.#keep(step, register);
    this.#faults.forget();
    this.#clearState();
  }

  /** Computes as many rows from `from` on as a vector and the heap hold, and returns how many. */
  evaluate(selection: Selection, from: number): number {
    const rows = this.#evaluateSome(selection, from);
    if (rows === 0) throw new HeapTooSmall();
    return rows;
  }

  #evaluateSome(selection: Selection | GivenVectors, from: number): number {
    for (;;) {
      const rows = Math.min(selection.rows - from, this.#mostRows);
      if (this.#tryEvaluate(selection, from, rows)) {
        const heapUsed = this.#machine.getU32(this.#state + STATE_HEAP_NEXT) - this.#heap.address;
        if (heapUsed < this.#heap.size / 4)
          this.#mostRows = Math.min(2 * this.#mostRows, this.#setting.vectorRows);
        return rows;
      }
      this.#faults.forget();
      this.#clearState();
      if (rows === 1) return 0;
      this.#mostRows = Math.ceil(rows / 2);
    }
  }

  #clearState(): void {
    this.#machine.kernels.fillBytes(this.#state, 0, STATE_FAULTS + this.#setting.vectorRows);
  }

  #repeat(form: Form, { offset, length }: DataRange, values: number): number {
    const machine = this.#machine;
    const { data } = this.#setting;
    if (form === BYTES) {
      machine.setU32(values, data + offset);
      machine.setU32(values + SPAN_LENGTH, length);
    } else {
      machine.kernels.copyBytes(values, data + offset, length);
    }
    machine.kernels.repeatInVector(values, cellWidth(form), this.#preparedRows);
    return values;
  }

  #keep({ constant, isNull }: ConstantStep, register: Register): void {
    this.#repeat(register.form, constant, register.values);
    if (isNull) this.#machine.kernels.fillBytes(register.validity, 0, this.#setting.vectorRows);
    else register.validity = 0;
  }

  /** Whenever it is read, the constant takes the next of the shared vectors. */
  #sharing({ form, constant }: ProgramStep & ConstantStep, shared: readonly number[]): Vector {
    const repeat = (): number => this.#repeat(form, constant, shared[this.#sharedReads++ % shared.length]);
    return {
      form,
      width: cellWidth(form),
      get values() {
        return repeat();
      },
      validity: 0,
      isShared: true,
    };
  }

  #tryEvaluate(selection: Selection | GivenVectors, from: number, rows: number): boolean {
    const machine = this.#machine;
    machine.setU32(this.#state + STATE_HEAP_NEXT, this.#heap.address);
    machine.setU32(this.#state + STATE_HEAP_END, this.#heap.address + this.#heap.size);
    if (this.#oversized.size > 0) this.#oversized.clear();
    for (const action of this.#actions) {
      action(rows, selection, from);
      if (machine.getU32(this.#state + STATE_HEAP_IS_FULL) !== 0) return false;
    }
    if (this.#oversized.size > 0 && this.#faults.reachesAny(this.#oversized, this.#spare)) return false;
    this.#faults.raise(rows, this.#spare);
    return true;
  }

  #loading(column: number, to: Vector, register: Register): Action {
    return (rows, selection, from) => {
      if ("vectors" in selection) {
        const { values, validity, width } = selection.vectors[column];
        register.values = values + from * width;
        register.validity = validity && validity + from;
        return;
      }
      const loaded = loadColumn(
        { machine: this.#machine, from, rows, to, staging: this.#staging },
        selection.columns[column],
      );
      register.values = loaded.values;
      register.validity = loaded.validity;
    };
  }

  /** It has an evaluator of its own, whose heap is lent by its operation. */
  #lambda(index: number, { forms, spares, program }: LambdaStep, arena: Arena): PreparedLambda {
    const machine = this.#machine;
    const { vectorRows } = this.#setting;
    const take = (width: number): number => arena.take(arrayBytes(vectorRows, width));
    const size = evaluatorBytes(program, vectorRows);
    const inner = new Evaluator(machine, program, this.#setting, { address: arena.take(size), size });
    const owners = take(REF_BYTES);
    const causes = new Map<number, Cause>();
    let first = 0;
    inner.#faults.report = (item, cause) => {
      const row = machine.getU32(owners + (first + item) * REF_BYTES);
      if (!causes.has(row)) causes.set(row, cause);
      machine.view.setUint8(this.#state + STATE_FAULTS + row, FAULT_MALFORMED);
      machine.setU32(this.#state + STATE_HAS_FAULTS, 1);
    };
    return {
      parameters: forms.map((form) => ({
        form,
        width: cellWidth(form),
        values: take(cellWidth(form)),
        validity: take(1),
      })),
      owners,
      spares: Array.from({ length: spares }, () => take(SPARE_WIDTH)),
      mostItems: vectorRows,
      result: inner.results[0],
      prepare: () => {
        causes.clear();
        this.#faults.causes.set(index, causes);
        inner.prepare(vectorRows);
      },
      evaluate: (items, from, heap) => {
        first = from;
        inner.#heap = heap;
        const count = inner.#evaluateSome(items, from);
        if (count === 0) machine.setU32(this.#state + STATE_HEAP_IS_FULL, 1);
        return count;
      },
    };
  }

  #calling(index: number, step: CallStep, to: Vector, register: Register, lambda?: PreparedLambda): Action {
    const machine = this.#machine;
    const { run, nulls } = operationNamed(step.operation);
    const invocation = {
      machine,
      kernels: machine.kernels,
      state: this.#state,
      rows: 0,
      inputs: step.inputs.map((input) => this.#registers[input]),
      to,
      spare: this.#spare,
      detail: step.detail,
      data: step.data ? this.#setting.data + step.data.offset : 0,
      lambda,
    };
    return (rows) => {
      invocation.rows = rows;
      lambda?.prepare();
      const heapNext = machine.getU32(this.#state + STATE_HEAP_NEXT);
      const own = run(invocation) !== false && nulls !== undefined ? to.validity : 0;
      register.validity = nulls === "decides" ? own : validityOfAll(invocation, own);
      const isWhole = machine.getU32(this.#state + STATE_HEAP_IS_FULL) === 0;
      if (!isWhole && rows === 1) {
        // It may be in a branch that the row does not take, so it is null until that is known.
        this.#oversized.add(index);
        machine.kernels.fillBytes(to.values, 0, to.width);
        machine.kernels.fillBytes(to.validity, 0, 1);
        register.validity = to.validity;
        machine.kernels.fillBytes(this.#state + STATE_FAULTS, 0, 1);
        machine.setU32(this.#state + STATE_HAS_FAULTS, 0);
        machine.setU32(this.#state + STATE_HEAP_IS_FULL, 0);
        machine.setU32(this.#state + STATE_HEAP_NEXT, heapNext);
      }
      if (!isWhole || machine.getU32(this.#state + STATE_HAS_FAULTS) === 0) return;
      this.#faults.keep(index, step, this.#state, rows);
      machine.kernels.fillBytes(this.#state + STATE_FAULTS, 0, this.#setting.vectorRows);
      machine.setU32(this.#state + STATE_HAS_FAULTS, 0);
    };
  }
}

/** The evaluators of one task, which take turns in its scratch. Making one costs more than a small batch does. */
export class Evaluators {
  readonly #machine: Machine;
  readonly #known = new Map<Program, Extent & { readonly evaluator: Evaluator }>();

  constructor(machine: Machine) {
    this.#machine = machine;
  }

  /** For a selection of at most `rows`. */
  prepare(program: Program, setting: Setting, { address, size }: Extent, rows: number): Evaluator {
    let known = this.#known.get(program);
    if (known?.address === address && known.size === size) known.evaluator.prepare(rows);
    else {
      known = { address, size, evaluator: new Evaluator(this.#machine, program, setting, { address, size }) };
      this.#known.set(program, known);
    }
    return known.evaluator;
  }
}

/**
 * Lists at `to` the rows for which the evaluator's one result is true, and returns how many there are. A row
 * is listed by its item of `refs`, which may be `to` itself, or without those by its place in the selection.
 */
export function filterRows(
  machine: Machine,
  evaluator: Evaluator,
  selection: Selection,
  to: number,
  refs = 0,
): number {
  let count = 0;
  for (let from = 0; from < selection.rows; ) {
    const rows = evaluator.evaluate(selection, from);
    const [{ values, validity }] = evaluator.results;
    count += machine.kernels.listTrueRows(to + count * REF_BYTES, refs, from, values, validity, rows);
    from += rows;
  }
  return count;
}
