import { defineConfig } from "niceeval";

export default defineConfig({ name: "Support bot" });
