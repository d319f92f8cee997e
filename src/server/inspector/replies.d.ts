// The fields of the HTTP API's replies that the inspector reads. Only the type checker uses this file.

type Child = Node | string | false | null | undefined | Child[];
type Query = Record<string, string | number | boolean | string[] | null | undefined>;

interface Grant {
  name: string;
  read_only: boolean;
  erase: boolean;
  bound_to: string | null;
  bound_to_user: string | null;
  project: string | null;
  workspace: string | null;
  version: string;
}

/** What is shared has no `user_id`. */
interface Owned { user_id?: string }

interface Head { position: number; hash: string }
interface Verification extends Head {
  ok: boolean;
  erased: number;
  damage?: { position: number | null; reason: string };
}
interface LoggedEvent {
  id: string;
  kind: string;
  summary: string;
  skeleton: Record<string, any>;
  payload: Record<string, any> | null;
  erased: boolean;
}
interface LogRecord extends Head, Owned {
  previous: string;
  time: string;
  by: string;
  project: string | null;
  events: LoggedEvent[];
}
interface LogPage { records: LogRecord[]; next_to: number | null }

interface StoredElement extends Owned {
  id: string;
  type: string;
  name: string;
  content: string;
  description: string;
  details: string | null;
  author: string;
  tags: string[];
  is_active: boolean;
  status: string;
  revision: number;
  created_at: string;
  updated_at: string;
  expires_at: string | null;
  project_id: string | null;
  scope: string | null;
  repo_id: string | null;
  task_id: string | null;
  agent_id: string | null;
  kind: string | null;
  confidence: number | null;
  key: string | null;
  source: string | null;
  metadata: Record<string, unknown>;
  data: unknown;
  score?: number;
  learned_from?: Citation;
  paths?: string[];
  branch?: string;
  shared?: true;
}
interface Citation { session: string; entries: number[] }
interface ElementPage { elements: StoredElement[]; total: number; next_cursor: string | null }
interface SearchResults { memories: StoredElement[]; total: number }
interface Revision {
  revision: number;
  change: string;
  position: number;
  time: string;
  by: string;
  supersedes: string | null;
  element: StoredElement | null;
}
interface ElementHistory { id: string; status: string; superseded_by?: string; revisions: Revision[] }
interface Link { from: string; type: string; to: string; strength: number; origin: string }
interface Links { outgoing: Link[]; incoming: Link[] }

interface Spending {
  form: string;
  tokens: number;
  budget: number;
  reused_tokens: number;
  prefix_break: string | null;
}
interface ReceiptStub extends Owned {
  receipt: string;
  position: number;
  time: string;
  by: string;
  project_id: string | null;
  session: string | null;
  query: string | null;
}
interface Receipt extends ReceiptStub, Spending {
  erased?: undefined;
  repo?: string;
  task?: string;
  agent?: string;
  as_sent?: true;
  entries?: number;
  window_start?: number;
}
interface ErasedReceipt extends ReceiptStub { erased: true; prefix_break: null }
type ListedReceipt = Receipt | ErasedReceipt;
interface ReceiptPage { receipts: ListedReceipt[]; next_cursor: string | null }
interface ContextItem {
  kind: string;
  id?: string;
  name?: string;
  path?: string;
  lines?: [number, number];
  stale?: boolean;
  first?: number;
  last?: number;
  tokens?: number;
  reason: string;
}
interface ErasedContext { erased: true }
interface Context extends Spending {
  erased?: undefined;
  request: unknown;
  estimated_tokens?: number;
  tokenizer: string;
  hash: string | null;
  verified: boolean;
  included: ContextItem[];
  left_out: ContextItem[];
  left_out_counts: Record<string, number>;
  warnings?: string[];
}
interface ContextDiff { removed: ContextItem[]; added: ContextItem[]; diff: string; reused_bytes?: number }
interface Excerpt { id: string; path: string; first: number; lines: string[]; enclosing?: [number, string][] }

interface Usage { input_tokens: number; cached_tokens: number; output_tokens: number }
interface Call extends Owned {
  id: string;
  time: string;
  project_id: string | null;
  session: string | null;
  receipt: string | null;
  provider: string | null;
  model: string | null;
  form: string;
  streamed: boolean;
  budget: number | null;
  status: string;
  http_status: number | null;
  usage: Usage | null;
  cache_write_tokens: number;
  cost: number | null;
  latency_ms: number | null;
  first_byte_ms: number | null;
  erased: boolean;
}
interface CallDetail extends Call { parameters: unknown; request: unknown; reply: unknown; error: string | null }
interface CallPage { calls: Call[]; next_cursor: string | null }
interface Totals extends Usage { calls: number; cost: number | null; calls_without_usage: number; calls_without_price: number }
interface UsageGroup extends Totals { by: string; key: string | null }
interface UsageReport extends Totals { groups: UsageGroup[] }

interface Owner extends Owned { project_id: string; counts: Record<string, number> }
interface UserPage { users: Owner[]; next_cursor: string | null }

interface SessionPage {
  sessions: (Owned & { id: string; project_id: string | null; entries: number; updated_at: string })[];
  total: number;
  next_cursor: string | null;
}
interface Entry { index: number; role: string; text: string; tool?: string; message: Record<string, any> }
interface EntryHit { session: string; index: number; role: string; text: string; truncated: boolean; found_by: string; time: string }
interface EntryResults { entries: EntryHit[]; total: number; warnings?: string[] }
interface SessionSummary extends Owned {
  project_id: string | null;
  forked_from: string | null;
  entries: number;
  revision: number;
  window_start: number;
  archived: string | null;
  system_prompt: { start: number; end: number };
  goals: string[];
  tools: string[];
  allowed_tools: string[];
  unresolved_errors: Entry[];
}
interface ContextNode {
  type: string;
  title: string;
  description: string;
  status?: string;
  priority: number;
  children: ContextNode[];
}
interface ContextTree { nodes: ContextNode[]; prompt: string }

interface Coverage { fresh: number; stale: number; none: number }
interface TreeStatus {
  scanned_root: string | null;
  files: number;
  changed: number;
  coverage: Coverage;
  folder_coverage: Coverage;
  excluded: number;
  warnings: string[];
}
interface Frame {
  frame_id: string;
  content: string;
  state: string;
  path: string;
  renamed_from: string | null;
  node_kind: string;
  frame_type: string;
  writer: string;
  model: string | null;
  input_cut: boolean;
  output_cut: boolean;
  created_at: string;
}
interface FramePage { frames: Frame[]; next_cursor: string | null }
interface NodeFrames { frames: Frame[]; total: number }
interface Plan { plan: { path: string; tokens: number }[] }

interface Job extends Owned {
  id: string;
  kind: "frame" | "summary" | "lesson";
  state: string;
  attempts: number;
  priority: string;
  path: string | null;
  session: string | null;
  writer: string;
  provider: string;
  created_at: string;
  retry_at: string | null;
  error: string | null;
}
interface JobPage {
  jobs: Job[];
  counts: Record<string, number>;
  paused: { provider: string; kind: string; error: string }[];
  worker_running: boolean;
}
