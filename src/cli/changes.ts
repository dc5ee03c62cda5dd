import { truncate } from "../base/text.js";
import type { Wait } from "../local/operations/index.js";
import type { LiveView } from "../local/operations/watch.js";
import { groupNotes, oneLine } from "./format.js";

/** What is said of a thing that is no longer listed, by its kind. */
const LEFT = {
  cluster: "",
  group: "Deleted",
  pods: "Can be read again",
  pod: "No longer pending",
  machine: "Deleted",
};
const LONGEST_TEXT = 240;

interface Row {
  kind: keyof typeof LEFT;
  name: string;
  text: string;
}

function stateText(state: string, wait: Wait | undefined): string {
  if (!wait) return state;
  return `${state}: ${wait.stuck ? wait.message : wait.message.split("\n")[0]}`;
}

function rowsOf({
  name,
  state,
  waitingFor,
  groups = [],
  pendingPods = [],
  podsError,
  machines,
}: LiveView): Row[] {
  return [
    // While it scales, its own wait would repeat what the groups say.
    { kind: "cluster", name, text: stateText(state, waitingFor?.stuck ? waitingFor : undefined) },
    ...groups.map((group): Row => ({
      kind: "group",
      name: group.name,
      text: [`${group.ready}/${group.desired} ready`, groupNotes(group)].filter(Boolean).join(", "),
    })),
    ...(podsError ? [{ kind: "pods", name, text: `Cannot be read: ${podsError}` } as const] : []),
    ...pendingPods.map((pod): Row => ({
      kind: "pod",
      name: `${pod.namespace}/${pod.name}`,
      text: pod.message ? `Pending: ${pod.message}` : "Pending",
    })),
    ...machines.map((machine): Row => ({
      kind: "machine",
      name: machine.name,
      text: stateText(machine.state, machine.waitingFor),
    })),
  ];
}

/** Returns a function that gives a line for each thing in which a view differs from the one before it. */
export function changeLines(): (view: LiveView) => string[] {
  let shown = new Map<string, Row>();
  return (view) => {
    // Of Pods that cannot be read we know nothing new.
    const unknown = view.pendingPods ? [] : [...shown.values()].filter(({ kind }) => kind === "pod");
    const rows = new Map([...rowsOf(view), ...unknown].map((row) => [`${row.kind} ${row.name}`, row]));
    const changed = [
      ...[...rows].flatMap(([key, row]) => (shown.get(key)?.text === row.text ? [] : [row])),
      ...[...shown].flatMap(([key, row]) => (rows.has(key) ? [] : [{ ...row, text: LEFT[row.kind] }])),
    ];
    shown = rows;
    return changed.map(
      ({ kind, name, text }) => `${kind.padEnd(7)}  ${name}  ${truncate(oneLine(text), LONGEST_TEXT)}`,
    );
  };
}
