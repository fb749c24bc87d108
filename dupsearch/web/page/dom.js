// Every text reaches the page as a text node, never as markup.

export const find = (id) => document.getElementById(id);

export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export const quiet = (text) => make("p", "quiet", text);
export const userText = (...parts) => make("bdi", "", ...parts);
export const shortText = (text) => userText(text.length > 300 ? `${text.slice(0, 300)}…` : text);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function questionTable(rows) {
  const line = (row) => make("tr", "",
    make("td", `number ${row.verdict ?? ""}`, row.probability?.toFixed(2) ?? ""),
    make("td", "", shortText(row.question)),
    make("td", "quiet", shortText(row.id)));
  return make("table", "", ...rows.map(line));
}
