// All of SQL, which is loaded with the first query that needs it.

export { bindStatement } from "./binder/queries.ts";
export { firstWordOf, parseStatement, tableNamesIn } from "./parser/parse.ts";
export { SqlText } from "./parser/tokens.ts";
