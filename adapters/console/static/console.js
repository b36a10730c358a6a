// Conveniences that every page works without: times in the reader's zone, cards that keep up, and forms that
// are sent once.

const refreshEveryMs = 2000;
const answerWithinMs = 10000;

const localTime = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", year: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short",
});

function localiseTimes(root) {
  for (const time of root.querySelectorAll("time[datetime]")) {
    time.title = time.textContent;
    time.textContent = localTime.format(new Date(time.dateTime));
  }
}

// A double click sends one post. After a while another is let through, in case the first was stopped.
let submittedAt = -Infinity;
const isSubmitting = () => performance.now() - submittedAt < answerWithinMs;
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (isSubmitting()) event.preventDefault();
  else submittedAt = performance.now();
});
addEventListener("pageshow", () => { submittedAt = -Infinity; });

// Its second click may also arrive on the next page, where another button stands in the same place.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// The control that the reader has moved the mouse onto. One that merely loaded under the mouse does not count.
let aimedAt = null;
addEventListener("pointermove", (event) => {
  aimedAt = event.pointerType === "mouse" ? event.target.closest?.("a, button, summary, label") : null;
});
document.documentElement.addEventListener("pointerleave", () => { aimedAt = null; });

// Says why the page is out of date. Without a text, it takes that back.
function warn(text) {
  const shown = document.getElementById("stale");
  if (shown?.firstChild.textContent === text) return;
  shown?.remove();
  if (!text) return;
  const notice = Object.assign(document.createElement("p"), { id: "stale", className: "notice", role: "status" });
  notice.dataset.tone = "warning";
  notice.append(text, Object.assign(document.createElement("a"), { href: location.href, textContent: "Reload" }));
  document.body.append(notice);
}

// Resolves to null while the server or its store is away, and to an empty page once this one is no longer ours.
async function fetchPage(url) {
  try {
    const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(answerWithinMs) });
    if (response.status >= 500 || response.status === 429) return null;
    return new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return null;
  }
}

const sessionOf = (page) => page.querySelector("#sign-out [name=csrf]")?.value;

function keepUnfolded(live, fresh) {
  const before = live.querySelectorAll(".card details");
  fresh.querySelectorAll(".card details").forEach((details, i) => { details.open = before[i]?.open ?? false; });
}

const substanceOf = (live) =>
  [...live.querySelectorAll("a, button, .status")].map((part) => part.getAttribute("href") ?? part.textContent).join();

// Leaves everything where it is, and turns off the buttons that are gone.
function holdStill(live, fresh) {
  const offered = new Set([...fresh.querySelectorAll("button[name=token]")].map((button) => button.value));
  for (const button of live.querySelectorAll("button[name=token]")) button.disabled = !offered.has(button.value);
  if (substanceOf(live) === substanceOf(fresh)) return warn(); // a countdown is not worth a notice
  const status = fresh.querySelector(":scope > .card .status")?.textContent;
  warn(`This page has changed${status ? ` (${status})` : ""}. Move the pointer away to see it.`);
}

// An approved proposal leads on to its successor. A waiting one does not, or a click meant for it could approve
// something that nobody has read.
function successorToOpen(live, fresh) {
  const wasApproved = live.querySelector(":scope > .card:is([data-tone=running], [data-tone=warning])");
  return wasApproved && fresh.querySelector("#successor")?.href;
}

// Replaces only the live region, since a reload would lose the notice above it.
async function follow(live) {
  let checkedAt = new Date();
  while (live?.dataset.refreshUrl) {
    await new Promise((resolve) => setTimeout(resolve, refreshEveryMs));
    if (document.hidden || isSubmitting() || !getSelection().isCollapsed) continue;

    const page = await fetchPage(live.dataset.refreshUrl);
    if (isSubmitting()) continue;
    if (!page) {
      warn(`Countersign is not answering. This page shows how things stood on ${localTime.format(checkedAt)}.`);
      continue;
    }
    const fresh = page.getElementById("live");
    if (!fresh) return location.replace(live.dataset.refreshUrl); // let the server say why
    if (sessionOf(page) !== sessionOf(document)) { // its forms would act as someone else, under this page's name
      const who = page.querySelector(".who bdi")?.textContent ?? "someone else";
      return warn(`This browser has since signed in as ${who}, so this page's buttons no longer work.`);
    }
    if (live.querySelector(".selection[open]")) { // a fresh page would undo the reader's ticks
      warn();
      continue;
    }

    document.title = page.title; // it has the inbox's count
    localiseTimes(fresh);
    keepUnfolded(live, fresh);
    const changed = !fresh.isEqualNode(live);
    if (changed && live.contains(aimedAt)) {
      holdStill(live, fresh);
      continue;
    }
    warn();
    checkedAt = new Date();
    if (!changed) continue;

    const successor = successorToOpen(live, fresh);
    if (successor) return location.assign(successor);
    const focused = document.activeElement?.id;
    live.replaceWith(fresh);
    live = fresh;
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
}

localiseTimes(document);
follow(document.getElementById("live"));
