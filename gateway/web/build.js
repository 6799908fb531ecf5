// Bundles the browser code into dist, which the gateway embeds.
import { build } from "esbuild";
import { readFile, writeFile } from "node:fs/promises";

const shared = {
  bundle: true,
  minify: true,
  outdir: "dist",
  target: ["chrome123", "firefox120", "safari17.5"],
  logLevel: "warning",
};

/**
 * A shadow tree takes its styles from script.
 * @type {import("esbuild").Plugin}
 */
const stylesAsText = {
  name: "styles-as-text",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const { outputFiles } = await build({ ...shared, entryPoints: [path], write: false });
      return { contents: outputFiles[0]?.text, loader: "text" };
    });
  },
};

/** The bundles hold other people's code, whose licences ask to travel with it. */
async function writeLicenses() {
  const packages = ["preact", "@xterm/xterm", "@xterm/addon-fit"];
  const texts = await Promise.all(
    packages.map(async (name) => `${name}\n\n${await readFile(`node_modules/${name}/LICENSE`, "utf8")}`),
  );
  await writeFile("dist/licenses.txt", texts.join("\n\n"));
}

await Promise.all([
  build({ ...shared, entryPoints: ["src/rig-view.tsx", "src/console.tsx"], plugins: [stylesAsText] }),
  build({ ...shared, entryPoints: ["src/rig-terminal.ts"], plugins: [stylesAsText], format: "esm" }),
  build({ ...shared, entryPoints: ["src/console.css", "src/icon.svg"], loader: { ".svg": "copy" } }),
  writeLicenses(),
]);
// make takes this file's time for the whole bundle's, so it comes last.
await writeFile("dist/index.html", await readFile("src/index.html"));
