import type { ScalarFunction } from "../../definition.ts";

export const FUNCTIONS: readonly ScalarFunction[] = [];
