// Keeps the team's page current, but never moves "I have looked" from under the pointer.

import { patch } from "./patch.js";
import { patchers } from "./server.js";

patchers.team = (team, fresh) => patch(team, fresh, "#second-look:has(form:hover)");
