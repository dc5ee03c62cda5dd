import type Docker from "dockerode";
import { CapdError } from "../../base/errors.js";
import { OtherRuntime, type EngineLocation } from "../location.js";

/** 1.41 brought cgroup namespaces, which nodes need. The newest is the last whose changes we have read. */
const OLDEST = 41;
const NEWEST = 52;

/** The newest API version that both sides speak. */
export function chooseVersion(
  reply: Partial<Docker.DockerVersion>,
  { runtime, socket }: EngineLocation,
): string {
  const minor = (version: string | undefined): number => Number(/^1\.(\d+)$/.exec(version ?? "")?.[1]);
  const newest = minor(reply.ApiVersion);
  if (Number.isNaN(newest)) {
    throw new CapdError(
      "EngineIncompatible",
      `what listens on ${socket} does not speak the Docker Engine API`,
      {
        remedy: "Name Docker's or Podman's socket with --socket or CAPD_SOCKET, or use --runtime cri.",
      },
    );
  }
  const answers = reply.Components?.some(({ Name }) => Name === "Podman Engine") ? "podman" : "docker";
  if (answers !== runtime) throw new OtherRuntime(socket, answers);
  if (answers === "podman" && Number.parseInt(reply.Version ?? "", 10) < 4) {
    throw new CapdError("EngineIncompatible", `the engine at ${socket} is Podman ${reply.Version}`, {
      remedy: "Upgrade it to Podman 4.3 or later.",
    });
  }
  const oldest = minor(reply.MinAPIVersion) || 0;
  const chosen = Math.min(newest, NEWEST);
  if (chosen >= Math.max(oldest, OLDEST)) return `1.${chosen}`;
  throw new CapdError(
    "EngineIncompatible",
    `the engine at ${socket} speaks API versions 1.${oldest} to 1.${newest}, and capd 1.${OLDEST} to 1.${NEWEST}`,
    { remedy: newest < OLDEST ? "Upgrade the engine to Docker 20.10 or later." : "Upgrade capd." },
  );
}
