// Whether the chosen project's files are the ones that the server can see.

import { presentProject } from "./api.js";
import { empty, notice, prose } from "./parts.js";
import { grant } from "./token.js";

/** The server judges every project's frames against its own folder, which means nothing for another's. */
export const isOwnWorkspace = () => presentProject() === grant.project;

export function otherWorkspace() {
  return !isOwnWorkspace() && notice("warn", prose("The server runs in another project's folder, so it cannot tell "
    + "whether these frames are fresh. For that, run `annal serve` in this project's folder."));
}

/** Why no frames can be read, if so. */
export function closedWorkspace() {
  if (grant.workspace === null) {
    return empty("This token cannot read the workspace", "It is bound to another project than the server's own.");
  }
  return presentProject() === null && !isOwnWorkspace() && empty("Files belong to a project", "Choose one in the sidebar.");
}
