// The API's vocabulary, and the words in which people read it.

export type Phase = "provisioning" | "ready" | "parked" | "closing" | "closed" | "failed";

export interface ControlRequest {
  by: string;
  reason: string;
}

export interface Problem {
  code: string;
  detail: string;
  field?: string;
  close_reason?: string;
}

const closeReasons: Record<string, string> = {
  requested: "Ended on request",
  idleTimeout: "Idle for too long",
  ttlExpired: "Reached its time limit",
  conversationEnded: "Its conversation ended",
  workspaceGone: "Its workspace is gone",
  serverShutdown: "The server stopped",
  backendFailure: "Its machine failed",
};

export function hasEnded(phase: Phase): boolean {
  return phase === "closed" || phase === "failed";
}

export function takesActions(phase: Phase): boolean {
  return phase === "ready" || phase === "parked";
}

export function whyEnded({ close_reason = "", detail }: { close_reason?: string; detail: string }): string {
  return [closeReasons[close_reason] ?? close_reason, detail].filter(Boolean).join(": ");
}

/** Gives "ada" for "human:ada". */
export function nameOf(principal: string): string {
  return principal.slice(principal.indexOf(":") + 1);
}

export function isPerson(principal: string | null): principal is string {
  return principal?.startsWith("human:") ?? false;
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
