import { runSmallTrial } from "./small/trial.ts";
import { answerParent } from "./support/child.ts";

await answerParent(runSmallTrial);
