// Calls the server, and shows what goes wrong.

import { find } from "./dom.js";

export async function call(method, path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  if (response.status === 401) {
    find("sign-in").hidden = false;
    find("token").focus();
    throw new Error(token ? "That token is not the server's." : "");
  }
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server answered ${response.status}.`, { cause: response.status });
}

export function reporting(work) {
  const show = (message) => {
    find("problem").hidden = !message;
    find("problem").firstChild.textContent = message;
  };
  return (...values) => work(...values).then(() => show(""), (error) => show(error.message));
}
