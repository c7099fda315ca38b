import { Engine, SpillwayError } from "spillway";
import program from "./program.cjs";

program({ Engine, SpillwayError });
