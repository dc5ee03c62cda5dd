import yoctoSpinner from "yocto-spinner";
import type { Clock } from "../base/clock.js";
import { truncate } from "../base/text.js";
import type { Wait, ClusterView, Progress } from "../local/operations/index.js";
import { columns, oneLine } from "./format.js";
import type { Io } from "./io.js";

export interface Display extends Progress {
  close(succeeded: boolean): void;
}

export function createDisplay({ stderr, env }: Io, clock: Clock): Display {
  const live = stderr.isTTY && env.TERM !== "dumb" && !("CI" in env);
  return live ? liveDisplay(stderr, clock) : plainDisplay(stderr, clock);
}

function brief({ message, stuck }: Wait): string {
  return stuck ? oneLine(message) : (message.split("\n")[0] ?? "");
}

/** What each machine, and each cluster that waits for something of its own, is doing. */
function rowsOf(views: readonly ClusterView[]): { name: string; mark: string; text: string }[] {
  const marks = { Ready: "✔", Failed: "✖", Provisioning: "·", Stopped: "·", Deleting: "·" };
  return views.flatMap(({ name, waitingFor, machines }) => [
    ...(waitingFor ? [{ name, mark: waitingFor.stuck ? marks.Failed : "·", text: brief(waitingFor) }] : []),
    ...machines.map((machine) => ({
      name: machine.name,
      mark: marks[machine.state],
      text: machine.waitingFor ? brief(machine.waitingFor) : machine.state,
    })),
  ]);
}

function seconds(clock: Clock, since: number): string {
  return `${((clock.now() - since) / 1000).toFixed(1)}s`;
}

/** For a pipe or a log: one line for each change, with the time since the start. */
function plainDisplay(stream: Io["stderr"], clock: Clock): Display {
  const began = clock.now();
  const print = (text: string): void => void stream.write(`${seconds(clock, began).padStart(6)}  ${text}\n`);
  let phase = "";
  let shown = new Map<string, string>();
  let machines: string[] = [];
  return {
    phase(message) {
      if (message !== phase) print(message);
      phase = message;
    },
    clusters(views) {
      const rows = new Map(rowsOf(views).map(({ name, text }) => [name, truncate(text, 240)]));
      for (const [name, text] of rows) if (shown.get(name) !== text) print(`${name}: ${text}`);
      for (const name of machines) if (!rows.has(name)) print(`${name}: Deleted`);
      shown = rows;
      machines = views.flatMap((view) => view.machines.map(({ name }) => name));
    },
    close: () => undefined,
  };
}

/** For a terminal: the present phase behind a spinner, with a line for each machine below it. */
function liveDisplay(stream: Io["stderr"], clock: Clock): Display {
  // By default it would exit at Ctrl-C, before the step under way has finished.
  const spinner = yoctoSpinner({ stream, handleSignals: false });
  // The spinner hides the cursor, and a second Ctrl-C exits without closing us.
  const restore = (): void => void spinner.stop();
  let phase: { message: string; began: number; views: readonly ClusterView[] } | undefined;
  let stopTicking: (() => void) | undefined;

  const text = (): string => {
    if (!phase) return "";
    const lines = columns(rowsOf(phase.views).map((row) => [`  ${row.mark} ${row.name}`, row.text]));
    // Lines that have scrolled off the top cannot be redrawn.
    const room = Math.max(1, (stream.rows || 24) - 3);
    const shown =
      lines.length > room ? [...lines.slice(0, room), `  and ${lines.length - room} more`] : lines;
    const heading = `${phase.message} (${seconds(clock, phase.began)})`;
    return [heading, ...shown].map((line) => truncate(line, (stream.columns || 80) - 3)).join("\n");
  };
  const tick = (): void => {
    spinner.text = text();
    stopTicking = clock.after(100, tick);
  };
  const close = (succeeded: boolean): void => {
    stopTicking?.();
    process.off("exit", restore);
    if (phase) spinner[succeeded ? "success" : "error"](text());
    phase = undefined;
  };
  return {
    phase(message) {
      if (message === phase?.message) return;
      close(true);
      phase = { message, began: clock.now(), views: [] };
      process.on("exit", restore);
      spinner.start(text());
      tick();
    },
    clusters(views) {
      if (phase) phase.views = views;
    },
    close,
  };
}
