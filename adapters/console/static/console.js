// Two conveniences that every page works without: times in the reader's zone, and cards that keep up.

const refreshEveryMs = 2000;

const localTime = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", year: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short",
});

function localiseTimes(root) {
  for (const time of root.querySelectorAll("time[datetime]")) {
    time.title = time.textContent;
    time.textContent = localTime.format(new Date(time.dateTime));
  }
}

// Resolves to null while the server or its store is away, and to an empty page once this one is no longer ours.
async function fetchPage(url) {
  try {
    const response = await fetch(url, { redirect: "manual" });
    if (response.status >= 500) return null;
    return new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return null;
  }
}

function keepUnfolded(live, fresh) {
  const before = live.querySelectorAll(".card details");
  fresh.querySelectorAll(".card details").forEach((details, i) => { details.open = before[i]?.open ?? false; });
}

// Replaces only the live region, since a reload would lose the notice above it and could repeat a post.
async function follow(live) {
  while (live?.dataset.refreshUrl) {
    await new Promise((resolve) => setTimeout(resolve, refreshEveryMs));
    if (document.hidden || !getSelection().isCollapsed) continue;

    const page = await fetchPage(live.dataset.refreshUrl);
    if (!page || live.querySelector(".selection[open]")) continue; // a fresh page would undo the reader's ticks
    const fresh = page.getElementById("live");
    if (!fresh) return location.replace(live.dataset.refreshUrl); // let the server say why

    document.title = page.title; // it has the inbox's count
    localiseTimes(fresh);
    keepUnfolded(live, fresh);
    if (fresh.isEqualNode(live)) continue;
    const focused = document.activeElement?.id;
    live.replaceWith(fresh);
    live = fresh;
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
}

localiseTimes(document);
follow(document.getElementById("live"));
