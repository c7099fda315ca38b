import { isDeepStrictEqual } from "node:util";
import type { DataType } from "../../../columns/types.ts";
import type { WrittenLambda } from "../../../functions/definition.ts";
import type { Column, Expression } from "../../../functions/expression.ts";
import { DRAW, isVolatile, partsOf, referenceTo, rewrite } from "../../../functions/expression.ts";
import { family } from "../../../functions/families.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import { itemTypeOf } from "../../logical/unnest.ts";
import type { CallSyntax, Syntax } from "../parser/tree.ts";
import { callFunction } from "./calls.ts";
import type { Expressions } from "./expressions.ts";
import type { Scope } from "./scope.ts";
import { atPlace } from "./statement.ts";

/** Each item's draw is made of its place and of the row's, which is captured. An alias's stays the row's. */
function drawingForEach(scope: Scope, place: Column, body: Expression): Expression {
  if (!isVolatile(body)) return body;
  const ofRow = new Set(scope.aliases.names.flatMap((name) => partsOf(scope.alias(name)?.value ?? body)));
  return rewrite(body, (part) =>
    part.kind === "call" && part.operation === DRAW && part.inputs.length === 0 && !ofRow.has(part)
      ? { ...part, inputs: [part, referenceTo(place)] }
      : part,
  );
}

/** Binds a call of a list, a lambda and perhaps a first value. Unset if the function takes no lambda. */
export async function bindLambdaCall(
  around: Expressions,
  { at, name, inputs: written }: Syntax & CallSyntax,
): Promise<Expression | undefined> {
  const { binding } = around.scope;
  const lambda = written.at(1);
  const [, verb] = /^(?:list_|array_)?(transform|apply|filter|reduce)$/.exec(name) ?? [];
  if (verb === undefined || lambda?.kind !== "lambda") return undefined;
  const what = `${name}()`;
  const inputs = await around.all(written.toSpliced(1, 1));
  const item = atPlace(binding, at, () =>
    binding.context.reliance.check(inputs, () => itemTypeOf(what, inputs[0])),
  );

  const bindWith = async (...types: DataType[]): Promise<WrittenLambda> => {
    const given = lambda.parameters;
    if (given.length < types.length || given.length > types.length + 1)
      throw binding.sql.error(
        lambda.at,
        `The lambda of ${what} takes ${types.length} or ${types.length + 1} parameters, not ${given.length}.`,
      );
    const parameters = [...types, INT64].map((type, place) =>
      binding.context.column(given.at(place)?.text ?? "index", type, inputs),
    );
    const own = given.map(({ text }, place) => [text.toLowerCase(), referenceTo(parameters[place])] as const);
    const reading = { parameters: new Map([...(around.reading.parameters ?? []), ...own]) };
    const body = await around.with(reading).bind(lambda.body);
    return { parameters, body: drawingForEach(around.scope, parameters[types.length], body) };
  };

  let bound = await (verb === "reduce" ? bindWith(inputs.at(1)?.type ?? item, item) : bindWith(item));
  if (verb === "reduce") {
    const { parameters, body } = bound;
    const type = atPlace(binding, at, () => family("nested").accumulatorType(what, parameters[0], body));
    if (!isDeepStrictEqual(type, parameters[0].type)) bound = await bindWith(type, item);
  }
  return callFunction(binding, at, name, inputs, what, { lambda: bound });
}
