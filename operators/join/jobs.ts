import { indexJob } from "./build/index-job.ts";
import { mergeJob, readJob } from "./build/merge-jobs.ts";
import { probeJob } from "./probe/probe-job.ts";
import { siftJob, splitJob } from "./split/split-job.ts";

export const joinJobs = [mergeJob, readJob, splitJob, siftJob, indexJob, probeJob];
