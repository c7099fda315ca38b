import { foldConstants } from "../../../functions/fold.ts";
import { mapExpressions, rewriteUpwards } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

/** Works out once whatever is the same for every row. */
export const foldExpressions = forEachTree((root) =>
  rewriteUpwards(root, (relation) => mapExpressions(relation, foldConstants)),
);
