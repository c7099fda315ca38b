// What the binders of this family make their functions with.

import type { DataType } from "../../../columns/types.ts";
import { kernelsOf } from "../../../generated/families/nested-kernels.ts";
import type { Binder, ScalarFunction } from "../../definition.ts";
import { describe, inTemplate } from "../../describe.ts";
import type { Call, Expression } from "../../expression.ts";
import { foldConstants } from "../../fold.ts";
import { callOf, defineOperation, wrongType } from "../../operation.ts";
import type { FunctionName } from "../../registry.ts";
import { bindCall } from "../../registry.ts";
import { literalOf } from "../../types/constants.ts";
import { isList } from "../../types/members.ts";
import { WIDEN, widen } from "../../types/widen.ts";

export function call(
  name: FunctionName,
  ...inputs: (Expression | number | boolean | string | null)[]
): Expression {
  return bindCall(
    name,
    inputs.map((input) => (typeof input === "object" && input ? input : literalOf(input))),
  );
}

export function asList(what: string, input: Expression): Expression {
  if (input.type.kind === "null") return widen(input, { kind: "list", item: input.type });
  if (isList(input)) return input;
  throw wrongType(what, "a list", input);
}

/** The same bytes as another type. */
export function retyped(input: Expression, type: DataType): Call {
  return callOf(WIDEN, type, [input], { detail: { isChecked: false }, template: "$0" });
}

const CHECK = defineOperation({
  name: "checkRows",
  spark: (_, { inputs: [value, isBad], fail }) =>
    `IF(${isBad} AND ${value} IS NOT NULL, ${fail("INVALID_INPUT")}, ${value})`,
  nulls: "decides",
  run({ machine, kernels, state, to, inputs: [value, isBad], rows }) {
    kernels.copyBytes(to.values, value.values, rows * to.width);
    kernels.bothOfBools(to.validity, value.validity, 0, rows);
    kernelsOf(machine).markTrueRows(state, isBad.values, isBad.validity, rows);
    return value.validity !== 0;
  },
});

/** The value, which fails with `INVALID_INPUT` where it `isBad` and not null. */
export function checked(what: string, value: Expression, isBad: Expression, needs: string): Expression {
  const known = foldConstants(isBad);
  if (known.kind === "constant" && !known.value) return value;
  return callOf(CHECK, value.type, [value, isBad], { mayFail: true, needs, template: inTemplate(what) });
}

const LONGEST_ARGUMENTS = 200;

/** An entry whose result reads in plans and errors as it was called, and not as what it is made of. */
export function entry(
  names: string,
  [least, most = least]: readonly number[],
  doc: string,
  bind: Binder,
  syntax?: string,
): ScalarFunction {
  return {
    names: names.split(" "),
    syntax,
    arity: [least, most],
    doc,
    bind(what, inputs, setting) {
      const result = bind(what, inputs, setting);
      if (result.kind !== "call" || inputs.includes(result)) return result;
      const shown = inputs
        .map(describe)
        .toSpliced(1, 0, ...(setting.lambda ? [describe(setting.lambda.body)] : []));
      return {
        ...result,
        template: inTemplate(
          `${names.split(" ").find((name) => /^\w/.test(name)) ?? what}(${shown.join(", ").slice(0, LONGEST_ARGUMENTS)})`,
        ),
      };
    },
  };
}
