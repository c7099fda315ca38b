import type { Expression } from "../../../functions/expression.ts";
import { functionNamed } from "../../../functions/names.ts";
import type { CallSetting } from "../../../functions/operation.ts";
import { applyFunction } from "../../../functions/registry.ts";
import { applyAt, type Binding } from "./statement.ts";
import { typeNamed } from "./types.ts";

/** Calls one of SQL's scalar functions or operators. By default, errors name it as an operator. */
export function callFunction(
  binding: Binding,
  at: number,
  name: string,
  inputs: readonly Expression[],
  what = name.toUpperCase().replace("CASE OF", "CASE"),
  setting?: Omit<CallSetting, "now">,
): Expression {
  const definition = functionNamed(name);
  if (definition === undefined || "plan" in definition || "define" in definition)
    throw binding.sql.unsupported(at, `The operator ${what}`);
  return applyAt(binding, at, inputs, () =>
    applyFunction(definition, what, inputs, {
      now: binding.context.now,
      typeNamed: (text) => typeNamed(binding.sql, at, text),
      ...setting,
    }),
  );
}
