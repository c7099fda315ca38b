import { SpillwayError } from "../errors/spillway-error.ts";
import { KiB } from "../memory/sizes.ts";
import { PLANNING_BYTES, withPlanningMemory } from "../runtime/planning-memory.ts";
import { AND, OR } from "./branching.ts";
import { compile, ProgramData, placesOf } from "./evaluate/compile.ts";
import { Evaluator, HeapTooSmall } from "./evaluate/evaluator.ts";
import { evaluatorRoom } from "./evaluate/program.ts";
import { readValue } from "./evaluate/values.ts";
import { type Call, type Expression, rewrite } from "./expression.ts";
import { constantOf } from "./types/constants.ts";

/** By the kernels that would have computed it for each row, so that folding cannot change a result. */
function evaluated(call: Call): Expression {
  const data = new ProgramData();
  const program = compile([call], placesOf([]), data);
  const { vectorRows, bytes } = evaluatorRoom([program], KiB);
  if (data.bytes + bytes > PLANNING_BYTES / 2) return call;
  try {
    return withPlanningMemory((machine, arena) => {
      const address = arena.take(data.bytes);
      data.store(machine, address);
      const evaluator = new Evaluator(machine, program, { data: address, vectorRows }, arena.rest);
      evaluator.evaluate({ rows: 1, columns: [] }, 0);
      return constantOf(call.type, readValue(machine, evaluator.results[0], 0));
    });
  } catch (thrown) {
    // It is an error only if a row gets to it.
    if (thrown instanceof SpillwayError || thrown instanceof HeapTooSmall) return call;
    throw thrown;
  }
}

/** @param failed the calls of constants that have no value, which a branch around them may still pass by */
function foldCall(call: Call, failed: Set<Expression>): Expression {
  if (call.inputs.every((input) => input.kind === "constant" || failed.has(input))) {
    const result = evaluated(call);
    if (result === call) failed.add(call);
    return result;
  }
  if (call.operation !== AND.name && call.operation !== OR.name) return call;
  const index = call.inputs.findIndex((input) => input.kind === "constant" && input.value !== null);
  const known = call.inputs[index];
  if (known?.kind !== "constant") return call;
  return known.value === (call.operation === OR.name) ? known : call.inputs[1 - index];
}

/** Computes the parts that no column goes into. One that fails is left as it is. */
export function foldConstants(expression: Expression): Expression {
  const failed = new Set<Expression>();
  return rewrite(expression, (part) => (part.kind === "call" ? foldCall(part, failed) : part));
}
