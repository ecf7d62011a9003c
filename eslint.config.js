import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "target", "test-results", "web/generated", "**/.venv"] },
  js.configs.recommended,
  {
    files: ["web/js/**/*.ts", "scripts/**/*.js"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    // tsc checks names, and knows the globals of Node and the browser.
    rules: { "no-undef": "off" },
  },
  {
    files: ["tests/**/*.ts"],
    extends: [ts.configs.recommended],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/no-floating-promises": "error" },
  },
);
