// Fetches the page again and swaps it in, keeping what the reader has opened, focused or scrolled.
const chosen = new Map();

addEventListener("click", ({ target }) => {
  const details = target.closest("summary")?.parentElement;
  if (details) chosen.set(details.id, !details.open);
});

function swap(fresh) {
  const focused = document.activeElement.closest("details")?.id;
  const scrolled = [...document.querySelectorAll(".scroll")].filter((box) => box.scrollLeft);
  const offsets = scrolled.map((box) => [box.id, box.scrollLeft]);
  const top = scrollY;
  for (const [id, open] of chosen) fresh.getElementById(id)?.toggleAttribute("open", open);
  document.title = fresh.title;
  document.querySelector("main").replaceWith(fresh.querySelector("main"));
  for (const [id, left] of offsets) document.getElementById(id)?.scrollTo(left, 0);
  if (focused) document.getElementById(focused)?.firstElementChild.focus({ preventScroll: true });
  scrollTo(scrollX, top);
}

async function refresh() {
  if (document.hidden) return;
  let reached = true;
  try {
    const response = await fetch(location.origin + location.pathname, {
      cache: "no-store",
      signal: AbortSignal.timeout(9000),
    });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    reached = response.ok && fresh.getElementById("unreachable") !== null;
    if (reached && getSelection().isCollapsed) swap(fresh);
  } catch {
    reached = false;
  }
  document.getElementById("unreachable").hidden = reached;
}

setInterval(refresh, 10000);
addEventListener("visibilitychange", refresh);
