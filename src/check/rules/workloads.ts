import { finding, wholeFile, type Finding } from "../catalog.js";
import { entriesOfKind, type Entry } from "../documents.js";
import { listAt, textAt } from "../values.js";
import { hasVariable } from "../variables.js";

const HOST = String.raw`(?:localhost|[a-zA-Z0-9-]+(?:\.[a-zA-Z0-9-]+)+|[a-zA-Z0-9.-]+:\d+|\[[0-9a-fA-F:]+\](?::\d+)?)`;
const PART = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
const FULL_NAME = new RegExp(
  String.raw`^${HOST}(?:/${PART})+(?::\w[\w.-]{0,127})?(?:@[a-z0-9]+:[0-9a-f]{32,})?$`,
);
/** These name a registry, and are still short for something else. */
const HUB_SHORTHAND = /^(index\.docker\.io\/|docker\.io\/[^/]+$)/;

function containersOf({ body }: Entry, field = "containers"): unknown[] {
  return listAt(body, "spec", "template", "spec", field);
}

export function* checkWorkloads(entries: readonly Entry[], file: string): Generator<Finding> {
  const deployments = entriesOfKind(entries, "Deployment");
  const managers = deployments.flatMap((entry) =>
    containersOf(entry)
      .filter((container) => textAt(container, "name") === "manager")
      .map((container) => ({ entry, container })),
  );
  if (managers.length === 0) {
    const fix = "Run the controller in a Deployment, in a container named manager.";
    yield deployments[0]
      ? finding("manager-container", deployments[0], "no Deployment has a container named manager", fix)
      : finding("manager-container", wholeFile(file), "it has no Deployment", fix);
  }

  for (const { entry, container } of managers) {
    const words = [...listAt(container, "command"), ...listAt(container, "args")];
    const confined = words.some((word, index) => {
      const flag = typeof word === "string" ? /^--?namespace(?:=(.*))?$/.exec(word) : null;
      const value = flag && (flag[1] ?? words[index + 1]);
      return typeof value === "string" && !/^(""|'')?$/.test(value) && !hasVariable(value);
    });
    if (confined) {
      const message = "its manager watches one namespace, and clusterctl expects a provider to watch all";
      yield finding("watch-namespace", entry, message, "Remove --namespace from its arguments.");
    }
  }

  for (const entry of entriesOfKind(entries, "Deployment", "DaemonSet")) {
    for (const container of [...containersOf(entry, "initContainers"), ...containersOf(entry)]) {
      const image = textAt(container, "image");
      if (hasVariable(image) || (image.length < 1000 && FULL_NAME.test(image) && !HUB_SHORTHAND.test(image)))
        continue;
      yield finding(
        "image-name",
        entry,
        `clusterctl refuses the image ${JSON.stringify(image)} of the container ${textAt(container, "name")}, which is not a canonical name`,
        "Give the registry and the whole path in lower case, as in docker.io/library/busybox:1.37.",
      );
    }
  }
}
