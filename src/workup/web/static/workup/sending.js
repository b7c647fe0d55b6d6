// A form leaves its page only if the server will take it. Otherwise the page stays as it is, files and all,
// while the person signs in again or the network returns.

const site = document.body.dataset;

// Synchronous, so that the press itself sends the form and nothing can come between the two.
function askSession() {
  const request = new XMLHttpRequest();
  try {
    request.open("GET", site.session, false);
    request.send();
    return JSON.parse(request.responseText);
  } catch {
    return null;
  }
}

// Good tokens are left alone: by them the server knows a second press of the same page.
function renewTokens(session) {
  if (session.mark === site.mark) return false;
  site.mark = session.mark;
  for (const box of document.getElementsByName("csrfmiddlewaretoken")) box.value = session.token;
  return true;
}

function showUnreachable(shown) {
  const notice = document.getElementById("unreachable");
  notice.textContent = shown ? notice.dataset.text : "";
}

// The sign-in page's own form, over this page. Only the page's own person may carry on with it.
async function signInThen(carryOn) {
  if (document.querySelector("dialog.sign-in")) return;
  const dialog = Object.assign(document.createElement("dialog"), { className: "sign-in" });
  const address = `${site.signIn}?next=${site.session}`;
  document.body.append(dialog);
  dialog.addEventListener("close", () => dialog.remove());

  function finish() {
    const session = askSession();
    if (session?.person !== site.person) return false;
    dialog.close();
    dialog.remove();
    renewTokens(session);
    carryOn();
    return true;
  }

  async function show(options) {
    let response, text;
    try {
      response = await fetch(address, options);
      text = await response.text();
    } catch {
      dialog.remove();
      return showUnreachable(true);
    }
    if (response.redirected) return finish() || show();
    const page = new DOMParser().parseFromString(text, "text/html");
    dialog.replaceChildren(...page.querySelector("main").children);
    dialog.ariaLabel = page.title;
    for (const name of ["id", "for"]) {
      for (const part of dialog.querySelectorAll(`[${name}]`)) part.setAttribute(name, `again-${part.getAttribute(name)}`);
    }
    if (!dialog.open) dialog.showModal();
    const form = dialog.querySelector("form");
    if (!form) return;
    form.username.value = site.person;
    form.password.focus();
  }

  let sending = false;
  dialog.addEventListener("submit", async (event) => {
    event.preventDefault();
    // They may have signed in from another tab meanwhile.
    if (sending || finish()) return;
    const body = new FormData(event.target);
    body.set("csrfmiddlewaretoken", askSession()?.token);
    sending = true;
    await show({ method: "POST", body });
    sending = false;
  });
  await show();
}

function maySend(form, button) {
  if (form.getAttribute("method") !== "post") return true;
  const session = askSession();
  showUnreachable(!session);
  if (!session) return false;
  if (site.person && session.person !== site.person && !form.hasAttribute("data-public")) {
    signInThen(() => form.requestSubmit(button));
    return false;
  }
  renewTokens(session);
  return true;
}

document.addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  if (maySend(event.target, event.submitter) && mayLeave(event.target)) setLeaving(true);
  else event.preventDefault();
});

// The second half of a double click may land on the next page, and on another button.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, requestConfig } = event.detail;
  const signedOut = xhr.getResponseHeader("HX-Redirect") === site.signIn;
  if (!signedOut && xhr.status !== 403) return;
  event.preventDefault();
  const again = () => htmx.ajax(requestConfig.verb, requestConfig.path, { source: requestConfig.elt });
  const session = askSession();
  if (!session) return;
  if (session.person !== site.person) signInThen(again);
  else if (renewTokens(session)) setTimeout(again);
});
document.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && showUnreachable(false));
document.addEventListener("htmx:sendError", ({ target }) => target.closest("[data-live]") || showUnreachable(true));
