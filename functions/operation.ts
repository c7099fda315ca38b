// Operations and functions. A function is one entry, with its names, its arity, its line of documentation and a
// binder. That checks its types and builds calls of operations: each is a kernel or two, and is defined beside it.

import type { DataType } from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { Extent } from "../memory/free-list.ts";
import type { Kernels, Machine } from "../runtime/machine.ts";
import { describeTyped } from "./describe.ts";
import type { Call, Expression, Lambda } from "./expression.ts";
import type { Spelling } from "./spark-spelling.ts";
import type { Form } from "./types/exact-types.ts";

/** The addresses of a vector: see kernels/layout/vectors.ts. */
export interface Vector {
  readonly form: Form;
  /** Of one value, in bytes. */
  readonly width: number;
  /** Read it as it is used: a constant's address may last only until a few others have been read. */
  readonly values: number;
  readonly validity: number;
  /** It is such a constant. */
  readonly isShared?: boolean;
}

/** A call's lambda, in a job. It is computed for a vector of items at a time. */
export interface LambdaRunner {
  /** Room for each parameter. */
  readonly parameters: readonly Vector[];
  /** For each item, in 32 bits, the row that it is of. A fault in the item becomes that row's. */
  readonly owners: number;
  readonly spares: readonly number[];
  readonly mostItems: number;
  readonly result: Vector;
  /** Computes some items from `from` on, and says how many. At 0 the call's heap has been marked as full. */
  evaluate(items: GivenVectors, from: number, heap: Extent): number;
}

export interface GivenVectors {
  readonly rows: number;
  readonly vectors: readonly Vector[];
}

/** One call of an operation, in a job. */
export interface Invocation<Detail> {
  readonly machine: Machine;
  readonly kernels: Kernels;
  /** Where kernels mark faults and put new strings. */
  readonly state: number;
  readonly rows: number;
  readonly inputs: readonly Vector[];
  /** Both of its vectors are the operation's to fill. */
  readonly to: Vector;
  /** A vector of bools for the operation's own use. */
  readonly spare: number;
  readonly detail: Detail;
  /** The address of the call's `data`. */
  readonly data: number;
  readonly lambda?: LambdaRunner | undefined;
}

/** Which rows of its inputs count, each as a `WHERE_` of kernels/layout/vectors.ts. The others raise no faults. */
interface Guard {
  /** The rows of an input that go on to the later ones. */
  readonly goesOn: number;
  /** Set if inputs are conditions and results in turn: the rows of a condition that go to its result. */
  readonly takes?: number;
}

/** What a call does to vectors. */
export interface Operation<Detail = undefined> {
  readonly name: string;
  /**
   * By default a row is null if any input is. With "adds" it is also null if `run` says so in `to.validity`.
   * With "decides" only then, and `run` may return false to say that no row is null.
   */
  readonly nulls?: "adds" | "decides";
  /** It works on the heap, though it gives no strings. */
  readonly usesHeap?: boolean;
  readonly guard?: Guard;
  readonly spark?: Spelling<Detail> | undefined;
  run(invocation: Invocation<Detail>): unknown;
}

/** In a worker, the script of a family adds its own to these. */
export const OPERATIONS = new Map<string, Operation<unknown>>();

/** Programs are plain data, so a job finds each operation by its name. Workers load registry.ts to know them all. */
export function defineOperation<Detail = undefined>(operation: Operation<Detail>): Operation<Detail> {
  if (OPERATIONS.has(operation.name))
    throw new SpillwayError("INTERNAL", `Two operations are named "${operation.name}".`);
  OPERATIONS.set(operation.name, operation);
  return operation;
}

export function operationNamed(name: string): Operation<unknown> {
  const operation = OPERATIONS.get(name);
  if (operation) return operation;
  throw new SpillwayError("INTERNAL", `There is no operation "${name}".`);
}

type Particulars<Detail> = Partial<Pick<Call, "data" | "lambda" | "needs" | "mayFail" | "template">> &
  ([Detail] extends [undefined] ? { readonly detail?: undefined } : { readonly detail: Detail });

export function callOf<Detail>(
  { name }: Operation<Detail>,
  type: DataType,
  inputs: readonly Expression[],
  particulars: Particulars<Detail>,
): Call {
  return { kind: "call", operation: name, type, inputs, mayFail: false, ...particulars };
}

/** Whether it is null wherever one of its inputs is. */
export function isStrict({ operation }: Call): boolean {
  return operationNamed(operation).nulls !== "decides";
}

// Functions, which queries name. Their binders make them of operations.

/** Its body may read any columns beside its parameters. */
export type WrittenLambda = Pick<Lambda, "parameters" | "body">;

/** What a call has beside its inputs. */
export interface CallSetting {
  /** Gives the same throughout a run. */
  readonly now: () => Date;
  /** For each input, the name that it was given, as in `struct_pack(a := 1)`. */
  readonly names?: readonly (string | undefined)[] | undefined;
  /** The lambda among its arguments, which is not one of its inputs. */
  readonly lambda?: WrittenLambda | undefined;
  /** Reads a type's name as SQL has it. Without this, names are the builder's. */
  readonly typeNamed?: (name: string) => DataType;
}

/** Checks the types of a function's inputs, and makes it of operations. `what` names it in errors, as "add()" or "+". */
export type Binder = (what: string, inputs: readonly Expression[], setting: CallSetting) => Expression;

export interface Definition {
  /** What SQL and `call()` know it by, in lower case. The first is its own. Operators are named as the parser does. */
  readonly names: readonly string[];
  /** How it is written, if its first name is that of an operator. */
  readonly syntax?: string | undefined;
  /** The fewest and the most inputs. */
  readonly arity: readonly [least: number, most: number];
  /** Its line in the list of functions. */
  readonly doc: string;
}

export interface ScalarFunction extends Definition {
  /** The builder's method that is this function, if there is one. */
  readonly method?: string;
  readonly bind: Binder;
}

/** @param wanted completes "add() needs …" */
export function wrongType(what: string, wanted: string, given: Expression, remedy = ""): SpillwayError {
  return new SpillwayError(
    "INVALID_QUERY",
    `${what} needs ${wanted}, not ${describeTyped(given)}.${remedy && ` ${remedy}`}`,
  );
}
