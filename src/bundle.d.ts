/** A browser entry point (script or style sheet), bundled and minified by the build, as text. */
declare module "*?bundle" {
  const text: string;
  export default text;
}

/** The console's files, each gzipped and in base64, and a hash of them all. */
declare module "sallyport:console" {
  export const revision: string;
  export const files: [name: string, content: string][];
}
