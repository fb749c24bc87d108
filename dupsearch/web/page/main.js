import { call, reporting } from "./api.js";
import { loadClusters } from "./clusters.js";
import { count, find } from "./dom.js";
import { loadQueue } from "./queue.js";
import { search } from "./search.js";

const load = reporting(async () => {
  find("summary").textContent = "";
  const info = await call("GET", "info");
  const run = info.last_run ? `Last run ${info.last_run.slice(0, 16).replace("T", " ")} UTC.` : "";
  find("summary").textContent = `${count(info.questions, "question")}, ${count(info.clusters, "cluster")}. ${run}`;
  find("sign-in").hidden = true;
  const next = info.questions ? "No pairs yet. Run: dupsearch cluster" : "The archive is empty. Run: dupsearch index FILE";
  await Promise.all([loadQueue(run ? "" : next), loadClusters(), search()]);
  find("work").hidden = false;
});

find("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", find("token").value.replace(/[^ -~]/g, "").trim());
  load();
});
find("problem").lastChild.addEventListener("click", load);
load();
