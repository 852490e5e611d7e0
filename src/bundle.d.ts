/** A browser entry point (script or style sheet), bundled and minified by the build, as text. */
declare module "*?bundle" {
  const text: string;
  export default text;
}
