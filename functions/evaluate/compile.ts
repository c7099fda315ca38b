// Compiles the expressions of one operator to a program: a flat list of steps, one for each distinct part.

import type { Member } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { pieceSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { describe } from "../describe.ts";
import type { Call, Expression } from "../expression.ts";
import { formOf } from "../types/exact-types.ts";
import { WIDEN } from "../types/widen.ts";
import { type DataRange, isMarked, type Program, type ProgramStep, valueBytes } from "./program.ts";

/** Longer data is not compared with other data, but only known again by its identity. */
const COMPARED_BYTES = 256;

/** The constants and tables of some programs. They are put into the pool once, and every job reads them. */
export class ProgramData {
  bytes = 0;
  readonly #ranges = new Map<string | Uint8Array, DataRange>();
  readonly #parts: [offset: number, part: Uint8Array][] = [];

  add(part: Uint8Array): DataRange {
    const key = part.length > COMPARED_BYTES ? part : Buffer.from(part).toString("latin1");
    let range = this.#ranges.get(key);
    if (range === undefined) {
      range = { offset: this.bytes, length: part.length };
      this.#ranges.set(key, range);
      this.#parts.push([this.bytes, part]);
      this.bytes += pieceSize(Math.max(part.length, 1));
    }
    return range;
  }

  store(machine: Machine, address: number): void {
    for (const [offset, part] of this.#parts) machine.bytes(address + offset, part.length).set(part);
  }
}

/** So many constants get a vector each, which is filled once a job. */
const MOST_KEPT_CONSTANTS = 64;

function keyOf(step: ProgramStep): string {
  return JSON.stringify(step, (name, value) => {
    if (name === "failing") return value?.type;
    return typeof value === "bigint" || typeof value === "number" ? String(value) : value;
  });
}

/** Equal parts become one step, in whatever branches they are. */
class Compiler {
  readonly steps: ProgramStep[] = [];
  readonly #known = new Map<string | Expression, number>();
  readonly #placeOf: (column: Member) => number;
  readonly #data: ProgramData;
  #constants = 0;

  constructor(placeOf: (column: Member) => number, data: ProgramData) {
    this.#placeOf = placeOf;
    this.#data = data;
  }

  add(expression: Expression): number {
    const step = this.#known.get(expression) ?? this.#addNew(expression);
    this.#known.set(expression, step);
    return step;
  }

  #addNew(expression: Expression): number {
    const form = formOf(expression.type);
    switch (expression.kind) {
      case "column": {
        const column = this.#placeOf(expression.column);
        return this.#share(`column ${column} ${form}`, () => ({ form, column }));
      }
      case "constant": {
        const constant = this.#data.add(valueBytes(expression.value, form));
        const isNull = expression.value === null;
        return this.#share(`constant ${constant.offset} ${form} ${isNull}`, () => {
          return { form, constant, isNull, isKept: isNull || this.#constants++ < MOST_KEPT_CONSTANTS };
        });
      }
      case "call":
        return this.#addCall(expression);
      case "map":
        throw new SpillwayError(
          "INTERNAL",
          "The caller's function was left in an expression for the kernels.",
        );
    }
  }

  #addCall(call: Call): number {
    const { operation, type, detail, needs } = call;
    const inputs: number[] = [];
    for (const input of call.inputs) inputs.push(this.add(input));
    if (operation === WIDEN.name && call.data === undefined) return inputs[0];
    const failing = call.mayFail
      ? { description: describe(call), type, inputTypes: call.inputs.map((input) => input.type), needs }
      : undefined;
    const hasMarks = call.mayFail || inputs.some((input) => isMarked(this.steps[input]));
    const data = call.data && this.#data.add(call.data);
    const lambda = call.lambda && {
      forms: call.lambda.parameters.map((parameter) => formOf(parameter.type)),
      spares: call.lambda.spares,
      program: compile([call.lambda.body], placesOf(call.lambda.parameters), this.#data),
    };
    const step = { form: formOf(type), operation, inputs, detail, data, failing, lambda, hasMarks };
    return this.#share(keyOf(step), () => step);
  }

  #share(key: string, make: () => ProgramStep): number {
    const index = this.#known.get(key) ?? this.steps.push(make()) - 1;
    this.#known.set(key, index);
    return index;
  }
}

/** Gives the place of each column among those of the selections that programs will read. */
export function placesOf(columns: readonly Member[]): (column: Member) => number {
  const places = new Map(columns.map((column, place) => [column, place]));
  return (column) => {
    const place = places.get(column);
    if (place === undefined)
      throw new SpillwayError("INTERNAL", `An expression's input lacks "${column.name}".`);
    return place;
  };
}

export function compile(
  expressions: readonly Expression[],
  placeOf: (column: Member) => number,
  data: ProgramData,
): Program {
  const compiler = new Compiler(placeOf, data);
  const results = expressions.map((expression) => compiler.add(expression));
  return { steps: compiler.steps, results };
}
