import type { Invocation, Operation } from "../operation.ts";

export const CONTAINS: Operation = {
  name: "contains",
  run: ({ kernels, to, inputs: [text, part], rows }) =>
    kernels.textsContain(to.values, text.values, part.values, rows),
};

function hasAffix(name: string, isSuffix: boolean): Operation {
  return {
    name,
    run: ({ kernels, to, inputs: [text, affix], rows }) =>
      kernels.textsHaveAffix(to.values, text.values, affix.values, isSuffix, rows),
  };
}

export const STARTS_WITH = hasAffix("startsWith", false);
export const ENDS_WITH = hasAffix("endsWith", true);

/** Its data is a prefix, a suffix, and as many parts between them as the detail says. */
export const HAS_PARTS: Operation<number> = {
  name: "hasParts",
  run: ({ kernels, to, inputs: [text], data, detail, rows }) =>
    kernels.textsHaveParts(to.values, text.values, data, detail, rows),
};

/** The detail is the byte of the escape character, or `NO_ESCAPE`. */
export const LIKE: Operation<number> = {
  name: "like",
  run: ({ kernels, state, to, inputs: [text, pattern], detail, rows }) =>
    kernels.textsAreLike(state, to.values, text.values, pattern.values, detail, rows),
};

/** Its data is a case table: see kernels/layout/vector-text.ts. */
function toCase(name: string, isUpper: boolean): Operation {
  return {
    name,
    run: ({ kernels, state, to, inputs: [text], data, rows }) =>
      kernels.changeCase(state, to.values, text.values, data, isUpper, rows),
  };
}

export const LOWER = toCase("lower", false);
export const UPPER = toCase("upper", true);

export const TRIM: Operation<{ readonly left: boolean; readonly right: boolean }> = {
  name: "trim",
  run: ({ kernels, to, inputs: [text, set], detail: { left, right }, rows }) =>
    kernels.trimTexts(to.values, text.values, set.values, left, right, rows),
};

export const CODE_POINT_COUNT: Operation = {
  name: "codePointCount",
  run: ({ kernels, to, inputs: [text], rows }) => kernels.codePointCounts(to.values, text.values, rows),
};

export const BYTE_COUNT: Operation = {
  name: "byteCount",
  run: ({ kernels, to, inputs: [bytes], rows }) => kernels.byteCounts(to.values, bytes.values, rows),
};

export const SUBSTRING: Operation = {
  name: "substring",
  run({ kernels, state, to, inputs: [text, start, length], rows }) {
    const { values, form } = length ?? { values: 0, form: 0 };
    kernels.substringsOf(state, to.values, text.values, start.values, start.form, values, form, rows);
  },
};

export const REPLACE: Operation = {
  name: "replace",
  run: ({ kernels, state, to, inputs: [text, part, replacement], rows }) =>
    kernels.replaceInTexts(state, to.values, text.values, part.values, replacement.values, rows),
};

function joinInputs({ kernels, state, to, inputs, rows }: Invocation<undefined>): false {
  kernels.fillBytes(to.values, 0, rows * to.width);
  for (const { values, validity } of inputs) kernels.sumSpanLengths(to.values, values, validity, rows);
  if (!kernels.makeRoomForSums(state, to.values, rows)) return false;
  for (const { values, validity } of inputs) kernels.extendSpans(to.values, values, validity, rows);
  return false;
}

export const CONCAT: Operation = { name: "concat", nulls: "decides", run: joinInputs };
export const CONCAT_STRICT: Operation = { name: "concatStrict", run: joinInputs };

export const TEXT = [
  CONTAINS,
  STARTS_WITH,
  ENDS_WITH,
  HAS_PARTS,
  LIKE,
  LOWER,
  UPPER,
  TRIM,
  CODE_POINT_COUNT,
  BYTE_COUNT,
  SUBSTRING,
  REPLACE,
  CONCAT,
  CONCAT_STRICT,
];
