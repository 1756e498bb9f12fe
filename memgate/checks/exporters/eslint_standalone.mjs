// For a run of its own, from the repository's root:  eslint -c .memgate/eslint.config.mjs --no-inline-config .
import memgate from "./eslint.mjs";

async function parser(name, purpose) {
  try {
    const loaded = await import(name);
    return loaded.parser ?? loaded.default?.parser ?? loaded.default ?? loaded;
  } catch (error) {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    console.warn(`memgate: ${purpose} files are not checked, because ${name} is not installed.`);
    return undefined;
  }
}

const typescript = await parser("typescript-eslint", "TypeScript");
const vue = await parser("vue-eslint-parser", "Vue");

export default [
  { files: ["**/*.{js,jsx,mjs,cjs}"], languageOptions: { parserOptions: { ecmaFeatures: { jsx: true } } } },
  typescript && { files: ["**/*.{ts,tsx,mts,cts}"], languageOptions: { parser: typescript } },
  vue && { files: ["**/*.vue"], languageOptions: { parser: vue, parserOptions: { parser: typescript } } },
  ...memgate,
].filter(Boolean);
