import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/target", "**/.venv", ".tools", "services/scorer/page/vendor", "examples/typescript/gen"]),
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  { files: ["**/*.ts"], extends: [typescript.configs.strict] },
  { files: ["services/scorer/page/**"], languageOptions: { globals: globals.browser } },
  // The tests run in Node, and hand functions to the browser.
  { files: ["tests/browser/**", "examples/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
);
