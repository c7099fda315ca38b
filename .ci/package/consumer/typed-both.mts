import type { Engine } from "spillway";
import { engine } from "./typed.cjs";

export const required: Engine = engine;
