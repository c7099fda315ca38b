import type { Member } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { pieceSize } from "../../memory/arena.ts";
import type { Machine } from "../../runtime/machine.ts";
import { describe } from "../describe.ts";
import type { Call, Expression } from "../expression.ts";
import { operationNamed } from "../operation.ts";
import { formOf } from "../types/form.ts";
import { WIDEN } from "../types/widen.ts";
import type { DataRange, Program, Step, StepGuard } from "./program.ts";
import { valueBytes } from "./values.ts";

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

/** The guards of a branch, and the steps that were made inside it. */
interface Branch {
  /** Worked out only for a step that may fail, since each of many branches has all the earlier ones. */
  readonly guards: () => StepGuard[];
  readonly outer: Branch | undefined;
  readonly known: Map<string | Expression, number>;
}

function once<Result>(make: () => Result): () => Result {
  let made: Result | undefined;
  return () => (made ??= make());
}

function lookUp(branch: Branch | undefined, key: string | Expression): number | undefined {
  for (let at = branch; at; at = at.outer) if (at.known.has(key)) return at.known.get(key);
  return undefined;
}

function keyOf(step: Step): string {
  return JSON.stringify(step, (name, value) => {
    if (name === "failing") return value?.type;
    return typeof value === "bigint" || typeof value === "number" ? String(value) : value;
  });
}

/** Equal parts become one step. One that may fail is shared only with the branches inside its own. */
class Compiler {
  readonly steps: Step[] = [];
  readonly top: Branch = { guards: () => [], outer: undefined, known: new Map() };
  readonly #placeOf: (column: Member) => number;
  readonly #data: ProgramData;

  constructor(placeOf: (column: Member) => number, data: ProgramData) {
    this.#placeOf = placeOf;
    this.#data = data;
  }

  add(expression: Expression, branch: Branch): number {
    const step = lookUp(branch, expression) ?? this.#addNew(expression, branch);
    branch.known.set(expression, step);
    return step;
  }

  #addNew(expression: Expression, branch: Branch): number {
    const form = formOf(expression.type);
    switch (expression.kind) {
      case "column":
        return this.#share({ form, column: this.#placeOf(expression.column) }, this.top);
      case "constant": {
        const constant = this.#data.add(valueBytes(expression.value, form));
        return this.#share({ form, constant, isNull: expression.value === null }, this.top);
      }
      case "call":
        return this.#addCall(expression, branch);
      case "map":
        throw new SpillwayError(
          "INTERNAL",
          "The caller's function was left in an expression for the kernels.",
        );
    }
  }

  #addCall(call: Call, branch: Branch): number {
    const { operation, type, detail } = call;
    const { guardsOf } = operationNamed(operation);
    const inputs: number[] = [];
    for (const [place, input] of call.inputs.entries()) {
      const guards = once((): StepGuard[] => [
        ...branch.guards(),
        ...(guardsOf?.(place) ?? []).map(({ input: index, where }) => ({ step: inputs[index], where })),
      ]);
      inputs.push(
        this.add(input, guardsOf && place > 0 ? { guards, outer: branch, known: new Map() } : branch),
      );
    }
    if (operation === WIDEN.name && call.data === undefined) return inputs[0];
    const failing = call.mayFail
      ? {
          guards: branch.guards(),
          description: describe(call),
          type,
          inputTypes: call.inputs.map((input) => input.type),
        }
      : undefined;
    const data = call.data && this.#data.add(call.data);
    return this.#share(
      { form: formOf(type), operation, inputs, detail, data, failing },
      failing ? branch : this.top,
    );
  }

  #share(step: Step, branch: Branch): number {
    const key = keyOf(step);
    const index = lookUp(branch, key) ?? this.steps.push(step) - 1;
    branch.known.set(key, index);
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
  const results = expressions.map((expression) => compiler.add(expression, compiler.top));
  return { steps: compiler.steps, results };
}
