// The one place that loads dockerode, so that the build can leave out its SSH and BuildKit: see bundle-dockerode.mjs.
export { default as Docker } from "dockerode";
