import { isIP } from "node:net";
import { posix } from "node:path";
import { CapdError } from "../../base/errors.js";
import type { ContainerSpec } from "../types.js";

const NAME = /^[a-z\d][\w.-]*$/i;

const isPort = (port: number, least: number): boolean =>
  Number.isInteger(port) && port >= least && port <= 65_535;

/** Throws for what Docker would refuse to create, with the code that its adapter gives. */
export function checkSpec({ name, mounts = [], ports = [], env = {}, addresses = {} }: ContainerSpec): void {
  const targets = mounts.map(({ target }) => posix.resolve("/", target));
  const [fault] = [
    !NAME.test(name) && "its name has more than letters, digits, '-', '_' and '.'",
    "" in env && "a variable has no name",
    ...Object.values(addresses).map((address) => address && !isIP(address) && `${address} is no address`),
    ...ports.flatMap(({ containerPort, hostPort }) => [
      !isPort(containerPort, 1) && `${containerPort} is no port`,
      !isPort(hostPort, 0) && `${hostPort} is no port`,
    ]),
    ...mounts.flatMap((mount, index) => [
      !posix.isAbsolute(mount.target) && `the mount's target ${mount.target} is not absolute`,
      targets[index] === "/" && "nothing can be mounted at /",
      targets.indexOf(targets[index] ?? "") < index && `two mounts have the target ${mount.target}`,
      mount.type === "bind" &&
        !posix.isAbsolute(mount.source) &&
        `the mount's source ${mount.source} is not absolute`,
      mount.type === "volume" &&
        mount.name &&
        !NAME.test(mount.name) &&
        `${mount.name} is no name for a volume`,
    ]),
  ].filter(Boolean);
  if (fault) throw new CapdError("EngineError", `cannot create ${name}: ${fault}`);
}
