// The messages of Spark Connect that we send and read, with only the fields that we use.

export const PROTOCOL = `
syntax = "proto3";

message Plan { Relation root = 1; }
message UserContext { string userId = 1; }

message Relation {
  Read read = 2;
  Project project = 3;
  Limit limit = 8;
  Sql sql = 10;
  LocalRelation localRelation = 11;
  SubqueryAlias subqueryAlias = 16;
  WithRelations withRelations = 41;
}
message Read { DataSource dataSource = 2; }
message DataSource { string format = 1; string schema = 2; map<string, string> options = 3; repeated string paths = 4; }
message Project { Relation input = 1; repeated Expression expressions = 3; }
message Expression { ExpressionString expressionString = 4; }
message ExpressionString { string expression = 1; }
message Limit { Relation input = 1; int32 limit = 2; }
message Sql { string query = 1; }
message LocalRelation { bytes data = 1; }
message SubqueryAlias { Relation input = 1; string alias = 2; }
message WithRelations { Relation root = 1; repeated Relation references = 2; }

message ExecutePlanRequest { string sessionId = 1; UserContext userContext = 2; Plan plan = 3; }
message ExecutePlanResponse { ArrowBatch arrowBatch = 2; }
message ArrowBatch { bytes data = 2; }

message AnalyzePlanRequest { string sessionId = 1; UserContext userContext = 2; Explain explain = 5; }
message Explain { Plan plan = 1; int32 mode = 2; }
message AnalyzePlanResponse { Explanation explain = 3; }
message Explanation { string text = 1; }

message ConfigRequest { string sessionId = 1; UserContext userContext = 2; ConfigOperation operation = 3; }
message ConfigOperation { ConfigSet set = 1; }
message ConfigSet { repeated KeyValue pairs = 1; }
message KeyValue { string key = 1; string value = 2; }
message ConfigResponse {}

message ReleaseSessionRequest { string sessionId = 1; UserContext userContext = 2; }
message ReleaseSessionResponse {}
`;

export type SparkRelation =
  | { readonly read: { readonly dataSource: DataSource } }
  | {
      readonly project: {
        readonly input: SparkRelation;
        readonly expressions: readonly { readonly expressionString: { readonly expression: string } }[];
      };
    }
  | { readonly limit: { readonly input: SparkRelation; readonly limit: number } }
  | { readonly sql: { readonly query: string } }
  | { readonly localRelation: { readonly data: Uint8Array } }
  | { readonly subqueryAlias: { readonly input: SparkRelation; readonly alias: string } }
  | {
      readonly withRelations: { readonly root: SparkRelation; readonly references: readonly SparkRelation[] };
    };

interface DataSource {
  readonly format: string;
  readonly schema?: string;
  readonly options?: Readonly<Record<string, string>>;
  readonly paths: readonly string[];
}

export interface SparkPlan {
  readonly root: SparkRelation;
}
