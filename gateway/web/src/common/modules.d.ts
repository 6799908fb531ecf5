// The build gives an imported style sheet as its minified text.
declare module "*.css" {
  const text: string;
  export default text;
}
