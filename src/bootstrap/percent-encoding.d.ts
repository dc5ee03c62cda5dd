/** The package's entry would load its tables of domain names too. */
declare module "whatwg-url/lib/percent-encoding.js" {
  export function percentDecodeString(text: string): Uint8Array;
}
