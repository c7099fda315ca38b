import { allOf, anyOf } from "../conjuncts.ts";
import { callOf } from "../operation.ts";
import { COALESCE, IS_NOT_NULL, IS_NULL, NOT, WHEN } from "../operations/logic.ts";
import { asCondition, unify } from "../types/coercion.ts";
import { literalOf } from "../types/constants.ts";
import { BOOL } from "../types/exact-types.ts";
import type { Binder } from "./binder.ts";

const when: Binder = (what, given) => {
  const inputs = given.length % 2 === 1 ? given : [...given, literalOf(null)];
  const isCondition = (index: number): boolean => index % 2 === 0 && index < inputs.length - 1;
  const results = unify(
    what,
    inputs.filter((_, index) => !isCondition(index)),
  );
  const bound = inputs.map((input, index) =>
    isCondition(index) ? asCondition(what, input) : results[index >> 1],
  );
  const branches = results.slice(1).map((_, branch) => `when $${2 * branch} then $${2 * branch + 1} `);
  return callOf(WHEN, results[0].type, bound, {
    template: `(${branches.join("")}otherwise $${inputs.length - 1})`,
  });
};

export const LOGIC_FUNCTIONS = {
  and: (what, inputs) => allOf(inputs.map((input) => asCondition(what, input))),
  or: (what, inputs) => anyOf(inputs.map((input) => asCondition(what, input))),
  not: (what, [input]) => callOf(NOT, BOOL, [asCondition(what, input)], { template: "(not $0)" }),
  isNull: (_, inputs) => callOf(IS_NULL, BOOL, inputs, { template: "($0 is null)" }),
  isNotNull: (_, inputs) => callOf(IS_NOT_NULL, BOOL, inputs, { template: "($0 is not null)" }),
  when,
  coalesce(what, given) {
    const inputs = unify(what, given);
    return inputs.length === 1 ? inputs[0] : callOf(COALESCE, inputs[0].type, inputs, {});
  },
} satisfies Record<string, Binder>;
