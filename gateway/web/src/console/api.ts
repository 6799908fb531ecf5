// Calls to the gateway, and the shapes of its answers.
import { sentence, type ControlRequest, type Phase, type Problem } from "../common/rig";

export interface Rig {
  id: string;
  surface: string;
  exec: boolean;
  engine?: string;
  backend: string;
  isolation: string;
  egress_enforced: boolean;
  phase: Phase;
  detail: string;
  close_reason?: string;
  controller: string | null;
  private: boolean;
  control_request: ControlRequest | null;
  conversation_id: string;
  space?: string;
  labels: Record<string, string> | null;
  memory_mb: number;
  vcpus: number;
  image?: string;
  image_note?: string;
  parent?: string;
  snapshot?: string;
  profile?: string;
  recorded: boolean;
  disk_mb: number;
  created_at: string;
  expires_at: string;
}

export interface RigList {
  rigs: Rig[];
  next: string;
}

export interface Token {
  workspace_id: string;
  name: string;
  role: string;
  space?: string;
  conversation_id?: string;
}

export interface Egress {
  allow: string[];
  deny: string[];
  denied: { name: string; port?: number; reason: string; count: number }[];
}

export class Refusal extends Error {
  constructor(readonly problem: Problem) {
    super(sentence(problem.detail));
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Refusal ? error.message : "The gateway is not answering.";
}

// Cookies ignore ports, so a guest's forwarded port would receive them.
const tokenKey = "rigs.token";

/** Dispatches "end" when this tab's token is dropped. */
export const session = new EventTarget();

export function hasToken(): boolean {
  return sessionStorage.getItem(tokenKey) !== null;
}

export function dropToken(): void {
  sessionStorage.removeItem(tokenKey);
  session.dispatchEvent(new Event("end"));
}

export async function signIn(code: string): Promise<void> {
  sessionStorage.setItem(tokenKey, (await call<{ token: string }>("POST", "/v1/sessions", { code })).token);
}

export async function request(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const token = path === "/v1/sessions" && method === "POST" ? null : sessionStorage.getItem(tokenKey);
  return requestAs(token, method, path, body, signal);
}

export async function requestAs(
  token: string | null,
  method: string,
  path: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<Response> {
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  if (body !== undefined) headers.set("Content-Type", body instanceof Blob ? "application/octet-stream" : "application/json");
  const response = await fetch(path, {
    method,
    headers,
    signal,
    credentials: "omit",
    body: body instanceof Blob ? body : JSON.stringify(body),
  });
  if (response.ok) return response;
  if (response.status === 401 && token && token === sessionStorage.getItem(tokenKey)) dropToken();
  throw new Refusal((await response.json()) as Problem);
}

export async function call<T>(method: string, path: string, body?: unknown): Promise<T> {
  return (await request(method, path, body)).json() as Promise<T>;
}

/** Follows a list of rigs to its end, or until it has at least `enough`. */
export async function listRigs(filter: string, enough = Infinity): Promise<RigList> {
  const list: RigList = { rigs: [], next: "" };
  do {
    const cursor = list.next && `&cursor=${encodeURIComponent(list.next)}`;
    const page = await call<RigList>("GET", `/v1/rigs?${filter}&limit=${Math.min(enough - list.rigs.length, 1000)}${cursor}`);
    list.rigs.push(...page.rigs);
    list.next = page.next;
  } while (list.next && list.rigs.length < enough);
  return list;
}
