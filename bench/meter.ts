import type { ChildProcess } from "node:child_process";
import { readFileSync } from "node:fs";
import { ctx, location, runtime } from "../e2e/support/engine.js";
import { LABEL, SERVER_PARTS } from "../src/base/labels.js";
import { DockerApi } from "../src/runtime/docker/api.js";

const TICKS_A_SECOND = 100;

const round = (value: number) => Math.round(value * 10) / 10;

function cpuSeconds(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / TICKS_A_SECOND;
}

/** Says whose CPU time a piece of work takes, on an engine that shares this host's processes. */
export class Meter {
  readonly #pids: Record<string, number[]>;

  private constructor(pids: Record<string, number[]>) {
    this.#pids = pids;
  }

  /** `workload` holds the processes of the workload cluster's control plane. */
  static async of(workload: Map<string, ChildProcess>) {
    const pids = {
      capd: [],
      "Cluster API": [],
      "plane's servers": [],
      "cluster's servers": [...workload.values()].map(({ pid }) => pid),
    };
    const api = new DockerApi(location);
    for (const { name, labels } of await runtime.list({ [LABEL.part]: true }, ctx)) {
      const part = labels[LABEL.part];
      const owner =
        part === "infrastructure-docker"
          ? "capd"
          : SERVER_PARTS.includes(part)
            ? "plane's servers"
            : "Cluster API";
      const { Titles, Processes } = await api.json({ method: "GET", path: `/containers/${name}/top` }, ctx);
      pids[owner].push(...Processes.map((row) => Number(row[Titles.indexOf("PID")])));
    }
    return new Meter(pids);
  }

  async during(work: () => Promise<unknown>) {
    const read = () =>
      Object.values(this.#pids).map((pids) => pids.reduce((sum, pid) => sum + cpuSeconds(pid), 0));
    const [began, before] = [performance.now(), read()];
    await work();
    const [seconds, after] = [round((performance.now() - began) / 1000), read()];
    const used = Object.keys(this.#pids).map((owner, at) => [
      owner,
      Number((after[at] - before[at]).toFixed(2)),
    ]);
    return { seconds, cpu: Object.fromEntries(used) };
  }

  /** What is resident, or with `VmHWM` the most that has been. */
  managerMegabytes(field: "VmRSS" | "VmHWM") {
    const read = (pid) =>
      Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
    return Math.round((this.#pids.capd.reduce((sum, pid) => sum + read(pid), 0) * 1024) / 1e6);
  }
}
