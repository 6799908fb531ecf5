// GJS loads these at run time, from the libraries' own introspection data.
declare module "gi://*" {
  const library: any;
  export default library;
}
declare module "system" {
  const system: { programArgs: string[]; gc(): void };
  export default system;
}
declare namespace Reflect {
  function parse(source: string): any;
}
/** An object of GLib, GTK or WebKit. */
type GObject = any;
