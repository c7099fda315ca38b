// The messages of Spark Connect that we send and read, with only the fields that we use.

export const PROTOCOL = `
syntax = "proto3";

message Plan { Relation root = 1; Command command = 2; }
message Command { Write write = 2; Checkpoint checkpoint = 14; CachedRows release = 15; }
message Write {
  Relation input = 1; string format = 2; string path = 3; int32 mode = 5; repeated string keys = 7; map<string, string> options = 9;
}
message Checkpoint { Relation relation = 1; bool local = 2; bool eager = 3; }
message CachedRows { CachedRelation relation = 1; }
message CachedRelation { string id = 1; }
message UserContext { string userId = 1; }

message Relation {
  RelationCommon common = 1;
  Read read = 2;
  Project project = 3;
  Limit limit = 8;
  Sql sql = 10;
  LocalRelation localRelation = 11;
  SubqueryAlias subqueryAlias = 16;
  CollectMetrics collectMetrics = 29;
  CachedRelation cached = 37;
  WithRelations withRelations = 41;
}
message RelationCommon { int64 planId = 2; }
message CollectMetrics { Relation input = 1; string name = 2; repeated Expression metrics = 3; }
message Read { DataSource dataSource = 2; }
message DataSource { string format = 1; string schema = 2; map<string, string> options = 3; repeated string paths = 4; }
message Project { Relation input = 1; repeated Expression expressions = 3; }
message Expression { ExpressionString expressionString = 4; Alias alias = 6; }
message Alias { Expression value = 1; repeated string name = 2; string metadata = 3; }
message ExpressionString { string expression = 1; }
message Limit { Relation input = 1; int32 limit = 2; }
message Sql { string query = 1; }
message LocalRelation { bytes data = 1; string schema = 2; }
message SubqueryAlias { Relation input = 1; string alias = 2; }
message WithRelations { Relation root = 1; repeated Relation references = 2; }

message ExecutePlanRequest {
  string sessionId = 1; UserContext userContext = 2; Plan plan = 3; string clientType = 4;
  repeated RequestOption requestOptions = 5; string operationId = 6; string observedSessionId = 8;
}
message RequestOption { ReattachOptions reattachOptions = 1; ResultChunkingOptions resultChunkingOptions = 2; }
message ReattachOptions { bool reattachable = 1; }
message ResultChunkingOptions { bool allowArrowBatchChunking = 1; int64 preferredArrowChunkSize = 2; }
message ExecutePlanResponse {
  ArrowBatch arrowBatch = 2; Metrics metrics = 4; string responseId = 13; Empty resultComplete = 14;
  ExecutionProgress executionProgress = 18; repeated ObservedMetrics observedMetrics = 6; CachedRows held = 19;
}
message ObservedMetrics { repeated Literal values = 2; }
message Literal { int64 long = 7; }
message ArrowBatch {
  int64 rowCount = 1; bytes data = 2; optional int64 startOffset = 3; int64 chunkIndex = 4; int64 numChunksInBatch = 5;
}
message Metrics { repeated MetricObject metrics = 1; }
message MetricObject { string name = 1; int64 planId = 2; int64 parent = 3; map<string, MetricValue> executionMetrics = 4; }
message MetricValue { int64 value = 2; string metricType = 3; }
message ExecutionProgress { repeated StageInfo stages = 1; }
message StageInfo { int64 numTasks = 2; int64 numCompletedTasks = 3; bool done = 5; }

message ReattachExecuteRequest {
  string sessionId = 1; UserContext userContext = 2; string operationId = 3; string clientType = 4;
  string lastResponseId = 5; string observedSessionId = 6;
}
message ReleaseExecuteRequest {
  string sessionId = 1; UserContext userContext = 2; string operationId = 3; string clientType = 4;
  Empty releaseAll = 5; ReleaseUntil releaseUntil = 6; string observedSessionId = 7;
}
message ReleaseUntil { string responseId = 1; }
message ReleaseExecuteResponse {}
message InterruptRequest {
  string sessionId = 1; UserContext userContext = 2; string clientType = 3; int32 interruptType = 4;
  string operationId = 6; string observedSessionId = 7;
}
message InterruptResponse { repeated string interruptedIds = 2; }

message AnalyzePlanRequest {
  string sessionId = 1; UserContext userContext = 2; string clientType = 3; Explain explain = 5; Empty sparkVersion = 10;
  Question inputFiles = 9;
  string observedSessionId = 17;
}
message Explain { Plan plan = 1; int32 mode = 2; }
message Question { Plan plan = 1; }
message InputFiles { repeated string files = 1; }
message AnalyzePlanResponse { Explanation explain = 3; InputFiles inputFiles = 7; SparkVersion sparkVersion = 8; string serverSideSessionId = 15; }
message Explanation { string text = 1; }
message SparkVersion { string version = 1; }

message ConfigRequest {
  string sessionId = 1; UserContext userContext = 2; ConfigOperation operation = 3; string clientType = 4;
  string observedSessionId = 8;
}
message ConfigOperation { ConfigSet set = 1; }
message ConfigSet { repeated KeyValue pairs = 1; }
message KeyValue { string key = 1; optional string value = 2; }
message ConfigResponse {}

message ReleaseSessionRequest { string sessionId = 1; UserContext userContext = 2; string clientType = 3; }
message ReleaseSessionResponse {}

message FetchErrorDetailsRequest { string sessionId = 1; UserContext userContext = 2; string errorId = 3; string clientType = 4; }
message FetchErrorDetailsResponse { repeated Exception errors = 2; }
message Exception { repeated string classes = 1; string message = 2; SparkThrowable throwable = 5; }
message SparkThrowable { string errorClass = 1; string sqlState = 4; }

// From google.rpc and google.protobuf.
message Status { repeated Any details = 3; }
message Any { string typeUrl = 1; bytes value = 2; }
message ErrorInfo { string reason = 1; map<string, string> metadata = 3; }
message Empty {}
`;

