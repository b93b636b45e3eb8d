// The sheet for whatever is selected.

import { selection } from "../state.js";
import { EntitySheet } from "./entity.js";
import { ProcessSheet } from "./process.js";
import { RegionSheet } from "./region.js";

export function Inspector() {
  const chosen = selection.value;
  switch (chosen?.kind) {
    case "entity":
      return <EntitySheet id={chosen.id} />;
    case "region":
      return <RegionSheet key={chosen.id} id={chosen.id} />;
    case "process":
      return <ProcessSheet id={chosen.id} />;
    case undefined:
      return null;
  }
}
