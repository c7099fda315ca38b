// The functions of strings beyond those in scalar/.

import type { ScalarFunction } from "../../operation.ts";
import { DISTANCE_FUNCTIONS } from "./distances.ts";
import { ENCODING_FUNCTIONS } from "./encodings.ts";
import { FORMAT_FUNCTIONS } from "./format.ts";
import { PATH_FUNCTIONS } from "./paths.ts";
import { STRING_FUNCTIONS } from "./strings.ts";
import { UNICODE_FUNCTIONS } from "./unicode.ts";

export { slice } from "./strings.ts";

export const FUNCTIONS: readonly ScalarFunction[] = [
  ...STRING_FUNCTIONS,
  ...FORMAT_FUNCTIONS,
  ...UNICODE_FUNCTIONS,
  ...DISTANCE_FUNCTIONS,
  ...ENCODING_FUNCTIONS,
  ...PATH_FUNCTIONS,
];
