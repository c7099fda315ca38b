// kernels/lib/text/formulas.ts as a pattern that Java and JavaScript read alike.

const SPACE = String.raw`\t-\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff`;
const LETTER = String.raw`[A-Za-z_\u00c0-\u1fff\u3040-\ud7ff]`;

/** Text that a spreadsheet would run. */
export const FORMULA = String.raw`^['${SPACE}]*(?:=|[-+@][\s\S]*?(?:[|]|${LETTER}[0-9.]*[(]))`;
