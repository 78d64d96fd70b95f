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

const isEdited = (input) => (input.type === "checkbox" ? input.checked !== input.defaultChecked : input.value !== input.defaultValue);
const isBegun = (form) => form.reason.value || form.querySelector(".refusal") || [...form.querySelectorAll("[name=parts]")].some(isEdited);

// Typing, focus and open sections are the person's, and outlast an update.
function swap(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const place = [...old.querySelectorAll(FOCUSABLE)].filter((each) => each.href === focused?.href).indexOf(focused);
  const typed = [...old.querySelectorAll("input[id]")].filter(isEdited);
  const forms = [...old.querySelectorAll("form.decision")].filter(isBegun);
  const sections = [...old.querySelectorAll("details[id]")].map((each) => [each.id, each.open]);
  const selection = [focused?.selectionStart, focused?.selectionEnd];
  old.replaceChildren(...fresh.childNodes);
  for (const [id, open] of sections) byId(id)?.toggleAttribute("open", open);
  for (const input of typed) if (byId(input.id)) byId(input.id).value = input.value;
  for (const form of forms) keep(form, byId(form.id));
  if (!focused || focused === old) return;
  const twin = focused.isConnected ? focused : focused.id ? byId(focused.id) : [...old.querySelectorAll(FOCUSABLE)].filter((each) => each.href === focused.href)[place];
  twin?.focus({ preventScroll: true });
  if (typeof selection[0] === "number") twin?.setSelectionRange(...selection);
}

// A form that was begun stays whole, so that it still names what the person saw when they began.
function keep(form, fresh) {
  if (!fresh) {
    if (form.reason.value && !form.inert) orphan(form.reason.value, form.querySelector(".refusal")?.textContent ?? "");
  } else if ("outdated" in form.dataset) {
    fresh.prepend(form.querySelector(".refusal"));
    for (const box of fresh.querySelectorAll("[type=checkbox]")) box.checked = false;
  } else {
    form.csrf.value = fresh.csrf.value;
    fresh.replaceWith(form);
  }
}

function orphan(text, why) {
  byId("orphan-text").append(Object.assign(document.createElement("q"), { textContent: text }), ` ${why} `);
  byId("orphan").hidden = false;
}

function refuse(form, ...words) {
  const notice = Object.assign(document.createElement("div"), { className: "banner refusal", role: "alert" });
  notice.append(...words);
  form.querySelector(".refusal")?.remove();
  form.prepend(notice);
}

// Without leaving the page, so that what was typed into other forms stays.
async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  form.inert = true;
  try {
    const response = await fetch(form.action, { method: "POST", body, redirect: "manual" });
    if (response.type === "opaqueredirect") {
      form.reason.value = "";
      form.querySelector(".refusal")?.remove();
      for (const box of form.querySelectorAll("[type=checkbox]")) box.checked = box.defaultChecked;
      for (const name of document.getElementsByName("actor")) if (!isEdited(name)) name.value = body.get("actor");
    } else {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const again = page.getElementById("again");
      const why = page.getElementById("why")?.childNodes ?? [`The board answered with status ${response.status}.`];
      refuse(form, ...why, ...(again?.querySelectorAll(".despite") ?? []));
      if (again) for (const name of ["seen", "tree"]) form[name].value = again[name].value;
      else if (response.status === 409) form.dataset.outdated = "";
      form.inert = false;
      form.reason.focus();
      // An update may have taken the item away while the answer was on its way.
      if (!form.isConnected) keep(form, null);
    }
    served.delete("main");
    await update();
  } catch {
    refuse(form, "The board could not be reached, so it is not known whether this was recorded.");
  } finally {
    form.inert = false;
  }
}

// An answer that is on its way may be from before the decision.
async function update() {
  while (asking) await new Promise((go) => setTimeout(go, 20));
  await refresh();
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
addEventListener("submit", (event) => {
  if (!event.target.matches(".item form")) return;
  event.preventDefault();
  if (!event.target.inert) send(event.target, event.submitter);
});
// By its second click, another item's button may have moved under the pointer.
addEventListener("click", (event) => event.detail > 1 && event.target.name === "decision" && event.preventDefault());
addEventListener("pointerdown", (event) => (pressing = event.button === 0));
for (const end of ["pointerup", "pointercancel", "blur"]) addEventListener(end, () => (pressing = false));
addEventListener("keydown", (event) => event.key === "Escape" && byId("projects")?.removeAttribute("open"));
addEventListener("click", (event) => event.target.closest("#projects") || byId("projects")?.removeAttribute("open"));
