// Menus, zooms and the scroll position are kept in the history entry, so that they survive reload and Back.

const remembered = (key) => history.state?.[key];
const remember = (key, value) => history.replaceState({ ...history.state, [key]: value }, "");

// Replace a node's content. Focus stays on the control that has the same data-key.
function redraw(node, ...content) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...el("div", {}, content).childNodes);
  if (key) [...node.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key)?.focus({ preventScroll: true });
}

// Each option is [value, text].
function choice(label, options, chosen, change, key = label) {
  const items = options.map(([value, text]) => el("option", { selected: value === chosen }, text));
  const select = el("select", { "data-key": key, change: () => change(options[select.selectedIndex][0]) }, items);
  return el("label", {}, `${label} `, select);
}

// A part of a page that has menus. `render` is given menu(label, options, start), which returns [value, element].
function withMenus(name, render) {
  const node = el("div");
  function menu(label, options, start) {
    const key = `${name}: ${label}`, offered = (value) => options.some(([one]) => one === value);
    const value = [remembered(key), start, options[0][0]].find(offered);
    const change = (picked) => { remember(key, picked); redraw(node, render(menu)); };
    return [value, options.length > 1 && choice(label, options, value, change, key)];
  }
  redraw(node, render(menu));
  return node;
}
