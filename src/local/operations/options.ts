/** For the library, whose options no parser has checked. Apart, since the schema takes long to load. */
export { checkOptions } from "../spec/schema.js";
