// For all of the repository's JavaScript and TypeScript. Run ESLint from the top folder.
import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const firefoxGlobals = `BrowsingContext ChromeUtils Ci Cr IOUtils JSProcessActorChild JSWindowActorChild JSWindowActorParent
  PathUtils Services`.split(/\s+/);

export default typescript.config(
  { ignores: ["**/dist/", "bin/", ".tools/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  {
    files: ["gateway/web/src/**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  {
    // Tests run in Node, and pass functions to pages.
    files: ["gateway/web/*.js", "gateway/web/test/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
  { files: ["shim/surface/browser/**/*.{js,mjs}"], languageOptions: { globals: globals.browser } },
  {
    files: ["shim/surface/browser/firefox/**/*.mjs"],
    languageOptions: { globals: Object.fromEntries(firefoxGlobals.map((name) => [name, "readonly"])) },
  },
  {
    // The files share one scope, which the type checker sees and ESLint does not.
    files: ["shim/surface/browser/page/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
);
