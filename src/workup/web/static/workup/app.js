// The little that HTML and htmx do not do by themselves.

htmx.onLoad((part) => {
  const language = document.documentElement.lang === "en" ? "en-GB" : document.documentElement.lang;
  const format = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
  for (const time of part.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
});

// A result must never stand beside values that it is not for: from a change to its answer it is stale.
for (const form of document.querySelectorAll("form[data-live]")) {
  let edits = 0;
  form.addEventListener(form.dataset.live, ({ target }) => {
    if (target.name === "reference") return;
    edits += 1;
    form.dataset.state = "stale";
    htmx.trigger(form, "edited");
  });
  form.addEventListener("htmx:beforeRequest", ({ detail }) => (detail.xhr.edits = edits));
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.xhr.edits === edits) form.dataset.state = detail.successful ? "fresh" : "failed";
  });
}

// The wait for another page ends when it comes, when it turns out to be a download, or with Escape.
let watch;
function setLeaving(leaving) {
  document.body.classList.toggle("leaving", leaving);
  document.cookie = "workup_download=; max-age=0; path=/";
  clearInterval(watch);
  if (leaving) watch = setInterval(() => document.cookie.includes("workup_download") && setLeaving(false), 200);
}
addEventListener("pageshow", () => setLeaving(false));
addEventListener("keydown", ({ key }) => key === "Escape" && setLeaving(false));

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-print]")) print();
  if (event.target.matches("[data-again]")) htmx.trigger(event.target.form, "edited");
  if (event.target.matches("[data-unavailable]")) {
    [...document.getElementsByName("unavailable")].find((box) => box.value === event.target.dataset.unavailable).click();
    document.getElementById("result").focus({ preventScroll: true });
  }
  if (event.target.matches("[data-ask]") && !confirm(event.target.dataset.ask)) event.preventDefault();
});

// Refused before it is sent. This listens first, so that no other part of the page uploads it.
document.addEventListener(
  "change",
  (event) => {
    const box = event.target;
    if (!box.dataset.most) return;
    box.setCustomValidity(box.files[0]?.size > box.dataset.most ? box.dataset.tooLarge : "");
    if (box.reportValidity()) return;
    event.stopPropagation();
    box.closest("form[data-live]")?.setAttribute("data-state", "stale");
  },
  true,
);
