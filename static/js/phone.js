// The demo's phone: shows a reply as it arrives.

import { show } from "./live.js";
import { request } from "./server.js";

async function check() {
  try {
    show("texts", await (await request(location.pathname, { background: true })).text());
  } catch {
    // The header says when the desk is out of reach.
  }
  setTimeout(check, 1500);
}

setTimeout(check, 1500);
