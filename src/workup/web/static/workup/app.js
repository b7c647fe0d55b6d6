// The little that HTML and htmx do not do by themselves.

htmx.onLoad((part) => {
  const language = document.documentElement.lang === "en" ? "en-GB" : document.documentElement.lang;
  const format = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
  for (const time of part.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
});

// A result must never stand beside values that it is not for: from a keystroke to its answer it is stale.
const patient = document.getElementById("patient");
if (patient) {
  let edits = 0;
  patient.addEventListener("input", ({ target }) => {
    if (target.name === "reference") return;
    edits += 1;
    patient.dataset.state = "stale";
    htmx.trigger(patient, "edited");
  });
  patient.addEventListener("htmx:beforeRequest", ({ detail }) => (detail.xhr.edits = edits));
  patient.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.xhr.edits === edits) patient.dataset.state = detail.successful ? "fresh" : "failed";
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
addEventListener("beforeunload", () => setLeaving(true));
addEventListener("submit", () => setLeaving(true)); // A phone's Safari has no beforeunload.
addEventListener("pageshow", () => setLeaving(false));
addEventListener("keydown", ({ key }) => key === "Escape" && setLeaving(false));

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-print]")) print();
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
    if (!box.reportValidity()) event.stopPropagation();
  },
  true,
);
