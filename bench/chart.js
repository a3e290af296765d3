// The compared rows as an SVG bar chart. Each row has its own scale.

import { medians, moreIsBetter } from "./results.js";
import { hasPeers } from "./rows.js";
import { rounded, units } from "./tables.js";

/** @import { Results } from "./results.js" */
/** @import { Row } from "./rows.js" */

const panelWidth = 440;
const labelWidth = 120;
const longestBar = 240;
const lineHeight = 20;

/** @param {string} text */
function escaped(text) {
  return text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/**
 * @param {Results} results
 * @param {Row} row
 */
function panel(results, row) {
  const bars = Object.entries(results.rounds[row.name]).map(([server, rounds]) => ({
    server,
    value: medians(rounds)[row.figure],
  }));
  const largest = Math.max(...bars.map((bar) => bar.value));
  const better = moreIsBetter(row.figure) ? "more" : "less";
  return [
    `<text y="14" font-weight="bold">${escaped(row.title)}</text>`,
    `<text y="31" fill="#59636e">${units[row.figure]}; ${better} is better</text>`,
    ...bars.flatMap(({ server, value }, index) => {
      const y = 40 + index * lineHeight;
      const width = Math.max(1, Math.round((value / largest) * longestBar));
      const colour = server === "berth" ? "#0b62c4" : "#aab3bd";
      return [
        `<text x="${labelWidth - 8}" y="${y + 12}" text-anchor="end">${escaped(server)}</text>`,
        `<rect x="${labelWidth}" y="${y}" width="${width}" height="15" fill="${colour}"/>`,
        `<text x="${labelWidth + width + 6}" y="${y + 12}">${rounded(value)}</text>`,
      ];
    }),
  ].join("\n");
}

/** @param {Results} results */
export function chartOf(results) {
  const rows = results.rows.filter((row) => hasPeers(row) && results.rounds[row.name]);
  const most = Math.max(1, ...rows.map((row) => Object.keys(results.rounds[row.name]).length));
  const panelHeight = 56 + most * lineHeight;
  const [width, height] = [2 * panelWidth + 16, Math.ceil(rows.length / 2) * panelHeight + 16];
  const panels = rows.map((row, index) => {
    const [x, y] = [16 + (index % 2) * panelWidth, 16 + Math.floor(index / 2) * panelHeight];
    return `<g transform="translate(${x} ${y})">\n${panel(results, row)}\n</g>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}"
 viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>berth and its peers, in one run</title>
<rect width="${width}" height="${height}" fill="#ffffff"/>
${panels.join("\n")}
</svg>
`;
}
