// Everything from the data enters the page as a text node, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const distinct = (values) => [...new Set(values)];
const short = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 6 });

// Only certainty is shown as 0% or 100%.
function percent(chance) {
  const whole = Math.round(100 * chance);
  if (whole === 0 && chance > 0) return "<1%";
  return whole === 100 && chance < 1 ? ">99%" : `${whole}%`;
}

const textOf = (lines) => lines.map((line) => data.lines[line]).join("\n");

function termList(pairs, kind = "") {
  const entry = ([term, text]) => html("div", {}, html("dt", {}, term), " ", html("dd", {}, text));
  return html("dl", { class: `terms ${kind}` }, pairs.map(entry));
}

// `options` are pairs of a value and its words. The menu is kept, so that it keeps the keyboard's focus.
function fillMenu(id, options, chosen, choose) {
  const menu = byId(id);
  menu.replaceChildren(...options.map(([value, words]) => html("option", { value }, words)));
  menu.value = chosen; // blank, if that is none of the options
  menu.onchange = () => choose(menu.value);
}
