// Defines the operations that programs name.
import { PARTS } from "./jobs.ts";
import "../functions/registry.ts";
import { serveJobs } from "../runtime/serve-jobs.ts";
import { JOBS } from "./jobs.ts";

serveJobs(JOBS, PARTS);
