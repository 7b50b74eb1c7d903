// Fetches the page again and changes only what differs, so that the reader's selection, focus,
// scroll position and open cards all stay.
const main = document.querySelector("main");
const byId = (id) => document.getElementById(id);

function patch(node, fresh, known) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  // A child is matched by its id wherever it was, or else with the next one of its kind.
  const unnamed = [...node.childNodes].filter((child) => !child.id);
  const children = [...fresh.childNodes].map((wanted) => {
    const at = wanted.id ? -1 : unnamed.findIndex((child) => kind(child) === kind(wanted));
    const child = known.get(wanted.id) ?? (at < 0 ? null : unnamed.splice(at, 1)[0]);
    return [child ?? document.importNode(wanted), wanted];
  });
  const kept = new Set(children.map(([child]) => child));
  for (const child of [...node.childNodes]) if (!kept.has(child)) child.remove();
  children.forEach(([child, wanted], at) => {
    if (node.childNodes[at] !== child) node.insertBefore(child, node.childNodes[at] ?? null);
    patch(child, wanted, known);
  });
}

function kind(node) {
  return `${node.nodeName} ${node.classList?.[0]}`;
}

function inView(element) {
  const { top, height } = element.getBoundingClientRect();
  return height > 0 && top >= 0 && top < innerHeight && element.checkVisibility();
}

// Moving an element, as when another stream starts to alert, drops these four from it.
function keepingPlace(change) {
  const focused = document.activeElement;
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  const sideways = [...main.querySelectorAll(".scroll")].map((box) => [box, box.scrollLeft]);
  const marks = [focused, ...main.querySelectorAll("summary, h4")].filter(inView);
  const tops = scrollY ? marks.map((mark) => [mark, mark.getBoundingClientRect().top]) : [];
  change();
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  for (const [box, left] of sideways) box.scrollLeft = left;
  const [mark, top] = tops.find(([mark]) => mark.isConnected) ?? [];
  if (mark) {
    const wanted = scrollY + mark.getBoundingClientRect().top - top;
    document.body.style.minHeight = `${wanted + innerHeight}px`; // the page may have got shorter
    scrollTo(scrollX, wanted);
  }
  if (!isCollapsed && anchorNode.isConnected && focusNode.isConnected) {
    const within = (node, offset) => [node, Math.min(offset, node.length ?? node.childNodes.length)];
    getSelection().setBaseAndExtent(...within(anchorNode, anchorOffset), ...within(focusNode, focusOffset));
  }
}

async function fetchPage() {
  const options = { cache: "no-store", signal: AbortSignal.timeout(9000) };
  const response = await fetch(location.origin + location.pathname, options);
  if (response.status === 401) location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  return response.ok && fresh.getElementById("unreachable") ? fresh : null;
}

// It also runs in a hidden tab, whose title and icon are all that can be seen of it.
async function refresh() {
  const fresh = await fetchPage().catch(() => null);
  byId("unreachable").hidden = Boolean(fresh);
  document.title = fresh?.title ?? "No answer · labelmon";
  if (!fresh) return;
  const known = new Map([...main.querySelectorAll("[id]")].map((element) => [element.id, element]));
  keepingPlace(() => patch(main, fresh.querySelector("main"), known));
  document.querySelector("link[rel=icon]").href = fresh.querySelector("link[rel=icon]").href;
  byId("unreachable").lastElementChild.textContent = byId("clock").textContent;
  if (!byId("unlisted").hidden) reveal();
}

// A notification links to #incident-ID, which may be folded away among the past ones.
function reveal() {
  const id = location.hash.slice(1);
  const target = byId(id) ?? byId(new URLSearchParams(`id=${id}`).get("id"));
  byId("unlisted").hidden = Boolean(target) || !id.startsWith("incident-");
  for (let at = target; at; at = at.parentElement) if (at.matches("details")) at.open = true;
  target?.scrollIntoView();
}

setInterval(refresh, 10000);
addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("hashchange", reveal);
reveal();