/** What every request begins with. */
export interface Identity {
  readonly sessionId: string;
  readonly userContext: { readonly userId: string };
  readonly clientType: string;
  /** The server's own id for the session, which is another once it has lost it. */
  readonly observedSessionId: string | undefined;
}

/** A number that is 0 is left out. */
type Counts<Name extends string> = { readonly [Key in Name]?: number };

export interface ExecutePlanResponse {
  readonly responseId?: string;
  readonly resultComplete?: object;
  readonly arrowBatch?: Counts<"rowCount" | "startOffset" | "chunkIndex" | "numChunksInBatch"> & {
    readonly data: Uint8Array;
  };
  readonly executionProgress?: {
    readonly stages: readonly (Counts<"numTasks" | "numCompletedTasks"> & { readonly done?: boolean })[];
  };
  readonly observedMetrics: readonly { readonly values: readonly Counts<"long">[] }[];
  readonly held?: CachedRows;
  readonly metrics?: {
    /** Each before its inputs. */
    readonly metrics: readonly (Counts<"planId" | "parent"> & {
      readonly name: string;
      readonly executionMetrics: Partial<Record<string, Counts<"value"> & { readonly metricType?: string }>>;
    })[];
  };
}

export type SparkRelation =
  | { readonly read: { readonly dataSource: DataSource } }
  | {
      readonly project: {
        readonly input: SparkRelation;
        readonly expressions: readonly SparkExpression[];
      };
    }
  | { readonly limit: { readonly input: SparkRelation; readonly limit: number } }
  | {
      readonly common: { readonly planId: number };
      readonly collectMetrics: {
        readonly input: SparkRelation;
        readonly name: string;
        readonly metrics: readonly SparkExpression[];
      };
    }
  | { readonly cached: CachedRows["relation"] }
  | { readonly sql: { readonly query: string } }
  | { readonly localRelation: { readonly data?: Uint8Array; readonly schema?: string } }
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

type SparkExpression =
  | { readonly expressionString: { readonly expression: string } }
  | {
      readonly alias: {
        readonly value: SparkExpression;
        readonly name: readonly string[];
        readonly metadata?: string;
      };
    };

/** Rows that the cluster keeps for our session. */
export interface CachedRows {
  readonly relation: { readonly id: string };
}

interface SparkWrite {
  readonly input: SparkRelation;
  readonly format: string;
  readonly path: string;
  readonly mode: number;
  readonly keys: readonly string[];
  readonly options: Readonly<Record<string, string>>;
}

type SparkCommand =
  | { readonly write: SparkWrite }
  | {
      readonly checkpoint: {
        readonly relation: SparkRelation;
        readonly local: boolean;
        readonly eager: boolean;
      };
    }
  | { readonly release: CachedRows };

export type SparkPlan = { readonly root: SparkRelation } | { readonly command: SparkCommand };
