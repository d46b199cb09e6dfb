import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

// The handler knows its files by name, and they lie beside the page, so that it need not know its prefix.
export default defineConfig({
  root: import.meta.dirname,
  base: "./",
  plugins: [react()],
  build: {
    outDir: "../../../../../../pipeline/live/dist",
    emptyOutDir: true,
    modulePreload: false,
    rolldownOptions: { output: { entryFileNames: "live.js", assetFileNames: "live[extname]" } },
  },
});
