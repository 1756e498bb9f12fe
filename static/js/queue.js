// Keys for the queue. Each one presses a real control, so the page works the same without them.
const find = (selector) => document.querySelector(selector);
const boxes = () => [...document.querySelectorAll('.rows input[name="item"]')];
const keysEnabled = () => localStorage.keys !== "off";
const isField = (element) => element.matches('textarea, select, input:not([type="checkbox"])');

let busy = false;
let carried = { selected: [], scroll: 0 };

function move(forward) {
  const open = find(".rows .open");
  const row = open ? (forward ? open.nextElementSibling : open.previousElementSibling) : find(".rows li");
  (row?.querySelector("a:not([rel])") ?? find(`.rows [rel="${forward ? "next" : "prev"}"]`))?.click();
}

function press(control) {
  if (isField(control)) return control.focus();
  if (!control.matches("summary")) return control.click();
  control.parentElement.open = true;
  control.parentElement.querySelector("textarea")?.focus();
}

function countSelection() {
  find("[data-selected]").textContent = boxes().filter((box) => box.checked).length;
}

function actionFor(key) {
  if (key === "j" || key === "k") return () => move(key === "j");
  if (key === "x") return () => find('.rows .open input[name="item"]')?.click();
  const control = [...document.querySelectorAll("[data-key]")].find((element) => element.dataset.key === key);
  return control?.checkVisibility() ? () => press(control) : null;
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || find("#help").open) return;
  if (isField(event.target)) {
    if (event.key === "Escape") find("#item-title").focus();
    const chord = event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat;
    if (chord && event.target.form?.id === "decision" && !busy) find('[data-key="a"]')?.click();
    return;
  }
  const held = event.repeat && !["j", "k"].includes(event.key);
  if (event.ctrlKey || event.metaKey || event.altKey || held || !keysEnabled()) return;
  const action = actionFor(event.key);
  if (!action) return;
  event.preventDefault();
  if (!busy) action();
});

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-open-help]")) find("#help").showModal();
  if (event.target.closest("[data-select-all]")) {
    for (const box of boxes()) box.checked = true;
    countSelection();
  }
});

document.addEventListener("change", (event) => {
  if (event.target.id === "keys-enabled") localStorage.keys = event.target.checked ? "on" : "off";
  if (event.target.name === "item") countSelection();
});

const replacesWorkspace = (event) => event.detail.requestConfig?.elt.closest("[data-background]") === null;

function setBusy(value) {
  busy = value;
  find(".queue").setAttribute("aria-busy", value);
}

document.addEventListener("htmx:beforeRequest", (event) => {
  if (!replacesWorkspace(event)) return;
  const kept = event.target.id === "bulk" ? [] : boxes().filter((box) => box.checked);
  carried = { selected: kept.map((box) => box.value), scroll: find(".rows").scrollTop };
  setBusy(true);
  event.detail.xhr.addEventListener("loadend", () => setTimeout(setBusy, htmx.config.defaultSettleDelay, false));
});

document.addEventListener("htmx:afterSwap", (event) => {
  if (event.target.id !== "workspace") return;
  for (const box of boxes()) box.checked = carried.selected.includes(box.value);
  find(".rows").scrollTop = carried.scroll;
  arrive();
  find("#item-title").focus();
});

function arrive() {
  countSelection();
  find(".rows .open")?.scrollIntoView({ block: "nearest" });
}

find("#keys-enabled").checked = keysEnabled();
arrive();
