// Reading JSON that is held in strings.

import { type DataType, isJson, JSON_TEXT } from "../../../columns/types.ts";
import { kernelsOf } from "../../../generated/families/json-kernels.ts";
import {
  AS_ARRAY,
  AS_JSON,
  AS_KEYS,
  AS_LENGTH,
  AS_OBJECT,
  AS_PRESENCE,
} from "../../../kernels/families/json/layout.ts";
import type { Expression } from "../../expression.ts";
import { operationOf } from "../../expression.ts";
import { family } from "../../families.ts";
import { callOf, defineOperation } from "../../operation.ts";
import { asText } from "../../scalar/inputs.ts";
import { constantOf } from "../../types/constants.ts";
import { BOOL, STRING, UINT64 } from "../../types/exact-types.ts";
import { hasWildcard, pathBytes, type Step } from "./paths.ts";

/** Gives the same text, for the kernels that count on its being JSON. All the calls on one column share it. */
const CHECK = defineOperation({
  name: "json",
  run: ({ machine, state, to, inputs: [text], rows }) =>
    kernelsOf(machine).checkDocuments(state, to.values, text.values, text.validity, rows),
});

export const IS_VALID = defineOperation({
  name: "json_valid",
  run: ({ machine, to, inputs: [text], rows }) =>
    kernelsOf(machine).testDocuments(to.values, text.values, rows),
});

/** Its inputs are a checked document and the bytes of a path. The detail is an `AS_` of the kernels' layout. */
const READ = defineOperation<number>({
  name: "json_read",
  nulls: "adds",
  usesHeap: true,
  run({ machine, kernels, state, to, inputs: [document, path], detail, rows }) {
    kernels.fillBytes(to.values, 0, rows * to.width);
    kernelsOf(machine).readValues(
      state,
      to.values,
      to.validity,
      document.values,
      document.validity,
      path.values,
      path.validity,
      detail,
      rows,
    );
  },
});

/** Its data is a path with wildcards, and the detail is its length. */
const LIST = defineOperation<number>({
  name: "json_list",
  run: ({ machine, state, to, inputs: [document], data, detail, rows }) =>
    kernelsOf(machine).listValues(state, to.values, document.values, document.validity, data, detail, rows),
});

export const BINARY: DataType = { kind: "binary" };

export function asDocument(what: string, input: Expression): Expression {
  const isRead = input.kind === "call" && input.operation === READ.name && isJson(input.type);
  if (isRead || operationOf(input) === CHECK.name) return input;
  const template = isJson(input.type) ? "$0" : "json($0)";
  return callOf(CHECK, JSON_TEXT, [asText(what, input)], { mayFail: true, template });
}

/** A list of what is made of each value that a path with wildcards leads to. */
export function eachValue(
  document: Expression,
  steps: readonly Step[],
  compute: (value: Expression) => Expression,
): Expression {
  const data = pathBytes(steps);
  const values = callOf(LIST, { kind: "list", item: JSON_TEXT }, [document], {
    data,
    detail: data.length,
    template: "$0[*]",
  });
  return family("nested").each([values], compute);
}

function typeOfReading(reading: number): DataType {
  if (reading === AS_JSON || reading === AS_OBJECT || reading === AS_ARRAY) return JSON_TEXT;
  if (reading === AS_KEYS) return { kind: "list", item: STRING };
  return reading === AS_LENGTH ? UINT64 : reading === AS_PRESENCE ? BOOL : STRING;
}

/** @param path its steps, or an expression of their bytes */
export function read(
  document: Expression,
  path: readonly Step[] | Expression,
  reading: number,
  template = "$0",
): Expression {
  if (!("kind" in path) && hasWildcard(path))
    return eachValue(document, path, (value) => read(value, [], reading));
  const bytes = "kind" in path ? path : constantOf(BINARY, pathBytes(path));
  return callOf(READ, typeOfReading(reading), [document, bytes], { detail: reading, template });
}
