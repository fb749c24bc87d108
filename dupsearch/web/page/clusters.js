// The list of clusters. Members load when one is opened.

import { call, reporting } from "./api.js";
import { count, find, make, questionTable, quiet, shortText } from "./dom.js";

const PAGE = 10;
const MEMBERS = 200;
let order = "size";
let latest = 0;

export async function loadClusters(more = false) {
  const list = find("clusters");
  const turn = ++latest;
  const found = await call("GET", `clusters?order=${order}&limit=${PAGE + 1}&offset=${more ? list.children.length : 0}`);
  if (turn !== latest) return;
  if (!more) list.replaceChildren(...(found.length ? [] : [quiet("There are no clusters.")]));
  list.append(...found.slice(0, PAGE).map(outline));
  find("more").hidden = found.length <= PAGE;
}

function outline(cluster) {
  const facts = `Cluster ${cluster.id} · ${count(cluster.size, "question")} · lowest probability ${cluster.weakest.toFixed(2)}`;
  const details = make("details", "", make("summary", "", shortText(cluster.canonical_question), make("small", "", facts)));
  details.addEventListener("toggle", reporting(async () => {
    if (!details.open) return;
    const { members } = await call("GET", `clusters/${cluster.id}`);
    const note = members.length > MEMBERS ? [quiet(`The ${MEMBERS} least likely members:`)] : [];
    details.replaceChildren(details.firstChild, ...note, questionTable(members.slice(-MEMBERS)));
  }));
  return details;
}

find("more").addEventListener("click", reporting(() => loadClusters(true)));
for (const button of find("order").children) {
  button.addEventListener("click", reporting(() => {
    order = button.value;
    for (const other of find("order").children) other.setAttribute("aria-pressed", other === button);
    return loadClusters();
  }));
}
