import { kernelsBase64 } from "../generated/kernels.ts";
import { compiledOnce } from "./machine.ts";

/** Workers are sent the module, and so share its optimized code. */
export const kernelModule = compiledOnce(kernelsBase64);
