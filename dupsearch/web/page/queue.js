// The queue of pairs. A decision is saved as a mark before the next pair shows.

import { call, reporting } from "./api.js";
import { count, find, make, quiet, shortText, userText } from "./dom.js";
import { highlighted } from "./differences.js";

const history = [];
let waiting = [];
let busy = false;
let nothingYet = "";

const key = (pair) => JSON.stringify([pair.first, pair.second]);
const skipped = () => history.filter((step) => !step.marked);

const actions = {
  d: () => decide(true),
  f: () => decide(false),
  s: async () => history.push({ pair: waiting.shift(), marked: false }),
  u: undo,
};

async function decide(duplicate) {
  const pair = waiting[0];
  await call("POST", "marks", { first: pair.first, second: pair.second, duplicate });
  history.push({ pair, marked: true });
  // The mark may settle other pairs of these questions, so those wait for the server's next list.
  const ids = [pair.first, pair.second];
  waiting = waiting.filter((other) => !ids.includes(other.first) && !ids.includes(other.second));
}

async function undo() {
  const { pair, marked } = history.at(-1);
  const path = `marks?${new URLSearchParams({ first: pair.first, second: pair.second })}`;
  if (marked) await call("DELETE", path).catch((error) => {
    if (error.cause !== 400) throw error; // 400: someone else has taken it back already
  });
  history.pop();
  waiting.unshift(pair);
}

async function refill() {
  const passed = new Set(skipped().map((step) => key(step.pair)));
  for (let offset = 0; !waiting.length; offset += 50) {
    const pairs = await call("GET", `review?limit=50&offset=${offset}`);
    waiting = pairs.filter((pair) => !passed.has(key(pair)));
    if (pairs.length < 50) break;
  }
}

function show() {
  const pair = waiting[0];
  const passed = skipped().length;
  find("tally").textContent = history.length ? `${count(history.length - passed, "decision")}, ${passed} skipped` : "";
  for (const button of find("queue").querySelectorAll("button")) {
    button.disabled = button.dataset.key === "u" ? !history.length : !pair;
  }
  if (!pair) {
    const done = "No doubtful pairs are left. Decisions hold from the next cluster run on.";
    return find("pair").replaceChildren(quiet(nothingYet || done));
  }
  const sides = highlighted(pair.question1, pair.question2).map((parts, n) =>
    make("div", "", make("small", "", shortText(n ? pair.second : pair.first)), userText(...parts)));
  find("pair").replaceChildren(make("div", "sides", ...sides), quiet(`Probability ${pair.probability.toFixed(2)}`));
}

const act = reporting(async (name) => {
  busy = true;
  try {
    await actions[name]();
    await refill();
  } finally {
    busy = false;
    show();
  }
});

export async function loadQueue(emptyMessage) {
  nothingYet = emptyMessage;
  waiting = [];
  await refill();
  show();
}

find("queue").addEventListener("click", (event) => {
  const name = event.target.closest("button:enabled")?.dataset.key;
  if (name && !busy) act(name);
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const name = event.key.toLowerCase();
  if (Object.hasOwn(actions, name) && !find("work").hidden) find("queue").querySelector(`[data-key=${name}]`).click();
});
