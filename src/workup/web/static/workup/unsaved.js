// Typed work is never left without asking. Every posted form counts, but a search and one marked data-fleeting.

function isChanged(box) {
  if (box.type === "checkbox" || box.type === "radio") return box.checked !== box.defaultChecked;
  if (box.type === "file") return box.files.length > 0;
  if (box.type === "select-multiple") return [...box.options].some((one) => one.selected !== one.defaultSelected);
  if (box.type === "select-one") {
    const given = [...box.options].findLast((one) => one.defaultSelected) ?? box.options[0];
    return Boolean(given) && !given.selected;
  }
  return box.value !== box.defaultValue;
}

const boxesIn = (part) => [...part.querySelectorAll("input:not([type=hidden]), select, textarea")];
const workForms = () => [...document.querySelectorAll("main form[method=post]:not([role=search], [data-fleeting])")];
const isUnsaved = (form) => form.hasAttribute("data-unsaved") || boxesIn(form).some(isChanged);

const here = new URL(location.href);
if (here.searchParams.has("shown")) {
  // This address shows what an earlier press did. A new press goes to the page's own.
  here.searchParams.delete("shown");
  for (const form of document.querySelectorAll("form:not([action])")) form.setAttribute("action", here);
} else if ("posted" in document.body.dataset) {
  // A form that the server has sent back holds work that it did not save.
  for (const form of workForms()) {
    const target = new URL(form.getAttribute("action") ?? "", here);
    if (target.pathname === here.pathname && boxesIn(form).length) form.toggleAttribute("data-unsaved", true);
  }
  // Back and a reload will then ask for the page, and not post the form again.
  history.replaceState(null, "", here);
}
document.addEventListener("htmx:beforeSwap", ({ detail: { target } }) => {
  if (boxesIn(target).some(isChanged)) target.closest("form")?.toggleAttribute("data-unsaved", true);
});

let agreed = false;
document.addEventListener("input", () => (agreed = false));
function mayLeave(sentForm) {
  agreed = !workForms().some((form) => form !== sentForm && isUnsaved(form)) || confirm(document.body.dataset.askToLeave);
  return agreed;
}

// A phone's Safari has no beforeunload, so links and forms ask for themselves.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.defaultPrevented) return;
  const stays = link.target || link.getAttribute("href").startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!stays && !mayLeave()) event.preventDefault();
});

// The page to print must know that it lacks what was typed, even if it is opened in another tab.
function markLinks() {
  for (const link of document.querySelectorAll("a[data-if-unsaved]")) {
    link.search = workForms().some(isUnsaved) ? link.dataset.ifUnsaved : "";
  }
}
document.addEventListener("input", markLinks);
addEventListener("pageshow", markLinks);

addEventListener("beforeunload", (event) => {
  if (agreed || !workForms().some(isUnsaved)) setLeaving(true);
  else event.preventDefault();
  agreed = false;
});

// A page that the browser kept for Back may show what is no longer so.
addEventListener("pageshow", ({ persisted }) => persisted && !workForms().some(isUnsaved) && location.reload());
