// Keeps the page up to date, and says so when it cannot. Every page works without it.
"use strict";

const EVERY_MS = 2000;
const PATIENCE_MS = 6000;
const FOCUSABLE = "a[href], summary, [tabindex]";
const byId = (id) => document.getElementById(id);
// The answer to a form has the form's address, where there is nothing to get.
const address = location.pathname === "/decisions" ? `/${location.search}` : location.href;
const served = new Map();
let asking = false;
let pressing = false;

function lose(why) {
  byId("lost-why").textContent = why;
  byId("lost").hidden = false;
  withdraw();
}

function withdraw() {
  byId("all-clear")?.remove();
  served.delete("main");
}

// Typing, focus and open sections are the person's, and outlast an update.
function swap(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const place = [...old.querySelectorAll(FOCUSABLE)].filter((each) => each.href === focused?.href).indexOf(focused);
  const typed = [...old.querySelectorAll("input[id]")].filter((each) => each.value !== each.defaultValue);
  const sections = [...old.querySelectorAll("details[id]")].map((each) => [each.id, each.open]);
  const selection = [focused?.selectionStart, focused?.selectionEnd];
  old.replaceChildren(...fresh.childNodes);
  for (const [id, open] of sections) byId(id)?.toggleAttribute("open", open);
  for (const input of typed) {
    if (byId(input.id)) byId(input.id).value = input.value;
    else if (input.name === "reason") {
      byId("orphan-text").textContent = input.value;
      byId("orphan").hidden = false;
    }
  }
  if (!focused || focused === old) return;
  const twin = focused.id ? byId(focused.id) : [...old.querySelectorAll(FOCUSABLE)].filter((each) => each.href === focused.href)[place];
  twin?.focus({ preventScroll: true });
  if (typeof selection[0] === "number") twin?.setSelectionRange(...selection);
}

async function refresh() {
  if (asking) return;
  asking = true;
  // The request stays open, so that a server which is only slow is not sent more work.
  const overdue = setTimeout(() => lose("It does not answer."), PATIENCE_MS);
  try {
    const response = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(20 * PATIENCE_MS) });
    if (response.status === 401) return lose("It no longer accepts this browser. Reload the page to see how to sign in.");
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.getElementById("sources")) return lose(`What answers there now gives status ${response.status}.`);
    if (!page.getElementById("all-clear") && byId("all-clear")) withdraw();
    byId("lost").hidden = true;
    // A button that is replaced between press and release takes no click.
    if (pressing) return;
    for (const old of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(old.id);
      if (served.get(old.id) === fresh.innerHTML) continue;
      served.set(old.id, fresh.innerHTML);
      swap(old, fresh);
      if (old.id === "main") document.title = page.title;
    }
  } catch {
    lose("It cannot be reached.");
  } finally {
    clearTimeout(overdue);
    asking = false;
  }
}

// A tab that slept, or came back from the history, knows nothing of the time between.
function wake() {
  withdraw();
  refresh();
}

for (const region of document.querySelectorAll("[data-live]")) served.set(region.id, region.innerHTML);
setInterval(() => document.hidden || refresh(), EVERY_MS);
document.addEventListener("visibilitychange", () => document.hidden || wake());
addEventListener("pageshow", (event) => event.persisted && wake());
addEventListener("pointerdown", (event) => (pressing = event.button === 0));
for (const end of ["pointerup", "pointercancel", "blur"]) addEventListener(end, () => (pressing = false));
addEventListener("keydown", (event) => event.key === "Escape" && byId("projects")?.removeAttribute("open"));
addEventListener("click", (event) => event.target.closest("#projects") || byId("projects")?.removeAttribute("open"));
