export { serveWrites as initialize } from "../../results/writer-thread.ts";
