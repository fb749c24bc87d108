// Highlights the words of two texts that are outside their longest common sequence.

import { make } from "./dom.js";

const MAX_WORDS = 500;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

export function highlighted(first, second) {
  const sides = [first, second].map((text) => [...segmenter.segment(text)].map((part) => part.segment));
  const places = sides.map((parts) => [...parts.keys()].filter((at) => parts[at].trim()).slice(0, MAX_WORDS));
  const [a, b] = places.map((side, n) => side.map((at) => sides[n][at].toLowerCase()));
  const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      longest[i][j] = a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  const differing = places.map((side) => new Set(side));
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) {
      differing[0].delete(places[0][i++]);
      differing[1].delete(places[1][j++]);
    } else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return sides.map((parts, n) => marked(parts, differing[n]));
}

function marked(parts, differing) {
  const runs = [];
  parts.forEach((part, at) => {
    const differs = differing.has(at) || (!part.trim() && differing.has(at - 1) && differing.has(at + 1));
    if (runs.at(-1)?.differs === differs) runs.at(-1).text += part;
    else runs.push({ differs, text: part });
  });
  return runs.map((run) => (run.differs ? make("mark", "", run.text) : run.text));
}
