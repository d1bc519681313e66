// Links within the page. MLflow shows it in a sandboxed frame, which refuses both a link to an anchor and a
// download. So the script does what the browser would: it adds to the history, scrolls, and moves the focus.

const isFramed = window !== window.top;
const anchors = [...document.querySelectorAll('a[href^="#"]')];

function moveFocus(element) {
  if (!element.hasAttribute("href")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

for (const [index, link] of anchors.entries()) {
  link.addEventListener("click", (event) => {
    if (!isFramed && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    const id = decodeURIComponent(link.hash.slice(1));
    history.replaceState({ link: index }, "");
    history.pushState({ id }, "", isFramed ? undefined : link.hash);
    const target = document.getElementById(id);
    target.scrollIntoView();
    moveFocus(target);
  });
}

// The browser restores the scroll position by itself, but not the focus.
addEventListener("popstate", ({ state }) => {
  if (state) moveFocus(anchors[state.link] ?? document.getElementById(state.id));
});

if (isFramed) {
  for (const link of document.querySelectorAll("a[download]")) link.removeAttribute("href");
}
