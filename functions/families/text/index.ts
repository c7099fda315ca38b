import { kernelsOf } from "../../../generated/families/text-kernels.ts";
import { defineByRow, readText } from "../../by-row.ts";
import type { ScalarFunction } from "../../definition.ts";
import { callOf, defineOperation } from "../../operation.ts";
import { asText } from "../../scalar/inputs.ts";
import { INT32, STRING } from "../../types/exact-types.ts";

const NORMALIZE = defineByRow("nfc_normalize", [readText], () => (text) => text.normalize());

const FIRST_CODE_POINT = defineOperation({
  name: "ascii",
  run: ({ machine, to, inputs: [text], rows }) =>
    kernelsOf(machine).firstCodePoints(to.values, text.values, rows),
});

export const FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["nfc_normalize"],
    arity: [1, 1],
    doc: "In Unicode's composed normal form.",
    bind: (what, [text]) => callOf(NORMALIZE, STRING, [asText(what, text)], {}),
  },
  {
    names: ["ascii"],
    arity: [1, 1],
    doc: "The number of the first code point, or 0 for an empty string.",
    bind: (what, [text]) => callOf(FIRST_CODE_POINT, INT32, [asText(what, text)], {}),
  },
];
