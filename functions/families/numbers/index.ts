// The functions of numbers beyond arithmetic and plain rounding.

import type { ScalarFunction } from "../../operation.ts";
import { FLOAT_FUNCTIONS } from "./floats.ts";
import { INTEGER_FUNCTIONS } from "./integers.ts";
import { POWER_FUNCTIONS } from "./powers.ts";
import { VALUE_FUNCTIONS } from "./values.ts";

export { roundByRow } from "./floats.ts";
export { randomFraction } from "./values.ts";

export const FUNCTIONS: readonly ScalarFunction[] = [
  ...POWER_FUNCTIONS,
  ...FLOAT_FUNCTIONS,
  ...INTEGER_FUNCTIONS,
  ...VALUE_FUNCTIONS,
];
