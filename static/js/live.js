// Keeps the header and the alarms current on every page. The queue listens in for its own parts.

import { SignedOut, announce, keepingFocus, parse, request } from "./server.js";

const feed = document.getElementById("feed");
const shown = new Map();
let emergencies = readEmergencies();
let timer;
let latestPoll = 0;
let failures = 0;

/** What else a page wants from each poll. */
export const listener = { query: () => "", receive() {}, hasUnsavedWork: () => false };

export function show(id, html) {
  if (shown.get(id) === html) return;
  shown.set(id, html);
  const part = document.getElementById(id);
  const before = part.querySelector("[data-announce]")?.textContent;
  keepingFocus(() => part.replaceChildren(parse(html)));
  const news = part.querySelector("[data-announce]")?.textContent;
  if (news && news !== before) announce(news);
}

export async function poll() {
  clearTimeout(timer);
  const mine = ++latestPoll;
  const query = listener.query();
  try {
    const state = await (await request(feed.dataset.url + query, { background: true })).json();
    if (mine !== latestPoll) return;
    failures = 0;
    show("feed", state.feed);
    show("alarms", state.alarms);
    noticeEmergencies();
    listener.receive(state);
  } catch (error) {
    if (mine !== latestPoll) return;
    if (error instanceof SignedOut || ++failures > 1) showTrouble(error);
  }
  timer = setTimeout(poll, query || failures ? 2000 : 3000);
}

export function showTrouble(error) {
  const isSignedOut = error instanceof SignedOut;
  // Mothers' words must not stay on an unattended screen.
  if (isSignedOut && !listener.hasUnsavedWork()) return location.reload();
  const words = isSignedOut
    ? 'You are signed out. <a href="/" target="_blank">Sign in again in a new tab</a> to keep your reply.'
    : "No connection to the desk. This screen is out of date, and new messages are not showing.";
  show("feed", `<p class="strip trouble"><strong data-announce>${words}</strong></p>`);
  setTitle("(Offline) ");
}

function readEmergencies() {
  const { emergencies, newestEmergency } = feed.firstElementChild.dataset;
  return { count: Number(emergencies), newest: Number(newestEmergency) };
}

function noticeEmergencies() {
  const now = readEmergencies();
  if (now.count > emergencies.count || now.newest > emergencies.newest) {
    const alarm = document.getElementById("new-emergency");
    alarm.hidden = false;
    clearTimeout(alarm.timer);
    alarm.timer = setTimeout(() => (alarm.hidden = true), 12000);
    announce(`New emergency. ${now.count} waiting.`);
  }
  emergencies = { count: now.count, newest: Math.max(now.newest, emergencies.newest) };
  setTitle(now.count ? `(${now.count}) ` : "");
}

function setTitle(prefix) {
  document.title = prefix + document.title.replace(/^\(.*?\) /, "");
}

function closeMenus(event) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (event.key === "Escape" || (event.type === "click" && !menu.contains(event.target))) {
      menu.open = false;
    }
  }
}

document.addEventListener("click", closeMenus);
document.addEventListener("keydown", closeMenus);
document.addEventListener("visibilitychange", () => document.hidden || poll());
noticeEmergencies();
timer = setTimeout(poll, 2000);
