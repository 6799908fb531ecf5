// The console's entry: it signs in, then shows the app.
import { render, type VNode } from "preact";
import { call, hasToken, messageOf, session, signIn, type Token } from "./console/api";
import { App } from "./console/app";
import { HostsApp, hostsPath } from "./console/hosts";
import { isRefusal } from "./console/load";

function SignedOut({ title, why }: { title: string; why: string }): VNode {
  return (
    <main class="gate">
      <img src="/icon.svg" alt="" width={36} height={36} />
      <h1>{title}</h1>
      <p class="muted">{why}</p>
      <pre>rig view</pre>
      <p class="muted">Run this in a terminal, then open the address that it prints.</p>
    </main>
  );
}

function showSignedOut(title: string, why: string): void {
  document.title = "Sign in · Rigs";
  render(<SignedOut title={title} why={why} />, document.body);
}

async function start(): Promise<void> {
  if (location.pathname.replace(/\/$/, "") === hostsPath) {
    document.title = "Hosts · Rigs";
    return render(<HostsApp />, document.body);
  }
  const code = new URLSearchParams(location.hash.slice(1)).get("signin");
  history.replaceState(null, "", location.pathname);
  try {
    if (code) await signIn(code);
  } catch (error) {
    const why = isRefusal(error, "unauthenticated")
      ? "A sign-in address works once, and only for a short time."
      : messageOf(error);
    if (!hasToken()) return showSignedOut("That address did not sign you in", why);
  }
  if (!hasToken()) return showSignedOut("Sign in to Rigs", "There is no password. A one-time address signs this tab in.");
  try {
    render(<App me={await call<Token>("GET", "/v1/me")} />, document.body);
  } catch (error) {
    if (hasToken()) showSignedOut("Rigs is out of reach", `${messageOf(error)} Reload to try again, or sign in afresh.`);
  }
}

session.addEventListener("end", () => showSignedOut("You are signed out", "This tab’s session has ended."));
// Pasting a sign-in address into an open console changes only the fragment.
addEventListener("hashchange", () => void start());
void start();
