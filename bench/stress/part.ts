import type { Plan } from "../measure/measure-workload.ts";

/** What each part of the stress benchmark takes from the command line. */
export interface PartSettings extends Omit<Plan, "file"> {
  /** A case runs if its name has one of these. */
  words: string[];
  scale: number;
}
