// Firefox publishes no types for its privileged interfaces.
type Gecko = any;

declare module "chrome://*";
declare module "resource://*";

declare const BrowsingContext: Gecko;
declare const Cc: Gecko;
declare const ChromeUtils: Gecko;
declare const Ci: Gecko;
declare const Cr: Gecko;
declare const Cu: Gecko;
declare const IOUtils: Gecko;
declare const JSProcessActorChild: Gecko;
declare const JSWindowActorChild: Gecko;
declare const JSWindowActorParent: Gecko;
declare const PathUtils: Gecko;
declare const Services: Gecko;
