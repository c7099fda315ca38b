import { JOBS, PARTS } from "./jobs.ts";
// Defines the operations that programs name.
import "../functions/registry.ts";
import { OPERATIONS } from "../functions/operation.ts";
import { serveJobs } from "../runtime/serve-jobs.ts";

serveJobs(JOBS, PARTS, { operations: OPERATIONS });
