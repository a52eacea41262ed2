/** The operators' console: signs in, picks a screen by the address, and keeps it fresh. */

import { element, form, messageOf } from "../pages/dom.js";
import { hasToken, Refusal, setToken } from "./api.js";
import { closeDialogs } from "./dialog.js";
import { GameScreen } from "./game.js";
import { auditScreen, bansScreen } from "./lists.js";
import { Overview } from "./overview.js";
import { RoomScreen } from "./room.js";
import type { Screen } from "./types.js";

const REFRESH_MS = 1000;

const main = document.querySelector("main")!;
const trouble = document.getElementById("trouble")!;
let screen: Screen | null = null;
let hurry = () => {};
let stale = false;

function navigate(): void {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    signIn(given);
    history.replaceState(null, "", location.pathname);
  }
  closeDialogs();
  document.querySelector("nav")!.hidden = !hasToken();
  screen = hasToken() ? screenAt(location.hash) : null;
  main.replaceChildren(screen?.root ?? signInForm());
  refreshSoon();
}

/** A header holds only ASCII, so any other token would fail before it reached the gateway. */
function signIn(token: string): void {
  const sendable = /^[ -~]*$/.test(token.trim());
  setToken(sendable ? token : "");
  trouble.textContent = "That is not an operator's token: it has a character that no token has.";
  trouble.hidden = sendable;
}

function signOut(): void {
  setToken("");
  navigate();
}

function screenAt(hash: string): Screen {
  const [, part, id] = hash.split("/");
  if (part === "rooms" && id) return new RoomScreen(id);
  if (part === "games" && id) return new GameScreen(id);
  if (part === "bans" && id) return bansScreen(id);
  return part === "audit" ? auditScreen() : new Overview();
}

function signInForm(): HTMLElement {
  const input = Object.assign(element("input"), { type: "password", required: true, autocomplete: "current-password" });
  const label = element("label", "", element("span", "", "Operator's token"), input);
  const about = element("p", "quiet", "This tab forgets it on a reload. The command tickroom console signs you in.");
  const submit = () => {
    signIn(input.value);
    navigate();
  };
  return form("sign-in", submit, label, about, element("button", "primary", "Sign in"));
}

function refreshSoon(): void {
  stale = true;
  hurry();
}

async function refresh(shown: Screen): Promise<void> {
  try {
    await shown.refresh();
    if (shown === screen) trouble.hidden = true;
  } catch (error) {
    if (shown !== screen) return;
    const refused = error instanceof Refusal;
    trouble.textContent = refused
      ? error.message
      : `The gateway does not answer, so this is stale: ${messageOf(error)}`;
    trouble.hidden = false;
    if (refused && [401, 403].includes(error.status)) signOut();
  }
}

/** One refresh at a time, so that a slow gateway is not given more to do. */
async function keepFresh(): Promise<never> {
  for (;;) {
    stale = false;
    if (screen && !document.hidden) await refresh(screen);
    if (!stale) await new Promise<void>((resolve) => setTimeout((hurry = resolve), REFRESH_MS));
  }
}

document.getElementById("sign-out")!.onclick = signOut;
addEventListener("hashchange", navigate);
addEventListener("stale", refreshSoon);
document.addEventListener("visibilitychange", refreshSoon);
navigate();
void keepFresh();
