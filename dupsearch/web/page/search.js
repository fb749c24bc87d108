// Live results. An answer that arrives after a newer keystroke is dropped.

import { call, reporting } from "./api.js";
import { find, questionTable, quiet } from "./dom.js";

const PAUSE = 120;
const box = find("search");
let timer;

export async function search() {
  const text = box.value;
  const matches = text.trim() ? await call("POST", "query", { text, top: 8 }) : null;
  if (text !== box.value) return;
  find("results").replaceChildren(!matches ? "" : matches.length ? questionTable(matches) : quiet("No similar questions."));
}

box.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(reporting(search), PAUSE);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") box.blur();
  if (event.key === "/" && !event.target.matches("input")) {
    event.preventDefault();
    box.focus();
  }
});
